#include "texture/losses.h"

#include "nodulekit/base/error.h"

namespace nodulekit::texture {
namespace {

/// Patches are matched in bands of about this many products, so that memory does not grow with their square.
constexpr std::int64_t band_products = std::int64_t{1} << 22;

at::Tensor products_of(const at::Tensor& maps) {
    const at::Tensor cells = maps.flatten(0, 1);
    return cells.t().mm(cells);
}

/// For each channel of [C, H, W], the sums of products at shifts from -reach to reach, through the FFT.
at::Tensor autocorrelation(const at::Tensor& planes, at::IntArrayRef reach) {
    // Padding keeps shifts from wrapping round. Multiples of 16 are quick lengths.
    const auto length = [&](int axis) { return (planes.size(axis + 1) + reach[axis] + 15) / 16 * 16; };
    const std::array size{length(0), length(1)};
    const at::Tensor spectrum = at::fft_rfft2(planes, size);
    return at::fft_irfft2(spectrum * spectrum.conj(), size)
        .roll(reach, {1, 2})
        .slice(1, 0, 2 * reach[0] + 1)
        .slice(2, 0, 2 * reach[1] + 1);
}

/// The cells of the first two axes that lie (y, x) from the first cell of a 3 x 3 patch.
at::Tensor tap_of(const at::Tensor& maps, int y, int x) {
    return maps.narrow(0, y, maps.size(0) - 2).narrow(1, x, maps.size(1) - 2);
}

at::Tensor patch_sums(const at::Tensor& maps) {
    const at::Tensor rows = maps.slice(0, 0, -2) + maps.slice(0, 1, -1) + maps.slice(0, 2);
    return rows.slice(1, 0, -2) + rows.slice(1, 1, -1) + rows.slice(1, 2);
}

/// The sum of `smoothness` over the inner cells of a band of rows, and its gradient, which it adds to `gradient`.
at::Tensor smoothness_of_band(const at::Tensor& band, const at::Tensor& gradient) {
    constexpr std::array<std::array<int, 2>, 4> neighbours{{{0, 1}, {1, 0}, {1, 2}, {2, 1}}};
    const at::Tensor mean = patch_sums(band).div_(9);
    const at::Tensor variance = patch_sums(band.square()).div_(9).addcmul_(mean, mean, -1).clamp_min_(0).add_(1);
    const at::Tensor rate = -0.5 / variance;
    at::Tensor likeness = at::zeros_like(mean);
    at::Tensor spread = at::zeros_like(mean);
    std::vector<at::Tensor> pulls;
    for (const auto& [y, x] : neighbours) {
        const at::Tensor difference = tap_of(band, 1, 1) - tap_of(band, y, x);
        const at::Tensor weight = difference.square().mul_(rate).exp_();
        likeness += weight;
        spread.addcmul_(pulls.emplace_back(weight.mul_(difference)), difference);
    }
    auto pull = pulls.begin();
    for (const auto& [y, x] : neighbours) {
        tap_of(gradient, 1, 1).sub_(pull->div_(likeness));
        tap_of(gradient, y, x).add_(*pull++);
    }
    const at::Tensor logarithm = (likeness / 4).log_();
    // The variance passes its own gradient on to each of its nine cells.
    const at::Tensor by_variance = at::addcdiv(logarithm, spread.mul_(rate), likeness, -1).mul_(2.0 / 9);
    const auto spread_out = [](const at::Tensor& inner) {
        return patch_sums(at::constant_pad_nd(inner, {0, 0, 2, 2, 2, 2}));
    };
    gradient.addcmul_(spread_out(by_variance), band).sub_(spread_out(by_variance * mean));
    return logarithm.mul_(variance).sum();
}

/// Autograd would keep some thirty copies of the largest maps. A band at a time, they all stay in the cache.
struct Smoothness : torch::autograd::Function<Smoothness> {
    static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& maps) {
        const std::int64_t rows = maps.is_cpu() ? 8 : maps.size(0);
        const at::Tensor gradient = at::zeros_like(maps);
        at::Tensor sum = at::zeros({}, maps.options());
        for (std::int64_t top = 0; top + 2 < maps.size(0); top += rows) {
            sum += smoothness_of_band(maps.slice(0, top, top + rows + 2), gradient.slice(0, top, top + rows + 2));
        }
        const std::int64_t count = tap_of(maps, 0, 0).numel();
        context->save_for_backward({gradient.div_(count)});
        return sum / count;
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& gradients) {
        return {context->get_saved_variables()[0] * gradients[0]};
    }
};

}  // namespace

GramLoss::GramLoss(const at::Tensor& exemplar, const at::Tensor& sound)
    : target_(products_of(exemplar * sound.unsqueeze(2)) / sound.sum()) {}

at::Tensor GramLoss::operator()(const at::Tensor& maps) const {
    return at::mse_loss(products_of(maps) / (maps.size(0) * maps.size(1)), target_);
}

