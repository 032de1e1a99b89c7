#include <algorithm>

#include "kernels/lanes.h"
#include "kernels/product.h"
#include "nodulekit/base/parallel.h"

namespace nodulekit::kernels {
namespace {

constexpr Size block_cells = 96;

struct Cell {
    Size sample;
    Size z;
    Size y;
    Size x;

    Cell(const Extent& extent, Size number)
        : sample(number / extent.width / extent.height / extent.depth),
          z(number / extent.width / extent.height % extent.depth),
          y(number / extent.width % extent.height),
          x(number % extent.width) {}

    void advance(const Extent& extent) {
        if (++x == extent.width) {
            *this = Cell(extent, ((sample * extent.depth + z) * extent.height + y + 1) * extent.width);
        }
    }
};

/// For each cell: `gather` fills a row, the row is multiplied by `packed`, and `scatter` takes the result.
template <class Gather, class Scatter>
void multiply_cells(const Extent& extent, const Panels& panels, const float* packed, const Gather& gather,
                    const Scatter& scatter) {
    const Size cells = extent.samples * extent.depth * extent.height * extent.width;
    parallel_for(static_cast<int>((cells + block_cells - 1) / block_cells), [&](int block) {
        const Size first = block * block_cells;
        const Size count = std::min(block_cells, cells - first);
        const Matrices rows(1, block_cells * panels.rows);
        const Matrices results(1, block_cells * panels.columns);
        Cell cell(extent, first);
        for (Size i = 0; i < count; ++i, cell.advance(extent)) {
            gather(cell, first + i, rows[0] + i * panels.rows);
        }
        std::fill_n(rows[0] + count * panels.rows, count % 2 * panels.rows, 0.0F);
        multiply({rows[0], count + count % 2, panels.rows, 1}, packed, panels, results[0], false);
        cell = Cell(extent, first);
        for (Size i = 0; i < count; ++i, cell.advance(extent)) {
            scatter(cell, first + i, results[0] + i * panels.columns);
        }
    });
}

/// A row of a kernel's taps, which starts at `left` in a row of the maps. `line` is null for one outside them.
void gather_line(const float* line, Size left, Size width, const Sweep& sweep, float* to) {
    if (line == nullptr || left < 0 || left + sweep.kernel > width) {
        std::fill_n(to, sweep.kernel * sweep.in, 0.0F);
        for (Size x = std::max<Size>(left, 0); line != nullptr && x < std::min(left + sweep.kernel, width); ++x) {
            std::copy_n(line + x * sweep.in, sweep.in, to + (x - left) * sweep.in);
        }
    } else if (sweep.kernel * sweep.in == 3) {
        std::memcpy(to, line + left * sweep.in, 3 * sizeof(float));  // A known length needs no call.
    } else {
        std::copy_n(line + left * sweep.in, sweep.kernel * sweep.in, to);
    }
}

}  // namespace

void pack_weights(Size outputs, Size inputs, const float* weights, float* packed) {
    const Panels panels{inputs, outputs};
    for (Size first = 0; first < outputs; first += lane_count) {
        for (Size input = 0; input < inputs; ++input) {
            store(packed + panels.place(input, first), load_spaced(weights + first * inputs + input, inputs));
        }
    }
}

Extent Sweep::output_of(const Extent& input) const {
    const auto along = [&](Size cells) { return (cells + stride - 1) / stride; };
    return {input.samples, along(input.depth), along(input.height), along(input.width)};
}

void convolve(const Sweep& sweep, const Extent& extent, const float* input, const float* packed, const Finish& steps,
              float* output) {
    const Size planes = sweep.planar ? 1 : sweep.kernel;
    const auto gather = [=](const Cell& cell, Size /*number*/, float* row) {
        const Size front = cell.z * sweep.stride - planes / 2;
        const Size top = cell.y * sweep.stride - sweep.kernel / 2;
        for (Size z = front; z < front + planes; ++z) {
            for (Size y = top; y < top + sweep.kernel; ++y, row += sweep.kernel * sweep.in) {
                const bool inside = z >= 0 && z < extent.depth && y >= 0 && y < extent.height;
                const Size line = ((cell.sample * extent.depth + z) * extent.height + y) * extent.width * sweep.in;
                gather_line(inside ? input + line : nullptr, cell.x * sweep.stride - sweep.kernel / 2, extent.width,
                            sweep, row);
            }
        }
    };
    const auto scatter = [=](const Cell& /*cell*/, Size number, const float* result) {
        for (Size channel = 0; channel < sweep.out; channel += lane_count) {
            const Size place = number * sweep.out + channel;
            store(output + place, finish(load(result + channel), steps, place, channel));
        }
    };
    multiply_cells(sweep.output_of(extent), {planes * sweep.kernel * sweep.kernel * sweep.in, sweep.out}, packed,
                   gather, scatter);
}

void upsample(const Upsampling& layer, const Extent& extent, const float* input, const float* packed,
              const Finish& steps, const float* skip, float* output) {
    constexpr Size finer_cells = 8;
    const auto gather = [=](const Cell& /*cell*/, Size number, float* row) {
        std::copy_n(input + number * layer.in, layer.in, row);
    };
    const auto scatter = [=](const Cell& cell, Size /*number*/, const float* result) {
        for (Size i = 0; i < finer_cells; ++i) {
            const Size plane = 2 * (cell.sample * extent.depth + cell.z) + i / 4;
            const Size finer =
                (2 * (plane * extent.height + cell.y) + i / 2 % 2) * 2 * extent.width + 2 * cell.x + i % 2;
            float* to = output + finer * (layer.out + layer.skipped);
            for (Size channel = 0; channel < layer.out; channel += lane_count) {
                store(to + channel, finish(load(result + i * layer.out + channel), steps, 0, channel));
            }
            std::copy_n(skip + finer * layer.skipped, layer.skipped, to + layer.out);
        }
    };
    multiply_cells(extent, {layer.in, finer_cells * layer.out}, packed, gather, scatter);
}

}  // namespace nodulekit::kernels
