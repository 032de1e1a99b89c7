#include "methods/moments/drawings.h"

#include <format>

#include "methods/moments/examples.h"
#include "nodulekit/base/plot.h"
#include "nodulekit/imaging/image_file.h"
#include "nodulekit/imaging/picture.h"

namespace nodulekit::moments {
namespace {

constexpr int panel_px = 56;
constexpr int gap_px = 4;
constexpr int title_px = 24;

/// Each row of `images` is a square, and becomes a panel with a grey scale of its own.
std::string sheet_svg(std::string_view title, const Points& images, const Bank& bank) {
    const auto side = static_cast<int>(std::lround(std::sqrt(images.cols())));
    const int rows = bank.all_pairs ? bank.orders : 1;
    const int step = panel_px + gap_px;
    const Index size{static_cast<int>(bank.supports.size()) * (bank.orders * step + 3 * gap_px), rows * step, 1};
    Volume<float> sheet(Grid::aligned(size, {}, {1, 1, 1}), 1);
    for (int i = 0; i < images.rows(); ++i) {
        const Index corner{i / (rows * bank.orders) * (bank.orders * step + 3 * gap_px) + i % bank.orders * step,
                           i / bank.orders % rows * step, 0};
        const double low = images.row(i).minCoeff();
        const double range = std::max(images.row(i).maxCoeff() - low, 1e-12);
        Box{{}, {panel_px, panel_px, 1}}.for_each([&](const Index& p) {
            sheet[corner + p] =
                static_cast<float>((images(i, p.y * side / panel_px * side + p.x * side / panel_px) - low) / range);
        });
    }
    return std::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}"><rect width="{0}" height="{1}" fill="white"/>)"
        R"(<text y="16" font-family="sans-serif" font-size="14">{2}: a block for each support, with the x order rising to the right{6}</text>)"
        R"(<image y="{3}" width="{0}" height="{4}" href="{5}"/></svg>)"
        "\n",
        size.x, size.y + title_px, title, title_px, size.y, jpeg_uri(sheet, {0, 1}),
        bank.all_pairs ? " and the y order downwards" : "");
}

Points patches_around_a_nodule(const Sampler& sampler, int side, double spacing_mm) {
    Random random{0};
    const Scene scene = sampler.choose(Subject::nodule, random);
    const Grid grid = Grid::centred({panel_px + side, panel_px + side, 1}, scene.focus.centre,
                                    {{{spacing_mm, 0, 0}, {0, spacing_mm, 0}, {0, 0, 1}}});
    const Volume<float> hu = sampler.render(scene, grid, random);
    Points patches(panel_px * panel_px, side * side);
    Box{{}, {panel_px, panel_px, 1}}.for_each([&](const Index& p) {
        patches.row(p.y * panel_px + p.x) = patch_at(hu, p + Index{side / 2, side / 2, 0}, side);
    });
    return patches;
}

std::string clusters_svg(const PixelClassifier& classifier) {
    Curve nodule{"nodule pixels"};
    Curve other{"other lung pixels"};
    nodule.y.assign(classifier.clusters.col(1).begin(), classifier.clusters.col(1).end());
    std::ranges::sort(nodule.y);
    for (const double share : nodule.y) {
        other.y.push_back(1 - share);
        nodule.x.push_back(other.x.emplace_back(static_cast<double>(other.y.size())));
    }
    return plot_svg("The classes in each cluster", {"cluster, by its share of nodule", ticks_up_to(nodule.x.back())},
                    {"share", ticks_up_to(1)}, {nodule, other});
}

}  // namespace

void draw_model(const Bank& bank, const PixelClassifier& classifier, const Sampler& sampler, double spacing_mm,
                const fs::path& folder) {
    write_file(folder / "clusters.svg", clusters_svg(classifier));
    if (has_image_formats()) {
        const Points kernels = bank.kernels();
        write_file(folder / "kernels.svg", sheet_svg("Kernels", kernels, bank));
        write_file(folder / "responses.svg",
                   sheet_svg("Responses around a training nodule",
                             kernels * patches_around_a_nodule(sampler, bank.side(), spacing_mm).transpose(), bank));
    }
}

}  // namespace nodulekit::moments
