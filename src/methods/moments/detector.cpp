#include "methods/moments/detector.h"

#include "nn/bridge.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/data/masks.h"
#include "nodulekit/detect/tiling.h"
#include "nodulekit/geometry/morphology.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit::moments {

at::Tensor to_tensor(const Points& matrix) {
    return at::tensor(at::ArrayRef(matrix.data(), static_cast<std::size_t>(matrix.size())))
        .view({matrix.rows(), matrix.cols()})
        .to(at::kFloat);
}

ScanSettings::ScanSettings(Config& config)
    : spacing_mm(config.number("input.spacing_mm", 0.7, {0.3, 4})),
      max_gap_mm(config.number("input.max_gap_mm", 2, {0, 10})),
      windows(config) {}

WindowDetector::WindowDetector(const Filters& filters, ScanSettings settings, const nn::Device& device)
    : settings_(std::move(settings)),
      weights_(to_tensor(filters.weights).to(device.where)),
      biases_(to_tensor(filters.biases).flatten().to(device.where)),
      nodule_count_(filters.nodule_count) {
    const std::int64_t side = std::lround(std::sqrt(weights_.size(1)));
    weights_ = weights_.view({-1, 1, side, side});
}

Mask WindowDetector::classify(const Volume<float>& hu) const {
    const c10::InferenceMode inference;
    const at::Tensor slices = nn::view_slices(hu).to(weights_.device());
    const at::Tensor answers = at::conv2d(slices, weights_, biases_, 1, weights_.size(2) / 2);
    const at::Tensor nodule =
        (answers.slice(1, 0, nodule_count_).amax(1) > answers.slice(1, nodule_count_).amax(1)).to(at::kByte).cpu();
    return {hu.grid(), std::shared_ptr<void>(std::make_shared<at::Tensor>(nodule), nodule.data_ptr())};
}

Mask WindowDetector::lungs_of(const Case& scan) const {
    const Grid grid = slice_grid(scan, settings_.spacing_mm, settings_.max_gap_mm, settings_.windows.stride);
    return select(lung_labels_on(scan, grid), [](std::uint8_t label) { return is_lung(label); });
}

Mask WindowDetector::nodule_pixels(const Case& scan, const Mask& lungs) const {
    const Grid& grid = lungs.grid();
    // A GPU wants many slices at once. A core wants one, cut down to its lungs, so that its answers stay in the cache.
    const int at_once = weights_.is_cuda() ? 64 : 1;
    const int reach = static_cast<int>(weights_.size(2)) / 2;
    Mask pixels(grid, 0);
    parallel_for((grid.size().z + at_once - 1) / at_once, [&](int group) {
        const Index first{0, 0, group * at_once};
        const Box box =
            bounding_box(lungs, grid.box().within({first, {grid.size().x, grid.size().y, first.z + at_once}}));
        if (box.empty()) {
            return;
        }
        // Few different sizes, since LibTorch makes a kernel for each.
        const auto padded = [&](int size) { return (size + 2 * reach + 63) / 64 * 64; };
        const Index corner = box.begin - Index{reach, reach, 0};
        const Index size{padded(box.size().x), padded(box.size().y), box.size().z};
        const Mask classes = classify(resample(scan.hu, grid.region({corner, corner + size}), float{air_hu}));
        Box{box.begin, {box.begin.x + 1, box.end.y, box.end.z}}.for_each([&](const Index& i) {
            std::transform(&lungs[i], &lungs[i] + box.size().x, &classes[i - corner], &pixels[i], std::bit_and{});
        });
    });
    return pixels;
}

std::vector<Finding> WindowDetector::detect(const Case& scan) const {
    const Mask pixels = nodule_pixels(scan, lungs_of(scan));
    std::vector<std::vector<ScoredCuboid>> by_slice(static_cast<std::size_t>(pixels.size().z));
    parallel_for(pixels.size().z, [&](int slice) {
        by_slice[static_cast<std::size_t>(slice)] =
            merge_windows(settings_.windows.accepted(pixels, slice), pixels, slice);
    });
    return best_findings(scan, link_slice_boxes(by_slice, pixels.grid()));
}

std::optional<UnitJudgements> WindowDetector::judge_units(const Case& scan, const Labels& labels) const {
    const Windows& windows = settings_.windows;
    const Mask lungs = lungs_of(scan);
    const Mask pixels = nodule_pixels(scan, lungs);
    const Volume<float> shares = nodule_shares(scan, labels, lungs.grid());
    const Mask inside = select(shares, [](float share) { return share >= 0.5F; });
    const Mask labelled = select(shares, [](float share) { return share != 0; });
    UnitJudgements judged{
        std::format("a window, which is a nodule's if over {:.0f}% of it lies in one, and another if its "
                    "middle is lung and it touches no label",
                    100 * windows.share),
        windows.share, true, static_cast<std::size_t>(lungs.size().z)};
    for (int slice = 0; slice < lungs.size().z; ++slice) {
        const Coverage found(pixels, slice);
        const Coverage truth(inside, slice);
        const Coverage touched(labelled, slice);
        windows.for_each(lungs.size(), slice, [&](const Index& corner, int side) {
            const bool nodule = truth.of(corner, side) > windows.share;
            if (nodule || (lungs[corner + Index{side / 2, side / 2, 0}] != 0 && touched.of(corner, side) == 0)) {
                judged.units.push_back({found.of(corner, side), nodule});
            }
        });
    }
    return judged;
}

}  // namespace nodulekit::moments
