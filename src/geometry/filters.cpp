#include <algorithm>
#include <cmath>
#include <vector>

#include "nodulekit/base/parallel.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit {

CtVolume shrink(const CtVolume& source, const Index& factors) {
    const Grid& fine = source.grid();
    const Index size{fine.size().x / factors.x, fine.size().y / factors.y, fine.size().z / factors.z};
    const VoxelPoint first{(factors.x - 1) / 2.0, (factors.y - 1) / 2.0, (factors.z - 1) / 2.0};
    CtVolume result(Grid(size, fine.to_world(first),
                         {fine.step_mm(0) * factors.x, fine.step_mm(1) * factors.y, fine.step_mm(2) * factors.z}));
    const float share = 1.0F / static_cast<float>(factors.x * factors.y * factors.z);
    parallel_for(size.z, [&](int z) {
        std::vector<int> sums(static_cast<std::size_t>(fine.size().x));
        for (int y = 0; y < size.y; ++y) {
            std::ranges::fill(sums, 0);
            Box{{}, {1, factors.y, factors.z}}.for_each([&](const Index& i) {
                const std::int16_t* in = source.row(y * factors.y + i.y, z * factors.z + i.z);
                std::ranges::transform(sums, std::span(in, sums.size()), sums.begin(), std::plus{});
            });
            std::int16_t* out = result.row(y, z);
            auto next = sums.begin();
            for (int x = 0; x < size.x; ++x) {
                int sum = 0;
                for (int i = 0; i < factors.x; ++i) {
                    sum += *next++;
                }
                out[x] = rounded_hu(static_cast<float>(sum) * share);
            }
        }
    });
    return result;
}

void blur_axis(Volume<float>& volume, int axis, double sigma_voxels) {
    if (sigma_voxels < 0.1) {
        return;
    }
    const int radius = static_cast<int>(std::ceil(2.5 * sigma_voxels));
    // Bessel weights are the discrete Gaussian: their variance is right even for a sigma under one voxel.
    std::vector<double> weights;
    double total = 0;
    for (int shift = -radius; shift <= radius; ++shift) {
        total += weights.emplace_back(std::cyl_bessel_i(std::abs(shift), sigma_voxels * sigma_voxels));
    }
    const Index size = volume.size();
    Volume<float> result(volume.grid(), 0.0F);
    parallel_for(size.z, [&](int z) {
        for (int y = 0; y < size.y; ++y) {
            float* out = result.row(y, z);
            int shift = -radius;
            for (const double unscaled : weights) {
                const auto weight = static_cast<float>(unscaled / total);
                const float* in = volume.row(axis == 1 ? std::clamp(y + shift, 0, size.y - 1) : y,
                                             axis == 2 ? std::clamp(z + shift, 0, size.z - 1) : z);
                const int along = axis == 0 ? shift : 0;
                const int begin = std::clamp(-along, 0, size.x);
                const int end = std::clamp(size.x - along, begin, size.x);
                std::for_each(out, out + begin, [&](float& sum) { sum += weight * in[0]; });
                for (int x = begin; x < end; ++x) {
                    out[x] += weight * in[x + along];
                }
                std::for_each(out + end, out + size.x, [&](float& sum) { sum += weight * in[size.x - 1]; });
                ++shift;
            }
        }
    });
    volume = std::move(result);
}

}  // namespace nodulekit
