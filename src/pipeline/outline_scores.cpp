#include "nodulekit/pipeline/outline_scores.h"

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/text.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/pipeline/crops.h"
#include "nodulekit/pipeline/sources.h"
#include "nodulekit/sampling/donor.h"
#include "pipeline/models.h"

namespace nodulekit {
namespace {

/// Plain lung on every side, so that an outline can also err beyond the crop.
CtVolume padded(const CtVolume& crop) {
    const Vector spacing = crop.grid().spacing_mm();
    const auto room = [](double step_mm) { return static_cast<int>(40 / step_mm); };
    const Index pad{room(spacing.x), room(spacing.y), room(spacing.z)};
    return resample(crop, crop.grid().region({Index{} - pad, crop.size() + pad}),
                    static_cast<std::int16_t>(lung_background(crop)));
}

OutlineScore score_one(const Outliner& outliner, const CtVolume& hu, NoduleCrop& crop) {
    const Outline ours = std::move(outliner.outline(hu, std::array{Finding{crop.nodule.centre}}).front());
    const Outline readers{std::move(crop.outline), crop.texture.value_or(Texture::solid)};
    return {crop.series, dice(ours.mask, readers.mask), measure(hu, ours), measure(hu, readers),
            crop.texture.has_value()};
}

std::string error_row(std::string_view name, const std::vector<OutlineScore>& scores,
                      double (*error_of)(const Measurement&, const Measurement&)) {
    std::vector<double> errors;
    std::ranges::transform(scores, std::back_inserter(errors),
                           [&](const OutlineScore& score) { return error_of(score.ours, score.readers); });
    const auto quantile = [&](double share) {
        std::ranges::sort(errors);
        const double place = share * static_cast<double>(errors.size() - 1);
        const auto below = static_cast<std::size_t>(place);
        return std::lerp(errors[below], errors[std::min(below + 1, errors.size() - 1)], place - std::floor(place));
    };
    const double bias = quantile(0.5);
    std::ranges::for_each(errors, [](double& error) { error = std::abs(error); });
    return std::format("  {:16}{:12.2f}{:18.2f}{:+14.2f}\n", name, quantile(0.5), quantile(0.9), bias);
}

std::string texture_table(const std::vector<OutlineScore>& scores) {
    std::string text = "\n  rated as        called solid   part-solid ground-glass\n";
    for (const std::string_view rated : texture_names) {
        text += std::format("  {:15}", rated);
        for (const std::string_view called : texture_names) {
            text += std::format("{:13}", std::ranges::count_if(scores, [&](const OutlineScore& score) {
                                    return score.texture_is_rated && name_of(score.readers.texture) == rated &&
                                           name_of(score.ours.texture) == called;
                                }));
        }
        text += "\n";
    }
    return text;
}

}  // namespace

std::vector<OutlineScore> score_outlines(const OutlineScoreOptions& options) {
    const ModelFolder model(options.outliner, "outliner");
    std::vector<NoduleCrop> crops = read_crops(options.crops, options.subset);
    const std::unique_ptr<Outliner> outliner = model.load_outliner(options.common.compute);
    std::vector<OutlineScore> scores;
    if (options.scans.empty()) {
        std::ranges::transform(crops, std::back_inserter(scores),
                               [&](NoduleCrop& crop) { return score_one(*outliner, padded(crop.hu), crop); });
    } else {
        const auto wanted = [&](const std::string& id) {
            return std::ranges::contains(crops, id, &NoduleCrop::series);
        };
        visit_scans(options.scans, wanted, [&](const Case& scan) {
            for (NoduleCrop& crop : crops) {
                if (crop.series == scan.id) {
                    scores.push_back(score_one(*outliner, scan.hu, crop));
                }
            }
        });
    }
    if (scores.empty()) {
        throw Error("{}: holds no crop of those scans", options.crops.string());
    }
    const auto seen = std::ranges::count_if(scores, [&](const OutlineScore& score) {
        return std::ranges::contains(model.model.info.donor_series, score.series);
    });
    if (seen > 0) {
        log::warning("the outliner was trained on {} of the {} nodules, so the score is too high", seen, scores.size());
    }
    return scores;
}

std::string outline_scores_as_text(const std::vector<OutlineScore>& scores) {
    double dice_sum = 0;
    std::ranges::for_each(scores, [&](const OutlineScore& score) { dice_sum += score.dice; });
    using M = const Measurement&;
    return std::format("{}: mean Dice {:.3f}\n\n                  median error   90th percentile   median bias\n",
                       counted(scores.size(), "nodule"), dice_sum / static_cast<double>(scores.size())) +
           error_row("diameter, mm", scores,
                     [](M a, M b) { return diameter_of_volume(a.volume_mm3) - diameter_of_volume(b.volume_mm3); }) +
           error_row("long axis, mm", scores, [](M a, M b) { return a.long_axis_mm - b.long_axis_mm; }) +
           error_row("short axis, mm", scores, [](M a, M b) { return a.short_axis_mm - b.short_axis_mm; }) +
           error_row("volume, %", scores, [](M a, M b) { return 100 * (a.volume_mm3 / b.volume_mm3 - 1); }) +
           texture_table(scores);
}

}  // namespace nodulekit
