#include "nodulekit/detect/model.h"
#include "nodulekit/eval/froc.h"
#include "support/support.h"

namespace nodulekit::test {

TEST(Calibrate, ChangesProbabilitiesAndTheThresholdButNoMark) {
    const Scratch folder;
    Model model = Model::open(bundled_model());
    model.info.calibration.reset();
    model.save(folder / "plain");
    ASSERT_EQ(nodulekit({"phantom", "--out", folder / "scans", "--count=2", "--scale=0.5", "--format=case"}).status, 0);
    const auto detect_with = [&](const std::string& name) {
        EXPECT_EQ(
            nodulekit({"detect", folder / "scans", "--model", folder / name, "--out", folder / ("by-" + name)}).status,
            0);
        return read_findings(folder / ("by-" + name) / "findings.csv").begin()->second;
    };
    const auto calibrate = [&](const std::string& from, const std::string& to) {
        return nodulekit({"calibrate", folder / "by-plain/findings.csv", "--annotations",
                          folder / "scans/annotations.csv", "--series", folder / "scans/seriesuids.csv", "--model",
                          folder / from, "--out", folder / to});
    };
    const std::vector<Finding> before = detect_with("plain");
    const Finished done = calibrate("plain", "calibrated");
    ASSERT_EQ(done.status, 0) << done.err;
    const std::vector<Finding> after = detect_with("calibrated");
    const ModelInfo info = Model::open(folder / "calibrated").info;
    ASSERT_EQ(after.size(), before.size());
    for (std::size_t i = 0; i < after.size(); ++i) {
        EXPECT_EQ(after[i].centre, before[i].centre);
        EXPECT_NEAR(after[i].probability, info.calibrated(before[i].probability), 1e-4);
    }
    EXPECT_GT(std::abs(after.back().probability / before.back().probability - 1), 0.01);

    const BySeries<Labels> labels = read_labels(folder / "scans/annotations.csv", {});
    const Matching matching = match_findings(read_findings(folder / "by-calibrated/findings.csv"), labels,
                                             read_series_list(folder / "scans/seriesuids.csv"));
    const auto shown = [&](const Finding& mark) { return mark.probability > info.threshold + 1e-6; };
    EXPECT_EQ(std::ranges::count_if(matching.false_marks, shown), 2);
    EXPECT_THAT(calibrate("plain", "calibrated").err, HasSubstr("--force"));
    EXPECT_THAT(calibrate("calibrated", "twice").err, HasSubstr("calibrated already"));
}

}  // namespace nodulekit::test
