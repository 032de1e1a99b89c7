#include "nodulekit/eval/froc.h"

#include "nodulekit/base/random.h"
#include "nodulekit/base/table.h"
#include "support/support.h"

namespace nodulekit::test {
namespace {

Finding mark(double x, double probability) { return {{x, 0, 0}, probability}; }
Nodule label(double x, double diameter_mm) { return {{x, 0, 0}, diameter_mm}; }

Matching match_one(const std::vector<Finding>& marks, const Labels& labels,
                   const std::vector<std::string>& series = {"a"}) {
    return match_findings({{"a", marks}, {"unlisted", {mark(0, 1)}}}, {{"a", labels}}, series);
}

}  // namespace

TEST(Froc, MatchesByTheOfficialRules) {
    const Matching result =
        match_one({mark(0, 0.5), mark(1, 0.9), mark(103, 0.8), mark(201, 0.7), mark(304.9, 0.6), mark(305, 0.4)},
                  {{label(0, 6), label(100, 6), label(200, 6), label(202, 6)}, {label(300, -1)}});
    EXPECT_EQ(result.nodules[0].probability, 0.9) << "a nodule takes its best mark";
    EXPECT_EQ(result.nodules[1].probability, std::nullopt) << "a mark on the radius is no hit";
    EXPECT_EQ(result.true_positives, 3) << "one mark credits both nodules that hold it";
    EXPECT_EQ(result.false_positives(), 2);
    EXPECT_EQ(result.ignored_duplicates, 1);
    EXPECT_EQ(result.ignored_excluded, 1);
}

TEST(Froc, KeepsMarksStrictlyAboveThe101stScore) {
    std::vector<Finding> marks(98, mark(50, 0.9));
    marks.resize(100, mark(0, 0.1));
    EXPECT_EQ(match_one(marks, {{label(0, 6)}, {}}).true_positives, 1);
    marks.push_back(mark(60, 0.1));
    EXPECT_EQ(match_one(marks, {{label(0, 6)}, {}}).marks_kept, 98);
}

TEST(Froc, InterpolatesTiesAndTakesTheTopOfAStep) {
    // Over two scans: a hit; a false positive, then a hit; a hit tied with two false positives; one nodule never found.
    const Matching result =
        match_one({mark(0, 0.9), mark(50, 0.8), mark(100, 0.7), mark(200, 0.6), mark(60, 0.6), mark(70, 0.6)},
                  {{label(0, 6), label(100, 6), label(200, 6), label(300, 6)}, {}}, {"a", "b"});
    EXPECT_THAT(sensitivities_at(result, cpm_rates),
                Pointwise(DoubleNear(1e-12), {0.25, 0.25, 0.5, 0.625, 0.75, 0.75, 0.75}));
    EXPECT_NEAR(cpm_of(result), 3.875 / 7, 1e-12);
    EXPECT_THAT(threshold_at(result, 1).value_or(0), AllOf(testing::Gt(0.6), testing::Lt(0.600001)));
}

TEST(Froc, DoesNotDependOnRowOrder) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        Random random{seed};
        BySeries<std::vector<Finding>> findings;
        BySeries<Labels> labels;
        std::vector<std::string> series{"a", "b", "c", "d"};
        for (const std::string& id : series) {
            labels[id] = {{label(10, 8), label(random.uniform(0, 300), 8)}, {label(200, -1)}};
            std::generate_n(std::back_inserter(findings[id]), random.below(140),
                            [&] { return mark(random.uniform(0, 300), static_cast<double>(random.below(30))); });
        }
        const auto summary = [&] {
            const Matching matching = match_findings(findings, labels, series);
            const Interval interval = bootstrap_froc(matching, cpm_rates, 40, 1).cpm;
            return std::tuple(sensitivities_at(matching, cpm_rates), matching.false_positives(), interval.low,
                              interval.high);
        };
        const auto before = summary();
        std::ranges::reverse(series);
        for (auto& entry : findings) {
            std::ranges::sort(entry.second, {}, [](const Finding& f) { return f.centre.x; });
        }
        EXPECT_EQ(summary(), before);
    }
}

TEST(Froc, TheIntervalIsBinomialWhenEachScanHasOneNodule) {
    BySeries<std::vector<Finding>> findings;
    BySeries<Labels> labels;
    std::vector<std::string> series;
    for (int i = 0; i < 400; ++i) {
        labels[series.emplace_back(std::to_string(i))] = {{label(0, 6)}, {}};
        findings[series.back()].resize(i % 2 == 0 ? 1 : 0, mark(0, 1));
    }
    const Interval interval = bootstrap_froc(match_findings(findings, labels, series), cpm_rates, 2000, 0).cpm;
    EXPECT_NEAR(interval.low, 0.5 - 1.96 * 0.025, 0.006);
    EXPECT_NEAR(interval.high, 0.5 + 1.96 * 0.025, 0.006);
}

TEST(Froc, ThePairedTestSeesAGapThatSeparateIntervalsHide) {
    const auto intervals_finding = [](int found) {
        Matching matching;
        matching.nodules_per_scan.assign(100, 1);
        matching.nodules.resize(100);
        for (std::size_t scan = 0; std::cmp_less(scan, found); ++scan) {
            matching.marks.push_back({0.9, scan, true});
        }
        return bootstrap_froc(matching, cpm_rates, 1000, 3);
    };
    const FrocIntervals better = intervals_finding(60);
    const FrocIntervals worse = intervals_finding(50);
    EXPECT_LT(better.cpm.low, worse.cpm.high);
    // The difference is binomial with n = 100 and p = 0.1.
    const PairedTest test = compare_cpms(better, worse);
    EXPECT_NEAR(test.difference.low, 0.045, 0.011);
    EXPECT_NEAR(test.difference.high, 0.16, 0.011);
    EXPECT_LT(test.p_value, 0.005);
    EXPECT_EQ(compare_cpms(worse, worse).p_value, 1);
}

TEST(Froc, EqualsTheOfficialScriptOnRealSubmissions) {
    const fs::path data = real_data();
    if (data.empty()) {
        GTEST_SKIP() << no_real_data;
    }
    const BySeries<Labels> labels =
        read_labels(data / "luna16/annotations.csv", data / "luna16/annotations_excluded.csv");
    const std::vector<Column> columns{{"file"},
                                      {"series_list"},
                                      {"nodules"},
                                      {"marks_kept"},
                                      {"tp"},
                                      {"fp"},
                                      {"fn"},
                                      {"ignored_excluded"},
                                      {"ignored_duplicate"},
                                      {"cpm"},
                                      {"s_0.125"},
                                      {"s_0.25"},
                                      {"s_0.5"},
                                      {"s_1"},
                                      {"s_2"},
                                      {"s_4"},
                                      {"s_8"}};
    int files = 0;
    read_table(data / "submissions/expected.csv", columns, [&](const TableRow& row) {
        const Matching m = match_findings(read_findings(data / "submissions" / row.text(0)), labels,
                                          read_series_list(data / row.text(1)));
        std::size_t column = 2;
        for (const std::size_t count : {m.nodules.size(), m.marks_kept, m.true_positives, m.false_positives(),
                                        m.false_negatives(), m.ignored_excluded, m.ignored_duplicates}) {
            EXPECT_EQ(count, row.number(column++));
        }
        EXPECT_NEAR(cpm_of(m), row.number(column++), 1e-6);
        for (const double sensitivity : sensitivities_at(m, cpm_rates)) {
            EXPECT_NEAR(sensitivity, row.number(column++), 1e-6);
        }
        ++files;
    });
    EXPECT_EQ(files, 2);
}

}  // namespace nodulekit::test
