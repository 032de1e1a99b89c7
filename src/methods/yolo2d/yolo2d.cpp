#include "clustering/clustering.h"
#include "methods/yolo2d/darknet.h"
#include "methods/yolo2d/encoding.h"
#include "nn/crops.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/data/masks.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit::yolo2d {
namespace {

constexpr int halo = 8;
/// Boxes that are less sure of an object than this are not decoded.
constexpr float lowest_logit = -5;
constexpr std::size_t boxes_per_slice = 40;
constexpr std::uint64_t anchor_samples = 2000;

class Network : public nn::Network {
public:
    struct Settings {
        explicit Settings(Config& config)
            : input(config, {416, 8}, coarsest_stride, 0.865),
              max_gap_mm(config.number("input.max_gap_mm", 2, {0, 10})),
              darknet(config),
              weights(config),
              sides(config.integers("anchors.sizes", {4, 6, 8, 15, 18, 21}, {1, 512})),
              recompute_anchors(config.flag("anchors.recompute", false)),
              suppression_iou(config.number("anchors.suppression_iou", 0.2, {0, 1})),
              hit_iou(config.number("measure.iou", 0.5, {0.01, 1})) {
            if (std::cmp_not_equal(sides.size(), anchors_per_scale * darknet.scales) ||
                !std::ranges::is_sorted(sides)) {
                throw UsageError("'anchors.sizes' must list {} ascending sizes, three for each scale",
                                 anchors_per_scale * darknet.scales);
            }
        }

        nn::CropSettings input;
        double max_gap_mm;
        DarknetSettings darknet;
        LossWeights weights;
        std::vector<int> sides;
        bool recompute_anchors;
        double suppression_iou;
        double hit_iou;
    };

    explicit Network(const Settings& settings)
        : settings_(settings),
          shape_(register_module("shape", nn::TrainedShape(workload_of(settings)))),
          darknet_(register_module("darknet", Darknet(settings.darknet))),
          sides_(nn::host_buffer(*this, "anchors", "sides", at::tensor(settings.sides).to(at::kFloat))) {}

    static constexpr nn::Maps works_on = nn::Maps::slices;

    void begin(const Sampler& sampler, const Budget& budget) override {
        shape_->fit(budget);
        if (settings_.recompute_anchors) {
            recompute_anchors(sampler);
        }
    }

    [[nodiscard]] nn::NamedTensors make_batch(const Sampler& sampler, const nn::BatchKey& key,
                                              at::ScalarType precision) const override {
        const BatchShape shape = shape_->value();
        const Index size{shape.crop, shape.crop, 1};
        const Layout layout = layout_of(size);
        const auto place = [&](int sample, Random& random) {
            return choose(sampler, key.in_share(sample, shape.batch, settings_.input.nodule_share), random);
        };
        // A whole slice need not be moved far: its nodule already lies anywhere in it.
        const double reach_mm = std::min(shape.crop / 2 - halo / 2, 96) * settings_.input.spacing_mm;
        const nn::Crops drawn = nn::render_crops(sampler, key, settings_.input, shape.batch, size, precision, place,
                                                 [=](const Scene& /*scene*/) { return reach_mm; });
        const at::Tensor targets =
            at::empty({shape.batch, static_cast<std::int64_t>(layout.count()), nn::field_count<Target>});
        parallel_for(shape.batch, [&](int sample) {
            const auto& [scene, grid] = drawn.crops[static_cast<std::size_t>(sample)];
            layout.encode(truth_of(nodule_shares(scene, grid), 0), nn::records_in<Target>(targets[sample]));
        });
        return {{"slices", drawn.volumes}, {"targets", targets}};
    }

    nn::NamedTensors loss(const nn::NamedTensors& batch) override {
        return yolo_loss(darknet_(batch.at("slices")), batch.at("targets"), settings_.weights);
    }

    std::vector<Finding> detect(const Case& scan, const nn::Device& device) override {
        const Grid slices = slices_of(scan);
        return best_findings(scan, link_slice_boxes(boxes_on(scan, slices, device), slices));
    }

    std::optional<UnitJudgements> judge_units(const Case& scan, const Labels& labels,
                                              const nn::Device& device) override {
        const Grid slices = slices_of(scan);
        const Volume<float> shares = nodule_shares(scan, labels, slices);
        UnitJudgements judged{
            std::format("a slice through the lungs, scored by its best box, which on a slice with a nodule "
                        "must overlap it by an IoU of {}",
                        settings_.hit_iou),
            0.5, false, static_cast<std::size_t>(slices.size().z)};
        for (int slice = 0; std::vector<ScoredCuboid>& boxes : boxes_on(scan, slices, device)) {
            const SliceTruth truth = truth_of(shares, slice++);
            Judgement& unit = judged.units.emplace_back(Judgement{0, !truth.nodules.empty()});
            for (ScoredCuboid& box : boxes) {
                box.centre.z = 0;
                const bool hit = std::ranges::any_of(
                    truth.nodules, [&](const Cuboid& own) { return iou(box, own) >= settings_.hit_iou; });
                const bool excused =
                    std::ranges::any_of(truth.unclear, [&](const Cuboid& own) { return iou(box, own) > 0; });
                if (unit.truth ? hit : !excused) {
                    unit.score = std::max(unit.score, box.score);
                }
            }
        }
        return judged;
    }

private:
    static Workload workload_of(const Settings& settings) {
        const double width = settings.darknet.width;
        return {settings.input.wanted, {64, 4}, coarsest_stride, 2, 250e3 * width * width, 4000 * width};
    }

