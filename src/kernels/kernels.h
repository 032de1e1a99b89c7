#pragma once

#include <cstddef>

/// The fp32 layers where LibTorch leaves most of a CPU's time on the table. Maps have their channels last, and a
/// multiple of `lane_count` of them. On x86 a caller first checks for AVX2; the loader takes a build for AVX-512 where
/// it can.
namespace nodulekit::kernels {

using Size = std::ptrdiff_t;

constexpr Size lane_count = 8;

/// What is done to each value before it is stored: add its channel's shift and a residual, then a leaky ReLU.
struct Finish {
    const float* shift = nullptr;
    const float* residual = nullptr;
    float slope = 1;
};

/// A kernel of 3 x 3 x 3, or of 1 x 3 x 3, at stride 1 with zero padding.
struct Filter {
    Size in;
    Size out;
    bool planar;

    [[nodiscard]] Size taps() const { return planar ? 9 : 27; }
    [[nodiscard]] Size transformed_size() const { return (planar ? 36 : 216) * in * out; }
};

struct Extent {
    Size samples;
    Size depth;
    Size height;
    Size width;
};

/// Winograd's minimal filtering works on tiles of 4 cells along each filtered axis. It needs 8 times fewer
/// multiplications than the direct sum in 3D, and 4 times fewer in a plane (Lavin and Gray 2016).
Size tile_count(const Extent& extent, bool planar);

/// `weights` are [out][taps][in].
void transform_weights(const Filter& filter, const float* weights, float* transformed);
/// For the filter from `out` to `in` channels that carries a gradient back through this one.
void transform_weights_backwards(const Filter& filter, const float* weights, float* transformed);

void convolve(const Filter& filter, const Extent& extent, const float* input, const float* transformed,
              const Finish& steps, float* output);

/// `gradient` is laid out like the weights.
void weight_gradient(const Filter& filter, const Extent& extent, const float* input, const float* output_gradient,
                     float* gradient);

/// Any other undilated convolution, on any number of input channels. `padding` is less than `kernel`.
struct Sweep {
    Size in;
    Size out;
    Size kernel;
    bool planar;
    Size stride;
    Size depth_stride;
    Size padding;

    [[nodiscard]] Size planes() const { return planar ? 1 : kernel; }
    /// The values under the kernel.
    [[nodiscard]] Size inputs() const { return planes() * kernel * kernel * in; }
    [[nodiscard]] Extent output_of(const Extent& input) const;
};

/// For inference: a 2 x 2 x 2 transposed convolution of stride 2, followed in each cell by the channels of a skip.
struct Upsampling {
    Size in;
    Size out;
    Size skipped;
};

/// Rearranges [outputs][inputs], or if `transposed` [inputs][outputs], for the functions below.
void pack_weights(Size outputs, Size inputs, const float* weights, bool transposed, float* packed);

void convolve(const Sweep& sweep, const Extent& extent, const float* input, const float* packed, const Finish& steps,
              float* output);

/// `packed` is made from the transposed weights, and `in` is a multiple of `lane_count`.
void input_gradient(const Sweep& sweep, const Extent& extent, const float* output_gradient, const float* packed,
                    float* gradient);

/// `gradient` is laid out like the weights.
void weight_gradient(const Sweep& sweep, const Extent& extent, const float* input, const float* output_gradient,
                     float* gradient);

/// The outputs are [2][2][2][out]. `steps` has no residual.
void upsample(const Upsampling& layer, const Extent& extent, const float* input, const float* packed,
              const Finish& steps, const float* skip, float* output);

/// Maps as [groups][rows][channels]. Batch norm has one group, and instance norm one for each sample.
struct Rows {
    Size groups;
    Size rows;
    Size channels;
};

/// A gradient that has yet to pass back through the leaky ReLU that gave `output`.
struct GatedGradient {
    const float* gradient;
    const float* output;
    float slope;
};

/// The sums of g and of g * x over the rows, as [2][groups][channels].
void column_sums(const Rows& shape, const GatedGradient& g, const float* x, double* sums);

/// x * scale, finished. `scale` and the shift are [groups][channels].
void rescale(const Rows& shape, const float* x, const float* scale, const Finish& steps, float* output);

/// g * a + x * b + c, with `factors` as [a, b, c][groups][channels]. `passed` receives g, unless it is null.
void combine(const Rows& shape, const GatedGradient& g, const float* x, const float* factors, float* output,
             float* passed);

/// For slices: x * scale + shift, a leaky ReLU, and 3 x 3 max pooling of stride 2. The factors are by channel.
struct Pooling {
    Size channels;
    Size padding;
    const float* scale;
    const float* shift;
    const float* slope;

    [[nodiscard]] Extent output_of(const Extent& input) const;
};

/// `winners` receives the x that gave each maximum, which is all that the gradient needs to know.
void pool(const Pooling& layer, const Extent& extent, const float* x, float* output, float* winners);

/// With g as the gradient before the ReLU: the sums of g and of g * x, and the slope's gradient, as
/// [samples][3][channels].
void pooled_sums(const Pooling& layer, const Extent& extent, const float* output_gradient, const float* winners,
                 float* sums);

/// As `combine`, where g is zero but at the winners.
void unpool(const Pooling& layer, const Extent& extent, const float* output_gradient, const float* winners,
            const float* x, const float* factors, float* gradient);

}  // namespace nodulekit::kernels
