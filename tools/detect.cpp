#include "nodulekit/pipeline/detect.h"

#include <format>
#include <iostream>

#include "commands.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/text.h"

namespace nodulekit::cli {
namespace {

void print_result(const ScanResult& result) {
    const std::span<const ReportedFinding> shown = result.over_threshold();
    std::cout << std::format("{}: {} at probability {:.2f} or more\n", printable(result.id),
                             shown.empty() ? "no finding" : counted(shown.size(), "finding"), result.threshold);
    if (!shown.empty()) {
        std::cout
            << "    #  probability  type          long x short mm     mm3  lung   slice        x        y        z\n";
    }
    std::size_t rank = 0;
    for (const ReportedFinding& finding : shown) {
        const Measurement& size = finding.measurement;
        std::cout << std::format(
            "  {:3}  {:11.3f}  {:12}  {:4.1f} x {:<8.1f}  {:6.0f}  {:5}  {:5}  {:7.1f}  {:7.1f}  {:7.1f}\n", ++rank,
            finding.probability, name_of(size.texture), size.long_axis_mm, size.short_axis_mm, size.volume_mm3,
            finding.lung(), finding.slice, finding.centre.x, finding.centre.y, finding.centre.z);
    }
    for (const std::string& caution : result.cautions) {
        std::cout << "  caution: " << printable(caution) << '\n';
    }
    std::cout << std::flush;
}

}  // namespace

Action detect_command(CLI::App& command) {
    const auto options = std::make_shared<DetectOptions>();
    command
        .add_option("SCAN", options->inputs,
                    "DICOM folder, .mhd, .mha, .nii(.gz), .nrrd, prepared case, or a tree of them")
        ->required();
    command.add_option("--out", options->out, "Folder for findings.csv, scans.csv and the reports")->required();
    command.add_option("--export", options->exports, "What to write for each scan; separate several by commas")
        ->type_name("{" + join(export_names(), ",") + "}")
        ->default_str(join(options->exports, ","))
        ->delimiter(',')
        ->allow_extra_args(false);
    command.add_option("--outliner", options->outliner, "Model folder, instead of the bundled outliner");
    command.add_option("--model", options->model,
                       "Instead of the bundled model: a model folder, or MONAI/lung_nodule_ct_detection or its folder");
    command
        .add_option("--threshold", options->threshold, "Show findings from this probability, instead of the model's")
        ->check(CLI::Range(0.0, 1.0));
    add_settings_option(command, options->settings, "the model's config");
    return [options](const CommonOptions& common) {
        options->common = common;
        const std::vector<Outcome> outcomes = detect(*options, print_result);
        if (const auto done = std::ranges::count(outcomes, Status::done, &Outcome::status); done > 0) {
            const auto failed = std::ranges::count(outcomes, Status::failed, &Outcome::status);
            log::info("{} done{}; the results are in {}", counted(static_cast<std::size_t>(done), "scan"),
                      failed > 0 ? std::format(", {} failed", failed) : "", options->out.string());
        }
        return none_failed(outcomes);
    };
}

}  // namespace nodulekit::cli