CorrelationLoss::CorrelationLoss(at::Tensor exemplar, at::Tensor sound)
    : exemplar_(std::move(exemplar)), sound_(std::move(sound)) {}

at::Tensor CorrelationLoss::operator()(const at::Tensor& maps) {
    const std::array reach{std::min(maps.size(0), sound_.size(0)) / 2, std::min(maps.size(1), sound_.size(1)) / 2};
    if (!target_.defined()) {
        const auto overlap_of = [&](const at::Tensor& plane) {
            return autocorrelation(plane.unsqueeze(0), reach).round();
        };
        const at::Tensor overlap = overlap_of(sound_);
        // A shift that leaves no sound pair of cells says nothing.
        target_ = autocorrelation(exemplar_.movedim(2, 0) * sound_, reach) * (overlap > 0) / overlap.clamp_min(1);
        per_overlap_ = (overlap > 0) / overlap_of(at::ones_like(maps.select(2, 0)));
    }
    return at::mse_loss(autocorrelation(maps.movedim(2, 0), reach) * per_overlap_, target_);
}

at::Tensor diversity_loss(const at::Tensor& maps, const at::Tensor& exemplar, const at::Tensor& sound) {
    const auto shared = [&](const at::Tensor& cells) {
        return cells.slice(0, 0, std::min(maps.size(0), sound.size(0)))
            .slice(1, 0, std::min(maps.size(1), sound.size(1)));
    };
    return ((shared(maps) - shared(exemplar)).square().mean(2) * shared(sound)).mean();
}

at::Tensor smoothness(const at::Tensor& maps) { return Smoothness::apply(maps); }

PatchLoss::PatchLoss(const at::Tensor& exemplar, const at::Tensor& sound) : exemplar_(exemplar.contiguous()) {
    const auto by_first_cell = [](const at::Tensor& cells) {
        return at::constant_pad_nd(patch_sums(cells), {0, 2, 0, 2}).flatten();
    };
    const at::Tensor usable = by_first_cell(sound) == 9;
    if (!usable.any().item<bool>()) {
        throw Error("the mask leaves no undamaged patch of the exemplar that is large enough to learn from");
    }
    squared_norms_ = by_first_cell(exemplar.square().sum(2));
    inverse_norms_ = squared_norms_.clamp_min(1e-12).rsqrt() * usable;
    penalties_ = at::zeros_like(squared_norms_).masked_fill_(~usable, -1e30);
}

at::Tensor PatchLoss::matches(const at::Tensor& maps) const {
    const at::Tensor cells = exemplar_.flatten(0, 1);
    const std::int64_t width = exemplar_.size(1);
    const std::int64_t places = cells.size(0) - 2 * width - 2;
    const std::int64_t rows = std::max<std::int64_t>(8, band_products / maps.size(1) / cells.size(0));
    // Two patches' product is the sum of nine products of cells, each of which nine pairs of patches share.
    const auto sum_along = [](const at::Tensor& products, int axis, std::int64_t step) {
        const auto tap = [&](std::int64_t i) {
            return products.narrow(axis, i, products.size(axis) - 2).narrow(2, i * step, products.size(2) - 2 * step);
        };
        return (tap(0) + tap(1)).add_(tap(2));
    };
    std::vector<at::Tensor> found;
    for (std::int64_t top = 0; top + 2 < maps.size(0); top += rows) {
        const at::Tensor products = at::linear(maps.slice(0, top, top + rows + 2), cells);
        at::Tensor scores = sum_along(sum_along(products, 0, width), 1, 1);
        at::addcmul_out(scores, penalties_.slice(0, 0, places), scores, inverse_norms_.slice(0, 0, places));
        found.push_back(scores.argmax(2));
    }
    return at::cat(found);
}

at::Tensor PatchLoss::operator()(const at::Tensor& maps) const {
    // A cell's errors against the patches that cover it are its error against their mean, and a constant.
    const at::Tensor places = matches(maps.detach());
    const at::Tensor cells = exemplar_.flatten(0, 1);
    const at::Tensor means = at::zeros_like(maps);
    const at::Tensor counts = at::zeros_like(maps.narrow(2, 0, 1));
    for (int tap = 0; tap < 9; ++tap) {
        const at::Tensor from = (places + (tap / 3 * exemplar_.size(1) + tap % 3)).flatten();
        tap_of(means, tap / 3, tap % 3).add_(cells.index_select(0, from).unflatten(0, places.sizes()));
        tap_of(counts, tap / 3, tap % 3).add_(1);
    }
    means.div_(counts);
    const at::Tensor constant = squared_norms_.take(places).sum() - (counts * means.square()).sum();
    return ((counts * (maps - means).square()).sum() + constant) / (9 * places.numel() * maps.size(2));
}

}  // namespace nodulekit::texture
