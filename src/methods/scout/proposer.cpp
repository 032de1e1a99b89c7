#include "methods/scout/encoding.h"
#include "methods/scout/stages.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/detect/tiling.h"
#include "nodulekit/geometry/resample.h"

namespace nodulekit::scout {
namespace {

constexpr std::array subjects{Subject::nodule, Subject::hard_negative, Subject::lung, Subject::hard_negative};
/// About one cell in a thousand is positive; starting there keeps the first steps from being spent on the bias.
constexpr double initial_logit = -5;

}  // namespace

ProposerImpl::ProposerImpl(const ProposerSettings& settings)
    : settings_(settings),
      fine_(
          register_module("fine", nn::ConvStack(folded_block * folded_block * folded_block, settings.widths[0], 2, 1))),
      middle_(register_module("middle", nn::ConvStack(settings.widths[0], settings.widths[1], 2, 2))),
      coarse_(register_module("coarse", nn::ConvStack(settings.widths[1], settings.widths[2], 3, 2))),
      lift_(register_module("lift", nn::ConvBlock(settings.widths[2], settings.widths[1], 1))),
      merge_(register_module("merge", nn::ConvBlock(settings.widths[1], settings.widths[1]))),
      head_(register_module("head", torch::nn::Linear(settings.widths[1], nn::field_count<Prediction>))) {
    head_->weight.detach().mul_(0.1);
    head_->bias.detach().zero_()[0].fill_(initial_logit);
}

at::Tensor ProposerImpl::forward(const at::Tensor& volumes) {
    const at::Tensor detail = middle_(fine_(volumes));
    return head_(nn::by_cell(merge_(nn::add_upsampled(detail, lift_(coarse_(detail))))));
}

Examples ProposerImpl::make_examples(const Sampler& sampler, const nn::BatchKey& key, at::ScalarType precision) const {
    const Index size{settings_.crop, settings_.crop, settings_.crop};
    const double spacing_mm = settings_.spacing_mm;
    const double width_mm = settings_.crop * spacing_mm;
    Examples examples{nn::empty_volumes(settings_.batch, size, folded_block, precision),
                      nn::empty_records<Target>(settings_.batch, cell_grid(Grid::aligned(size, {}, {1, 1, 1})).size())};
    parallel_for(settings_.batch, [&](int sample) {
        const auto index = static_cast<std::uint64_t>(sample);
        Random random = key.for_sample(2 * index);
        Scene scene = sampler.choose(subjects.at(index % subjects.size()), random);
        const WorldPoint centre = scatter(scene.focus.centre, 0.22 * width_mm, random);
        sampler.add_transplants(scene, centre, 0.33 * width_mm, static_cast<int>(random.below(3)), random);
        const Grid grid = sampler.augmented_cube(scene, size, centre, spacing_mm, random);
        nn::put_volume(sampler.render(scene, grid, random), window, examples.crops, sample);
        Volume<Target> cells = nn::view_records<Target>(examples.targets, sample, cell_grid(grid));
        encode_cells(scene.labels, grid, cells);
    });
    return examples;
}

std::vector<Finding> ProposerImpl::propose(const Case& scan, const nn::Device& device) {
    const Grid whole = search_grid(scan, settings_.spacing_mm, coarsest_stride);
    std::vector<Finding> candidates;
    for (const Tile& tile : plan_tiles(whole.size(), settings_.max_tile_voxels, proposer_reach, coarsest_stride)) {
        const Grid grid = whole.region(tile.input);
        const at::Tensor input = nn::empty_volumes(1, grid.size(), folded_block, device.precision);
        nn::put_volume(resample(scan.hu, grid, air_hu), window, input, 0);
        const at::Tensor output = forward(input.to(device.where)).cpu().contiguous();
        std::ranges::copy(
            decode_peaks(nn::view_records<Prediction>(output, 0, cell_grid(grid)), grid,
                         tile.core.from(tile.input.begin).in_cells({cell_stride, cell_stride, cell_stride})),
            std::back_inserter(candidates));
    }
    return best_findings(scan, std::move(candidates));
}

}  // namespace nodulekit::scout
