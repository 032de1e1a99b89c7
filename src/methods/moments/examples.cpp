#include "methods/moments/examples.h"

#include "nodulekit/base/error.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/data/masks.h"

namespace nodulekit::moments {
namespace {

/// Few from each view, so that a small nodule gives as many as a large one.
constexpr int pixels_per_view = 10;
constexpr int patience = 200;

/// A piece of a slice, with the pixels that may be drawn from it.
struct View {
    Volume<float> hu;
    Volume<float> shares;
    std::vector<Index> pixels;
};

View draw_view(const Sampler& sampler, const ExampleSettings& settings, bool of_nodule, Random& random) {
    for (int attempt = 0; attempt < patience; ++attempt) {
        const Scene scene = sampler.choose(of_nodule ? Subject::nodule : Subject::lung, random);
        const int side =
            settings.side + static_cast<int>(std::max(12.0, 1.5 * scene.focus.diameter_mm) / settings.spacing_mm);
        const WorldPoint centre =
            scene.focus.centre + Vector{0, 0, random.uniform(-0.4, 0.4) * scene.focus.diameter_mm};
        const Grid grid =
            sampler.augmented_grid({side, side, 1}, centre, Vector{1, 1, 1} * settings.spacing_mm, random);
        View view{sampler.render(scene, grid, random), nodule_shares(scene, grid), {}};
        const Mask lungs = lung_labels_on(*scene.scan, grid);
        const int margin = settings.side / 2;
        Box{{margin, margin, 0}, {side - margin, side - margin, 1}}.for_each([&](const Index& i) {
            const bool other = is_lung(lungs[i]) && (view.shares[i] == 0 || !settings.balanced);
            if (of_nodule ? view.shares[i] >= 0.5F : other) {
                view.pixels.push_back(i);
            }
        });
        if (!view.pixels.empty()) {
            return view;
        }
    }
    throw Error("the training scans' {} cover no pixel", of_nodule ? "nodules" : "lungs");
}

}  // namespace

Eigen::RowVectorXd patch_at(const Volume<float>& slice, const Index& pixel, int side) {
    Eigen::RowVectorXd patch(side * side);
    const Index corner = pixel - Index{side / 2, side / 2, 0};
    Eigen::Index next = 0;
    Box{corner, corner + Index{side, side, 1}}.for_each([&](const Index& i) { patch[next++] = slice[i]; });
    return patch;
}

Examples draw_examples(const Sampler& sampler, const ExampleSettings& settings, std::uint64_t seed) {
    const int views = 2 * ((settings.per_class + pixels_per_view - 1) / pixels_per_view);
    Points patches(views * pixels_per_view, settings.side * settings.side);
    std::vector<std::uint8_t> in_nodule(static_cast<std::size_t>(patches.rows()));
    parallel_for(views, [&](int number) {
        Random random{seed, static_cast<std::uint64_t>(number)};
        const View view = draw_view(sampler, settings, settings.balanced && number % 2 == 0, random);
        for (int row = number * pixels_per_view; row < (number + 1) * pixels_per_view; ++row) {
            const Index& pixel = random.pick(view.pixels);
            patches.row(row) = patch_at(view.hu, pixel, settings.side);
            in_nodule[static_cast<std::size_t>(row)] = view.shares[pixel] >= 0.5F ? 1 : 0;
        }
    });
    return {std::move(patches), {in_nodule.begin(), in_nodule.end()}};
}

}  // namespace nodulekit::moments
