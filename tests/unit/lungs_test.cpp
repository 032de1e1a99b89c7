#include "nodulekit/geometry/morphology.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/lungs/prepare.h"
#include "support/support.h"

namespace nodulekit::test {
namespace {

/// A full-sized phantom, to be altered in millimetres from its middle.
struct Patient {
    Patient()
        : phantom(make_phantom({3, 0, 8, 1})),
          hu(align_to_patient(std::move(phantom.scan.hu))),
          middle(hu.grid().centre()) {}

    void alter(const std::function<void(const Vector&, std::int16_t&)>& change) {
        hu.grid().box().for_each([&](const Index& i) { change(hu.grid().to_world(i) - middle, hu[i]); });
    }

    [[nodiscard]] Case prepared() const { return prepare_case({"p", crop(hu, hu.grid().box())}); }

    void expect_nodules_searched(const Case& scan) const {
        for (const auto& [nodule, kind] : phantom.nodules) {
            if (scan.hu.grid().contains(nodule.centre)) {
                const std::uint8_t label = scan.lungs.at(nodule.centre, outside_lungs);
                EXPECT_NE(label, outside_lungs) << name_of(kind);
                EXPECT_EQ(is_left(label), nodule.centre.x > middle.x);
            }
        }
    }

    Phantom phantom;
    CtVolume hu;
    WorldPoint middle;
};

double lung_litres(const Case& scan) {
    return static_cast<double>(std::ranges::count_if(scan.lungs.voxels(), is_lung)) *
           scan.lungs.grid().voxel_volume_mm3() / 1e6;
}

}  // namespace

TEST(Lungs, AreLabelledBySideWithoutTheTracheaOrTheRoom) {
    const Patient patient;
    const Case scan = patient.prepared();
    const auto label_at = [&](const Vector& offset) { return scan.lungs.at(patient.middle + offset, outside_lungs); };
    EXPECT_EQ(label_at({-70, 20, 0}), right_lung);
    EXPECT_EQ(label_at({70, 20, 0}), left_lung);
    ASSERT_LT(scan.hu.at(patient.middle + Vector{0, 3, 100}, 0), -900) << "that point is in the trachea";
    EXPECT_FALSE(is_lung(label_at({0, 3, 100})));
    EXPECT_EQ(label_at({140, 100, 0}), outside_lungs);
    EXPECT_THAT(scan.cautions, IsEmpty());
    patient.expect_nodules_searched(scan);
}

TEST(Lungs, SurviveATracheostomy) {
    Patient patient;
    const double litres = lung_litres(patient.prepared());
    patient.alter([](const Vector& p, std::int16_t& hu) {
        hu = std::hypot(p.x, p.z - 110) < 6 && p.y < 0 ? std::int16_t{-1000} : hu;
    });
    const Case scan = patient.prepared();
    EXPECT_NEAR(lung_litres(scan), litres, 0.05 * litres);
    patient.expect_nodules_searched(scan);
}

TEST(Lungs, SurviveAFieldOfViewThatCutsThem) {
    Patient patient;
    const double litres = lung_litres(patient.prepared());
    const auto margin = static_cast<int>(patient.hu.size().x / 2.0 - 108 / patient.hu.grid().spacing_mm().x);
    patient.hu = crop(patient.hu, {{margin, 0, 0}, patient.hu.size() - Index{margin, 0, 0}});
    const Case scan = patient.prepared();
    EXPECT_GT(lung_litres(scan), 0.8 * litres);
    patient.expect_nodules_searched(scan);
}

TEST(Lungs, WithOneCollapsedTheWholeChestIsSearched) {
    Patient patient;
    patient.alter([](const Vector& p, std::int16_t& hu) {
        hu = p.x > 10 && std::hypot(p.x / 143, p.y / 101) < 1 ? std::int16_t{20} : hu;
    });
    const Case scan = patient.prepared();
    EXPECT_THAT(scan.cautions, ElementsAre(HasSubstr("whole chest was searched")));
    patient.expect_nodules_searched(scan);
}

TEST(Lungs, AreFoundAboveAnEffusionAndAnAbdomenWithGas) {
    Patient patient;
    CtVolume longer(patient.hu.grid().region({{0, 0, -patient.hu.size().z}, patient.hu.size()}));
    longer.grid().box().for_each(
        [&](const Index& i) { longer[i] = patient.hu[{i.x, i.y, std::max(0, i.z - patient.hu.size().z)}]; });
    patient.hu = std::move(longer);
    patient.alter([](const Vector& p, std::int16_t& hu) {
        hu = p.x < 0 && p.y > 60 && std::hypot(p.x / 143, p.y / 101) < 1 ? std::int16_t{10} : hu;
        hu = length(p - Vector{40, 0, -230}) < 45 ? std::int16_t{-960} : hu;
    });
    const Case scan = patient.prepared();
    EXPECT_FALSE(scan.in_search_region(patient.middle + Vector{40, 0, -230}));
    EXPECT_EQ(scan.lungs.at(patient.middle + Vector{-70, 20, 0}, outside_lungs), right_lung);
    std::erase_if(patient.phantom.nodules,
                  [&](const PhantomNodule& n) { return (n.nodule.centre - patient.middle).y > 60; });
    patient.expect_nodules_searched(scan);
}

TEST(Lungs, LeaveOutStomachGasBehindADiaphragmTooThinToShow) {
    Patient patient;
    patient.hu = resample(patient.hu, patient.hu.grid().region({{0, 0, -patient.hu.size().z / 3}, patient.hu.size()}),
                          std::int16_t{30});
    const Case clean = patient.prepared();
    Vector base{70, 20, 0};
    while (is_lung(clean.lungs.at(patient.middle + base, outside_lungs))) {
        base.z -= 1;
    }
    const Vector stomach = base + Vector{0, 0, -32};
    patient.alter([&](const Vector& p, std::int16_t& hu) {
        hu = length(p - base) < 12 ? std::int16_t{-550} : hu;
        hu = length(p - stomach) < 26 ? std::int16_t{-990} : hu;
    });
    const Case scan = patient.prepared();
    EXPECT_FALSE(scan.in_search_region(patient.middle + stomach));
    patient.expect_nodules_searched(scan);
}

TEST(Lungs, HoldALargeNoduleHalfInTheWallTheApexOrTheDiaphragm) {
    Patient patient;
    const Case clean = patient.prepared();
    std::vector<Vector> centres;
    for (const Vector& direction : {Vector{-1, 0, 0}, Vector{0, 1, 0}, Vector{0, 0, 1}, Vector{0, 0, -1}}) {
        Vector& centre = centres.emplace_back(Vector{-50, 10, 10});
        while (is_lung(clean.lungs.at(patient.middle + centre, outside_lungs))) {
            centre = centre + direction;
        }
    }
    patient.alter([&](const Vector& p, std::int16_t& hu) {
        hu = std::ranges::any_of(centres, [&](const Vector& centre) { return length(p - centre) < 15; })
                 ? std::int16_t{40}
                 : hu;
    });
    const Case scan = patient.prepared();
    for (const Vector& centre : centres) {
        EXPECT_TRUE(scan.in_search_region(patient.middle + centre)) << centre.x << ' ' << centre.y << ' ' << centre.z;
    }
}

TEST(Lungs, ThickOrPartialScansAreProcessedAndMarked) {
    Patient patient;
    const Vector spacing = patient.hu.grid().spacing_mm();
    patient.hu = resample(patient.hu, patient.hu.grid().aligned_cover({spacing.x, spacing.y, 5}), air_hu);
    patient.hu = crop(patient.hu, {{0, 0, patient.hu.size().z / 2}, patient.hu.size()});
    const Case scan = patient.prepared();
    EXPECT_THAT(scan.cautions, ElementsAre(HasSubstr("ends before the lungs"), HasSubstr("5 mm apart")));
    patient.expect_nodules_searched(scan);
}

TEST(Lungs, WhatIsNoChestCtIsRefused) {
    Patient patient;
    patient.alter([](const Vector& /*p*/, std::int16_t& hu) { hu = static_cast<std::int16_t>(hu + 1024); });
    EXPECT_THAT(error_of([&] { std::ignore = patient.prepared(); }), HasSubstr("Hounsfield"));
    patient.alter([](const Vector& p, std::int16_t& hu) { hu = std::hypot(p.x, p.y) > 130 ? std::int16_t{-976} : hu; });
    EXPECT_THAT(error_of([&] { std::ignore = patient.prepared(); }), HasSubstr("subtract 1024"))
        << "shifted padding is no air";
    patient.alter([](const Vector& p, std::int16_t& hu) {
        const bool sinus = length({std::abs(p.x) - 25, p.y + 45, p.z + 30}) < 20;
        hu = length(p) > 95 || sinus ? std::int16_t{-960} : std::int16_t{30};
    });
    EXPECT_THAT(error_of([&] { std::ignore = patient.prepared(); }), HasSubstr("shows no lungs"));
}

}  // namespace nodulekit::test
