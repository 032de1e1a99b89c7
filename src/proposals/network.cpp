#include "proposals/network.h"

#include "nodulekit/base/parallel.h"

namespace nodulekit::proposals {
namespace {

constexpr int hidden_channels = 64;
constexpr double initial_logit = -2;
/// How many anchors of a tile are decoded, for each voxel of its side.
constexpr int decoded_per_side = 4;

Workload workload_of(const Network::Settings& settings, double extra_cost) {
    const double width = settings.backbone.width;
    return {settings.input.wanted,
            {48, 3},
            coarsest_stride,
            3,
            70e3 * width * width * (1 + extra_cost),
            400 * width * (1 + 3 * extra_cost)};
}

/// A `Truth` as it travels in a batch.
struct StoredTruth {
    float sample;
    float excluded;
    Offsets from_unit_box;
};

constexpr Cuboid unit_box{{}, {1, 1, 1}};

std::vector<Truth> truths_of(std::span<const StoredTruth> stored, std::int64_t sample) {
    std::vector<Truth> truths;
    for (const auto& [owner, excluded, o] : stored) {
        if (std::lround(owner) == sample) {
            truths.push_back({{{o[0], o[1], o[2]}, {std::exp(o[3]), std::exp(o[4]), std::exp(o[5])}}, excluded > 0});
        }
    }
    return truths;
}

/// A proposal in the whole scan's voxels, with what the head needs of its tile.
struct Candidate {
    ScoredCuboid box;
    at::Tensor early;
    Vector tile_corner;
};

}  // namespace

Network::Settings::Settings(Config& config)
    : input(config, {128, 4}, coarsest_stride), backbone(config), anchors(config), score_loss(config), head(config) {}

Network::Network(const Settings& settings, double extra_cost)
    : settings_(settings),
      shape_(register_module("shape", nn::TrainedShape(workload_of(settings, extra_cost)))),
      backbone_(register_module("backbone", Backbone(settings.backbone))),
      hidden_(register_module(
          "hidden", nn::ConvBlock(nn::ConvSpec{.in = settings.backbone.channels_at(Site::decoder4),
                                               .out = nn::scaled(hidden_channels, settings.backbone.width)}))),
      output_(register_module("output",
                              torch::nn::Linear(nn::scaled(hidden_channels, settings.backbone.width),
                                                std::ssize(settings.anchors.sizes) * nn::field_count<Prediction>))),
      head_(register_module("head", RoiHead(settings.backbone.channels_at(Site::encoder4), settings.head))),
      head_has_joined_(nn::host_buffer(*this, "progress", "head_has_joined", at::zeros({}, at::kLong))) {
    output_->weight.detach().mul_(0.1);
    output_->bias.detach().zero_().view({-1, nn::field_count<Prediction>}).select(1, 0).fill_(initial_logit);
}

void Network::begin(const Sampler& /*sampler*/, const Budget& budget) { shape_->fit(budget); }

void Network::advance(double share_done) {
    if (share_done >= settings_.head.joins_at) {
        head_has_joined_.fill_(1);
    }
}

Features Network::extract(const at::Tensor& volumes) {
    return backbone_(volumes, [](Site /*site*/, const at::Tensor& maps) { return maps; });
}

at::Tensor Network::propose(const Features& features) {
    return output_(nn::by_cell(hidden_(features.decoded)))
        .view({features.decoded.size(0), -1, nn::field_count<Prediction>});
}

std::vector<ScoredCuboid> Network::best_boxes(const at::Tensor& predictions, int side, const Box& wanted) const {
    const at::Tensor numbers = std::get<1>(predictions.select(1, 0).topk(
        std::min<std::int64_t>(predictions.size(0), std::int64_t{decoded_per_side} * side)));
    const at::Tensor best = predictions.index_select(0, numbers).cpu();
    const at::Tensor on_cpu = numbers.cpu();
    std::vector<ScoredCuboid> boxes;
    const std::int64_t* number = on_cpu.data_ptr<std::int64_t>();
    for (const Prediction& prediction : nn::records_in<Prediction>(best)) {
        const Cuboid anchor = settings_.anchors.at(static_cast<std::size_t>(*number++), side);
        // Any cell that reaches into it counts, so that a nodule on a seam is not left to the other by both tiles.
        if (shared_volume({anchor.centre, Vector{1, 1, 1} * anchor_stride}, cuboid_of(wanted)) > 0) {
            boxes.push_back(decode(prediction, anchor));
        }
    }
    return suppress_boxes(std::move(boxes), settings_.anchors.suppression_iou, static_cast<std::size_t>(side));
}

nn::NamedTensors Network::make_batch(const Sampler& sampler, const nn::BatchKey& key, at::ScalarType precision) const {
    const BatchShape shape = shape_->value();
    const Anchors& anchors = settings_.anchors;
    const nn::Crops drawn = nn::draw_crops(sampler, key, settings_.input, shape, precision);
    const at::Tensor targets =
        at::empty({shape.batch, static_cast<std::int64_t>(anchors.count(shape.crop)), nn::field_count<Target>});
    std::vector<std::vector<Truth>> truths(drawn.crops.size());
    parallel_for(truths.size(), [&](std::size_t i) {
        Random random = key.other().for_sample(i);
        truths[i] = anchors.truths_in(drawn.crops[i].scene.labels, drawn.crops[i].grid);
        anchors.assign(truths[i], shape.crop, random, nn::records_in<Target>(targets[static_cast<std::int64_t>(i)]));
    });
    std::vector<StoredTruth> stored;
    for (std::size_t i = 0; i < truths.size(); ++i) {
        for (const Truth& truth : truths[i]) {
            stored.push_back({static_cast<float>(i), truth.excluded ? 1.0F : 0.0F, encode(truth.box, unit_box)});
        }
    }
    nn::NamedTensors batch{{"crops", drawn.volumes}, {"targets", targets}, {"truths", nn::to_records(stored)}};
    add_targets(drawn, batch);
    return batch;
}

void Network::add_head_losses(const Features& features, const at::Tensor& predictions, const nn::NamedTensors& batch,
                              nn::NamedTensors& losses) {
    const Index size = nn::size_of(batch.at("crops"));
    const at::Tensor truths = batch.at("truths").cpu();
    HeadExamples examples;
    for (std::int64_t sample = 0; sample < predictions.size(0); ++sample) {
        examples.add(sample, best_boxes(predictions[sample].detach(), size.x, {{}, size}),
                     truths_of(nn::records_in<StoredTruth>(truths), sample), settings_.head);
    }
    if (!examples.regions.empty()) {
        const at::Tensor judged = head_(pool_regions(features.early, examples.regions, settings_.head.bins));
        const at::Tensor targets = nn::to_records(examples.targets).to(judged.device());
        losses["head_score"] = cross_entropy(judged, targets);
        losses["head_offsets"] = offset_loss(judged, targets);
    }
}

nn::NamedTensors Network::loss(const nn::NamedTensors& batch) {
    const Features features = extract(batch.at("crops"));
    const at::Tensor predictions = propose(features);
    nn::NamedTensors losses{{"proposal_score", settings_.score_loss(predictions, batch.at("targets"))},
                            {"proposal_offsets", offset_loss(predictions, batch.at("targets"))}};
    if (head_has_joined_.item<bool>()) {
        add_head_losses(features, predictions, batch, losses);
    }
    complete_losses(features, batch, losses);
    return losses;
}

std::vector<Finding> Network::detect(const Case& scan, const nn::Device& device) {
    const int side = crop_side();
    const Grid whole = search_grid(scan, settings_.input.spacing_mm, anchor_stride);
    const std::vector<Tile> tiles = plan_equal_tiles(scan, whole, Index{side, side, side}, nn::halo_of(side));
    std::vector<Candidate> candidates;
    nn::for_inputs(scan, nn::inputs_of(tiles, whole), settings_.input, device,
                   [&](std::size_t first, const at::Tensor& volumes) {
                       const Features features = extract(volumes);
                       const at::Tensor predictions = propose(features);
                       for (std::int64_t sample = 0; sample < volumes.size(0); ++sample) {
                           const auto& [input, core] = tiles[first++];
                           const Vector corner = as_vector(input.begin);
                           for (ScoredCuboid box : best_boxes(predictions[sample], side, core.from(input.begin))) {
                               box.centre = box.centre + corner;
                               if (scan.in_search_region(whole.to_world(box.centre))) {
                                   candidates.push_back({box, features.early.slice(0, sample, sample + 1), corner});
                               }
                           }
                       }
                   });
    std::vector<ScoredCuboid> boxes;
    std::ranges::transform(candidates, std::back_inserter(boxes), &Candidate::box);
    boxes = suppress_boxes(std::move(boxes), settings_.anchors.suppression_iou,
                           static_cast<std::size_t>(settings_.head.candidates));
    if (head_has_joined_.item<bool>() && !boxes.empty()) {
        std::vector<at::Tensor> pooled;
        for (const ScoredCuboid& box : boxes) {
            const Candidate& own =
                *std::ranges::find(candidates, box.centre, [](const Candidate& c) { return c.box.centre; });
            pooled.push_back(
                pool_regions(own.early, {{0, {box.centre + own.tile_corner * -1, box.size}}}, settings_.head.bins));
        }
        const at::Tensor judged = head_(at::cat(pooled)).cpu();
        std::ranges::transform(boxes, nn::records_in<Prediction>(judged), boxes.begin(),
                               [](const ScoredCuboid& box, const Prediction& prediction) {
                                   ScoredCuboid corrected = decode(prediction, box);
                                   corrected.score = (box.score + corrected.score) / 2;
                                   return corrected;
                               });
    }
    std::vector<Finding> findings;
    std::ranges::transform(boxes, std::back_inserter(findings),
                           [&](const ScoredCuboid& box) { return settings_.anchors.finding_of(box, whole); });
    return best_findings(scan, std::move(findings));
}

namespace {

const MethodRegistration registration("rpn", nn::method_of<Network>);

}  // namespace
}  // namespace nodulekit::proposals
