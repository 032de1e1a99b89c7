#include <set>

#include "nodulekit/data/case_file.h"
#include "nodulekit/data/split.h"
#include "nodulekit/pipeline/phantoms.h"
#include "support/support.h"

namespace nodulekit::test {
namespace {

/// Two scans for each patient, in LUNA16's subsets 0 to 2.
std::vector<Case> cohort(int patients) {
    std::vector<Case> cases;
    cases.reserve(2 * static_cast<std::size_t>(patients));
    for (int i = 0; i < 2 * patients; ++i) {
        cases.push_back({std::to_string(i), patient_group_of(std::to_string(i / 2)), {}, {}, Labels{}, i / 2 % 3});
    }
    return cases;
}

}  // namespace

TEST(Phantom, IsSeededAndHoldsItsNodules) {
    const Phantom phantom = small_phantom();
    EXPECT_TRUE(std::ranges::equal(phantom.scan.hu.voxels(), small_phantom().scan.hu.voxels()));
    EXPECT_NE(phantom.scan.hu.grid().spacing_mm(), small_phantom(1).scan.hu.grid().spacing_mm());
    std::set<NoduleKind> kinds;
    for (const auto& [nodule, kind] : phantom.nodules) {
        kinds.insert(kind);
        EXPECT_NEAR(phantom.scan.hu.at(nodule.centre, air_hu), kind == NoduleKind::ground_glass ? -490 : 25, 170)
            << name_of(kind);
    }
    EXPECT_THAT(kinds, SizeIs(4));
}

TEST(CaseFile, KeepsEverything) {
    const Scratch folder;
    Case scan = phantom_case(small_phantom());
    scan.subset = 3;
    scan.cautions = {"careful"};
    save_case(scan, folder / "a.safetensors");
    const Case loaded = load_case(folder / "a.safetensors");
    EXPECT_EQ(std::tie(loaded.id, loaded.patient_group, loaded.subset, loaded.cautions),
              std::tie(scan.id, scan.patient_group, scan.subset, scan.cautions));
    EXPECT_EQ(loaded.hu.grid(), scan.hu.grid());
    EXPECT_EQ(loaded.lungs.grid(), scan.lungs.grid());
    EXPECT_TRUE(std::ranges::equal(loaded.hu.voxels(), scan.hu.voxels()));
    EXPECT_TRUE(std::ranges::equal(loaded.lungs.voxels(), scan.lungs.voxels()));
    EXPECT_EQ(loaded.labels.value_or(Labels{}).nodules.at(3).centre, small_phantom().nodules[3].nodule.centre);

    std::string newer = contents(folder / "a.safetensors");
    newer[newer.find("format_version") + 17] = '2';
    EXPECT_THAT(error_of([&] { load_case(folder.file("b.safetensors", newer)); }), HasSubstr("format version 2"));
}

TEST(Split, FoldsCoverEveryScanOnceAndNeverDivideAPatient) {
    const std::vector<Case> cases = cohort(21);
    for (const int folds : {0, 6}) {
        Config config({{"data.folds", static_cast<double>(folds)}});
        const SplitSettings settings(config);
        std::multiset<std::string> tested;
        for (int fold = 0; fold < (folds == 0 ? 3 : folds); ++fold) {
            const Split split = split_cases(cases, settings, fold);
            std::map<std::uint32_t, std::set<const CaseList*>> parts_of;
            for (const CaseList* part : {&split.training, &split.validation, &split.test}) {
                EXPECT_THAT(*part, Not(IsEmpty()));
                std::ranges::for_each(*part, [&](const Case* scan) { parts_of[scan->patient_group].insert(part); });
            }
            EXPECT_THAT(parts_of, testing::Each(testing::Pair(testing::_, SizeIs(1))));
            std::ranges::for_each(split.test, [&](const Case* scan) { tested.insert(scan->id); });
        }
        EXPECT_THAT(tested, SizeIs(cases.size()));
        EXPECT_THAT(std::set(tested.begin(), tested.end()), SizeIs(cases.size()));
    }
}

TEST(Split, AValidationListTakesItsPatientsOtherScans) {
    const Scratch folder;
    const std::vector<Case> cases = cohort(3);
    Config config({{"data.validation", folder.file("list.csv", "2\n").string()}});
    EXPECT_THAT(ids_of(split_cases(cases, SplitSettings(config), std::nullopt).validation), ElementsAre("2", "3"));
}

}  // namespace nodulekit::test
