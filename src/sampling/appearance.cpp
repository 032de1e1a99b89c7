#include "sampling/appearance.h"

#include <utility>

#include "nodulekit/geometry/resample.h"

namespace nodulekit {
namespace {

constexpr std::size_t noise_length = std::size_t{1} << 18;

/// Drawing a normal number for every voxel would cost more than the rest of a crop, so slices share a long sequence.
const std::vector<float>& normal_sequence() {
    static const std::vector<float> sequence = [] {
        Random random{0};
        std::vector<float> values(noise_length);
        std::ranges::generate(values, [&] { return static_cast<float>(random.normal()); });
        return values;
    }();
    return sequence;
}

/// Noise is shared by the planes that one scanner slice covers, and blends into the next slice's.
void add_noise(Volume<float>& hu, double slice_mm, float sigma_hu, Random& random) {
    const std::vector<float>& sequence = normal_sequence();
    const double advance = std::min(1.0, hu.grid().spacing_mm().z / slice_mm);
    const std::size_t piece = std::min(hu.slice(0).size(), noise_length / 2);
    const auto draw = [&] { return &sequence[random.below(noise_length - piece)]; };
    const float* lower = draw();
    const float* upper = draw();
    double between = random.uniform();
    for (int z = 0; z < hu.size().z; ++z) {
        const float upper_weight = sigma_hu * static_cast<float>(between);
        for (std::span<float> rest = hu.slice(z); !rest.empty();) {
            const std::size_t count = std::min(piece, rest.size());
            for (std::size_t i = 0; i < count; ++i) {
                rest[i] += (sigma_hu - upper_weight) * lower[i] + upper_weight * upper[i];
            }
            rest = rest.subspan(count);
        }
        between += advance;
        if (between >= 1) {
            between -= 1;
            lower = std::exchange(upper, draw());
        }
    }
}

/// Unsharp masking in the plane. An amount of -1 is the blur itself.
void sharpen(Volume<float>& hu, float amount) {
    constexpr double sigma_mm = 0.7;
    Volume<float> blurred = crop(hu, hu.grid().box());
    blur_axis(blurred, 0, sigma_mm / hu.grid().spacing_mm().x);
    blur_axis(blurred, 1, sigma_mm / hu.grid().spacing_mm().y);
    std::ranges::transform(hu.voxels(), blurred.voxels(), hu.voxels().begin(),
                           [=](float value, float smooth) { return value + amount * (value - smooth); });
}

}  // namespace

void vary_appearance(Volume<float>& hu, double slice_mm, const SamplerSettings& settings, Random& random) {
    if (settings.noise_hu > 0) {
        const double strength = random.uniform();  // Squared, since most scans are quiet.
        add_noise(hu, slice_mm, static_cast<float>(settings.noise_hu * strength * strength), random);
    }
    if (random.chance(settings.kernel_share)) {
        sharpen(hu, static_cast<float>(random.uniform(-1, 1.5)));
    }
    const auto gain = static_cast<float>(1 + random.uniform(-settings.gain, settings.gain));
    const auto offset = static_cast<float>(random.uniform(-settings.offset_hu, settings.offset_hu));
    std::ranges::for_each(hu.voxels(), [=](float& value) { value = value * gain + offset; });
}

}  // namespace nodulekit
