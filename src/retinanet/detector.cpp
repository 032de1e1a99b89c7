#include "retinanet/detector.h"

#include "nodulekit/base/error.h"
#include "nodulekit/detect/method.h"
#include "nodulekit/eval/froc.h"
#include "nodulekit/geometry/resample.h"
#include "retinanet/pytorch_file.h"

namespace nodulekit::retinanet {
namespace {

constexpr nn::Window hu_window{-1024, 300};
/// Voxels that a tile's network sees beyond its core.
constexpr int halo = 16;

Index read_window(Config& config) {
    const std::vector<int> sides = config.sized_integers("search.window", {512, 512, 192}, {64, 1024});
    if (sides[0] % 64 != 0 || sides[1] % 64 != 0 || sides[2] % 32 != 0) {
        throw UsageError("'search.window' must be multiples of 64, 64 and 32");
    }
    return {sides[0], sides[1], sides[2]};
}

Box lungs_box(const Case& scan, const Grid& grid) {
    const Grid bounds = scan.search_bounds();
    const Index first = grid.to_index(bounds.origin());
    const Index last = grid.to_index(bounds.to_world(bounds.size() - Index{1, 1, 1}));
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
        box.begin[axis] = std::clamp(std::min(first[axis], last[axis]), 0, grid.size()[axis] - 1);
        box.end[axis] = std::clamp(std::max(first[axis], last[axis]) + 1, 1, grid.size()[axis]);
    }
    // Tiles are planned in steps of one size along all axes.
    box = in_whole_cells(box);
    box.end.z += box.size().z % halo;
    return box;
}

std::vector<Tile> tiles_of(const Box& part, double max_tile_voxels) {
    std::vector<Tile> tiles = plan_tiles(part.size(), max_tile_voxels, halo, halo);
    for (Tile& tile : tiles) {
        for (Index* corner : {&tile.input.begin, &tile.input.end, &tile.core.begin, &tile.core.end}) {
            *corner = *corner + part.begin;
        }
    }
    return tiles;
}

/// The cells of [D, H, W, fields] that cover `voxels`, where the first lies at `corner`.
at::Tensor cells_of(const at::Tensor& cells, const Index& corner, const Box& voxels, int level) {
    return nn::part_of(cells.movedim(-1, 0), voxels.from(corner).in_cells(stride_of(level)));
}

class RetinaMethod : public Method {
public:
    explicit RetinaMethod(Config& config) : settings_(config) {}

    [[nodiscard]] bool transplants() const override { return false; }

    void train(TrainingJob /*job*/) override {
        throw UsageError("retinanet runs weights that MONAI has trained, and cannot be trained here");
    }

    [[nodiscard]] std::unique_ptr<Detector> load(const StoredTensors& weights, const Compute& compute) override {
        const StoredTensor& file = weights.at("model.pt");
        return std::make_unique<RetinaDetector>(
            settings_, read_state_dict({static_cast<const char*>(file.data.get()), file.byte_count()}), compute);
    }

private:
    Settings settings_;
};

const MethodRegistration registration("retinanet",
                                      [](Config& config) { return std::make_unique<RetinaMethod>(config); });

}  // namespace

Settings::Settings(Config& config)
    : whole(config.choice("search.region", {"lungs", "whole"}) == "whole"),
      window(read_window(config)),
      max_tile_voxels(1e6 * config.number("search.tile_megavoxels", 24, {0.1, 1000})),
      centred_anchors(config.flag("anchors.centred", true)) {}

RetinaDetector::RetinaDetector(const Settings& settings, const nn::NamedTensors& monai_weights, const Compute& compute)
    : settings_(settings), device_(compute), network_(std::make_shared<Network>()) {
    network_->take_weights(monai_weights, device_);
}

std::vector<at::Tensor> RetinaDetector::search(const Case& scan, const Grid& grid, const Box& input) const {
    const Box inside = input.within(grid.box());
    const at::Tensor values = nn::empty_volumes(1, inside.size(), 1, at::kFloat);
    nn::put_volume(resample(scan.hu, grid.region(inside), float{air_hu}), hu_window, values, 0);
    const at::Tensor volume = nn::empty_volumes(1, input.size(), 1, device_.precision).zero_();
    nn::part_of(volume, inside.from(input.begin)).copy_(values.add_(1).div_(2));
    return network_->forward(volume.to(device_.where));
}

std::vector<ScoredCuboid> RetinaDetector::find_boxes(const Case& scan) const {
    const c10::InferenceMode inference;
    const Grid grid = network_grid(scan.hu.grid());
    const Box part = settings_.whole ? in_whole_cells(grid.box()) : lungs_box(scan, grid);
    // Where tiles' cores overlap, their outputs are averaged.
    std::vector<at::Tensor> sums;
    std::vector<at::Tensor> counts;
    for (int level = 0; level < level_count; ++level) {
        const Index cells = part.size() / stride_of(level);
        sums.push_back(nn::empty_records<Cell>(1, cells)[0].zero_());
        counts.push_back(nn::empty_records<float>(1, cells)[0].zero_());
    }
    for (const Tile& tile :
         settings_.whole ? sliding_windows(grid.size(), settings_.window) : tiles_of(part, settings_.max_tile_voxels)) {
        const std::vector<at::Tensor> outputs = search(scan, grid, tile.input);
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            const auto level = static_cast<int>(i);
            cells_of(sums[i], part.begin, tile.core, level)
                .add_(cells_of(outputs[i], tile.input.begin, tile.core, level));
            cells_of(counts[i], part.begin, tile.core, level).add_(1);
        }
    }
    std::vector<std::span<const Cell>> levels;
    levels.reserve(sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i) {
        levels.emplace_back(nn::records_in<Cell>(sums[i].div_(counts[i])));
    }
    return select_boxes(levels, part, grid.size(), settings_.centred_anchors);
}

std::vector<Finding> RetinaDetector::detect(const Case& scan) const {
    const Grid grid = network_grid(scan.hu.grid());
    std::vector<Finding> findings;
    for (const ScoredCuboid& box : find_boxes(scan)) {
        const Finding finding{grid.to_world(box.centre), box.score,
                              std::cbrt(box.size.x * box.size.y * box.size.z * grid.voxel_volume_mm3())};
        if (scan.in_search_region(finding.centre) && findings.size() < max_marks_per_scan) {
            findings.push_back(finding);
        }
    }
    return findings;
}

}  // namespace nodulekit::retinanet