    /// With the focus on any slice through the nodule but its very ends.
    static Scene choose(const Sampler& sampler, bool with_nodule, Random& random) {
        Scene scene = sampler.choose(with_nodule ? Subject::nodule : Subject::hard_negative, random);
        scene.focus.centre.z += random.uniform(-0.35, 0.35) * scene.focus.diameter_mm;
        return scene;
    }

    [[nodiscard]] Layout layout_of(const Index& size) const {
        const std::span values = nn::records_in<float>(sides_);
        return {{values.begin(), values.end()}, size};
    }

    [[nodiscard]] Grid slices_of(const Case& scan) const {
        return slice_grid(scan, settings_.input.spacing_mm, settings_.max_gap_mm, halo);
    }

    void recompute_anchors(const Sampler& sampler) {
        std::vector<double> sides;
        for (std::uint64_t i = 0; i < anchor_samples; ++i) {
            Random random{i};
            const Scene scene = choose(sampler, true, random);
            const Grid grid = sampler.augmented_grid({96, 96, 1}, scene.focus.centre,
                                                     Vector{1, 1, 1} * settings_.input.spacing_mm, random);
            for (const Cuboid& box : truth_of(nodule_shares(scene, grid), 0).nodules) {
                sides.push_back(std::sqrt(box.size.x * box.size.y));
            }
        }
        if (sides.empty()) {
            throw Error("anchors.recompute: no training nodule is wide enough to give a box");
        }
        const Points centres =
            k_means(Points::Map(sides.data(), std::ssize(sides), 1), {static_cast<int>(sides_.numel()), 10}, 0).centres;
        sides.assign(centres.data(), centres.data() + centres.size());
        std::ranges::sort(sides);
        sides_.copy_(at::tensor(sides));
        std::string listed;
        std::ranges::for_each(sides, [&](double side) { listed += std::format(" {:.1f}", side); });
        log::info("anchors, in pixels:{}", listed);
    }

    std::vector<std::vector<ScoredCuboid>> boxes_on(const Case& scan, const Grid& slices, const nn::Device& device) {
        const auto side = [&](int axis) {
            return std::min(shape_->value().crop,
                            (slices.size()[axis] + coarsest_stride - 1) / coarsest_stride * coarsest_stride);
        };
        const Index size{side(0), side(1), 1};
        const Layout layout = layout_of(size);
        const std::vector<Tile> tiles = plan_equal_tiles(scan, slices, size, halo / 2);
        std::vector<std::vector<ScoredCuboid>> boxes(static_cast<std::size_t>(slices.size().z));
        nn::for_inputs(scan, nn::inputs_of(tiles, slices), settings_.input, device,
                       [&](std::size_t first, const at::Tensor& input) {
                           const at::Tensor output = darknet_(input).cpu();
                           for (std::size_t number = 0;
                                const Prediction& prediction : nn::records_in<Prediction>(output)) {
                               if (prediction.object > lowest_logit) {
                                   const Tile& tile = tiles[first + number / layout.count()];
                                   ScoredCuboid box = layout.decode(prediction, number % layout.count());
                                   box.centre = box.centre + as_vector(tile.input.begin);
                                   // Near the core is enough, so that a nodule on a seam is not left to the other by
                                   // both tiles.
                                   if (shared_volume({box.centre, {3, 3, 1}}, cuboid_of(tile.core)) > 0 &&
                                       scan.in_search_region(slices.to_world(box.centre))) {
                                       boxes[static_cast<std::size_t>(tile.core.begin.z)].push_back(box);
                                   }
                               }
                               ++number;
                           }
                       });
        parallel_for(boxes.size(), [&](std::size_t slice) {
            boxes[slice] = suppress_boxes(std::move(boxes[slice]), settings_.suppression_iou, boxes_per_slice);
        });
        return boxes;
    }

    Settings settings_;
    nn::TrainedShape shape_;
    Darknet darknet_;
    at::Tensor sides_;
};

const MethodRegistration registration("yolo2d", nn::method_of<Network>);

}  // namespace
}  // namespace nodulekit::yolo2d
