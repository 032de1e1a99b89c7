#include "nodulekit/pipeline/texture.h"

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/plot.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/imaging/raster_file.h"
#include "nodulekit/tasks/hub.h"
#include "nodulekit/tasks/synthesis.h"

namespace nodulekit {
namespace {

constexpr int largest_result = 2048;
/// Every patch of the result is compared with every patch of the exemplar.
constexpr int largest_exemplar = 1024;

void check_size(const std::string& what, int width, int height, int largest) {
    if (std::min(width, height) < least_texture_side || 1.0 * width * height > 1.0 * largest * largest) {
        throw Error("{0} is {1} x {2}; it needs sides of at least {3}, and at most as many pixels as {4} x {4}", what,
                    width, height, least_texture_side, largest);
    }
}

/// Its bytes are 0 or 255. Masks are saved with 1 or 255 for the region, and as JPEG too, so the brighter half counts.
Raster read_damage(const fs::path& path, const Raster& exemplar) {
    Raster mask = read_raster(path, Levels::stretched);
    if (mask.width != exemplar.width || mask.height != exemplar.height) {
        throw Error("{}: is {} x {}, and the exemplar {} x {}", path.string(), mask.width, mask.height, exemplar.width,
                    exemplar.height);
    }
    const auto [darkest, brightest] = std::ranges::minmax(mask.bytes);
    if (darkest == brightest) {
        throw Error("{}: has one colour; paint the damage white on black", path.string());
    }
    for (std::span rest(mask.bytes); !rest.empty(); rest = rest.subspan(Raster::channels)) {
        const std::span pixel = rest.first(Raster::channels);
        std::ranges::fill(pixel, 2 * std::ranges::max(pixel) > darkest + brightest ? 255 : 0);
    }
    return mask;
}

/// The damage, and as much again around it, or enough to make `least_side`.
Box surroundings_of(const Raster& damage, int least_side) {
    const Index size{damage.width, damage.height, 1};
    Box box{{size.x, size.y, 0}, {0, 0, 1}};
    Box{{}, size}.for_each([&](const Index& i) {
        if (damage.bytes[damage.offset(i.x, i.y)] != 0) {
            box = box.joined({i, i + Index{1, 1, 1}});
        }
    });
    for (const int axis : {0, 1}) {
        const int side = std::min(size[axis], std::max(least_side, 2 * box.size()[axis]));
        box.begin[axis] = std::clamp((box.begin[axis] + box.end[axis] - side) / 2, 0, size[axis] - side);
        box.end[axis] = box.begin[axis] + side;
    }
    return box;
}

void copy_part(const Raster& from, const Box& part, Raster& to, const Index& corner) {
    for (int y = 0; y < part.size().y; ++y) {
        std::copy_n(&from.bytes[from.offset(part.begin.x, part.begin.y + y)], part.size().x * Raster::channels,
                    &to.bytes[to.offset(corner.x, corner.y + y)]);
    }
}

Raster part_of(const Raster& picture, const Box& part) {
    Raster result(part.size().x, part.size().y);
    copy_part(picture, part, result, {});
    return result;
}

/// To at most as many pixels as a square of `side`. Any pixel that damage falls into stays marked.
void shrink(SynthesisJob& job, int side) {
    const double scale = std::min(1.0, side / std::sqrt(1.0 * job.exemplar.width * job.exemplar.height));
    const Index own{job.exemplar.width, job.exemplar.height, 1};
    job.exemplar = resized(job.exemplar, static_cast<int>(std::max(1.0, own.x * scale + 1e-6)),
                           static_cast<int>(std::max(1.0, own.y * scale + 1e-6)));
    const Raster damage = std::exchange(job.damage, Raster(job.exemplar.width, job.exemplar.height));
    Box{{}, own}.for_each([&](const Index& i) {
        if (damage.bytes[damage.offset(i.x, i.y)] != 0) {
            const Box touched{
                {i.x * job.damage.width / own.x, i.y * job.damage.height / own.y, 0},
                {((i.x + 1) * job.damage.width - 1) / own.x + 1, ((i.y + 1) * job.damage.height - 1) / own.y + 1, 1}};
            touched.for_each([&](const Index& to) { job.damage.bytes[job.damage.offset(to.x, to.y)] = 255; });
        }
    });
}

void write_losses(const std::vector<LossTerms>& steps, const fs::path& folder) {
    std::string table = "step";
    std::vector<Curve> curves;
    for (const auto& term : steps.front()) {
        table += "," + term.first;
        curves.push_back({term.first + (term.second < 0 ? " (negative)" : "")});
    }
    double top = 1;
    for (std::size_t step = 0; step < steps.size(); ++step) {
        table += std::format("\n{}", step);
        auto curve = curves.begin();
        for (const auto& term : steps[step]) {
            table += std::format(",{:.6g}", term.second);
            curve->x.push_back(static_cast<double>(step));
            top = std::max(top, (curve++)->y.emplace_back(std::abs(term.second)));
        }
    }
    Axis decades{"size of the weighted term", {}, true};
    for (int below = 7; below >= 0; --below) {
        decades.ticks.push_back(std::pow(10, std::ceil(std::log10(top)) - below));
    }
    write_file(folder / "loss.csv", table + "\n");
    write_file(
        folder / "loss.svg",
        plot_svg("Texture synthesis", {"step", ticks_up_to(static_cast<double>(steps.size()))}, decades, curves));
}

fs::path find_weights(const std::string& name) {
    if (names_hub_model(name)) {
        return fetch_from_hub(name, "model.safetensors");
    }
    return fs::is_directory(name) ? fs::path(name) / "model.safetensors" : fs::path(name);
}

}  // namespace

void make_texture(TextureOptions options) {
    Config& config = options.config;
    SynthesisJob job{.exemplar = {},
                     .damage = {},
                     .repairs = !options.mask.empty() && !options.size,
                     .weights = TextureWeights(config),
                     .steps = config.integer("optimise.steps", 300, {1, 1e6}),
                     .noise = config.number("optimise.noise", 1e-3, {1e-6, 1}),
                     .network = {},
                     .device = options.common.compute.device,
                     .seed = options.common.seed,
                     .on_step = {}};
    const int side = config.integer("exemplar.size", 224, {least_texture_side, largest_exemplar});
    config.reject_unread_keys();
    for (const char* name : {"texture.png", "loss.csv", "loss.svg"}) {
        refuse_overwrite(options.out / name, options.common.force);
    }

    Raster whole = read_raster(options.exemplar);
    job.damage = options.mask.empty() ? Raster(whole.width, whole.height) : read_damage(options.mask, whole);
    const Box part = job.repairs ? surroundings_of(job.damage, side) : Box{{}, {whole.width, whole.height, 1}};
    job.exemplar = part_of(whole, part);
    job.damage = part_of(job.damage, part);
    if (!job.repairs) {
        shrink(job, side);
    }
    std::tie(job.width, job.height) = options.size.value_or(std::pair(job.exemplar.width, job.exemplar.height));
    check_size(options.exemplar.string() + ": the part to learn from", job.exemplar.width, job.exemplar.height,
               largest_exemplar);
    check_size("--size", job.width, job.height, largest_result);

    const FolderLock lock(options.out);
    job.network = find_weights(options.weights);
    std::vector<LossTerms> steps;
    ProgressBar bar("synthesising");
    job.on_step = [&](const LossTerms& terms) {
        bar.update(static_cast<double>(steps.size()) / job.steps, std::format("step {}", steps.size()));
        steps.push_back(terms);
    };
    const Stopwatch clock;
    const Raster made = synthesise(job);
    bar.clear();
    if (job.repairs) {
        copy_part(made, {{}, part.size()}, whole, part.begin);
    }
    write_losses(steps, options.out);
    write_png(job.repairs ? whole : made, options.out / "texture.png");
    log::info("{} steps in {:.1f} s; the texture is in {}", steps.size() - 1, clock.seconds(), options.out.string());
}

}  // namespace nodulekit
