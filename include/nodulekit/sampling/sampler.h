#pragma once

#include <vector>

#include "nodulekit/base/config.h"
#include "nodulekit/data/split.h"
#include "nodulekit/sampling/transplant.h"

namespace nodulekit {

struct SamplerSettings {
    explicit SamplerSettings(Config& config);

    bool flip;
    bool rotate;
    double tilt_degrees;
    /// The share of crops from thin-slice scans that are turned any way up, which makes new anatomy of few patients.
    double tumble_share;
    double min_scale;
    double max_scale;
    /// The share of crops whose slices are made thicker, up to `thickest_slice_mm`.
    double thicken_share;
    double thickest_slice_mm;
    /// The share of crops that are smoothed or sharpened in the plane, as another reconstruction kernel would.
    double kernel_share;
    double noise_hu;
    double gain;
    double offset_hu;

    /// The share of wanted nodules that are transplants rather than nodules in place. 0 turns transplanting off.
    double transplant_share;
    double transplant_min_scale;
    double transplant_max_scale;
    double faint_share;
    double faint_min_mm;
    double decoy_share;
};

/// A false positive that training should come back to.
struct HardNegative {
    std::size_t case_index;
    Finding finding;
};

enum class Subject { nodule, hard_negative, lung };

/// What a crop will show. A method asks for a scene, lays its own grid over it, and has it rendered.
struct Scene {
    const Case* scan = nullptr;
    /// The subject. It has a diameter when it is a nodule or a mined false positive.
    Nodule focus;
    bool is_nodule = false;
    double slice_mm = 0;
    /// The scan's own labels and those of the grafts.
    Labels labels;
    std::vector<Graft> grafts;
    /// Whether its slices are fine enough, and were drawn, to be cut again in any direction.
    bool tumbles = false;
};

/// Draws augmented training crops. Const and thread-safe: every draw depends only on the generator that it is given.
class Sampler {
public:
    /// `cases` are labelled, and outlive the sampler.
    Sampler(CaseList cases, std::vector<Donor> donors, const SamplerSettings& settings);

    /// Until false positives have been mined, a hard negative is a dense spot in the lung, such as a vessel.
    [[nodiscard]] Scene choose(Subject subject, Random& random) const;

    /// Transplants up to `count` further nodules within `reach_mm` of `around`, where transplanting is on.
    void add_transplants(Scene& scene, const WorldPoint& around, double reach_mm, int count, Random& random) const;

    /// A grid around `centre`: flipped, turned, tilted and scaled at random. Its third axis stays near the patient's.
    [[nodiscard]] Grid augmented_grid(const Index& size, const WorldPoint& centre, const Vector& spacing_mm,
                                      Random& random) const;

    /// For a crop of `scene` in 3D: as above, but any way up where the scene tumbles.
    [[nodiscard]] Grid augmented_cube(const Scene& scene, const Index& size, const WorldPoint& centre,
                                      double spacing_mm, Random& random) const;

    /// The scene in HU, as some other scanner might have shown it.
    [[nodiscard]] Volume<float> render(const Scene& scene, const Grid& grid, Random& random) const;

    /// A donor's crop by itself, in plain lung.
    [[nodiscard]] Volume<float> render(const Donor& donor, const Grid& grid, Random& random) const;

    [[nodiscard]] const std::vector<Donor>& donors() const { return donors_; }
    [[nodiscard]] const CaseList& cases() const { return cases_; }
    [[nodiscard]] const std::vector<HardNegative>& hard_negatives() const { return hard_negatives_; }
    /// The hardest first. Not while another thread draws.
    void set_hard_negatives(std::vector<HardNegative> pool) { hard_negatives_ = std::move(pool); }

private:
    [[nodiscard]] Scene empty_scene(const Case& scan, Random& random) const;
    [[nodiscard]] std::optional<Scene> try_nodule(Random& random) const;
    [[nodiscard]] Scene choose_negative(Subject subject, Random& random) const;
    [[nodiscard]] std::optional<Graft> try_graft(const Scene& scene, const Donor& donor, const WorldPoint& start,
                                                 Random& random) const;
    [[nodiscard]] const Donor& pick_donor(const Scene& scene, Random& random) const;

    CaseList cases_;
    std::vector<Donor> donors_;
    SamplerSettings settings_;
    std::vector<std::pair<const Case*, Nodule>> nodules_;
    std::vector<HardNegative> hard_negatives_;
};

/// As for a case, with the transplants' outlines.
Volume<float> nodule_shares(const Scene& scene, const Grid& grid);

/// Anywhere within `reach_mm` along each axis.
WorldPoint scatter(const WorldPoint& around, double reach_mm, Random& random);

/// Anywhere in either lung.
WorldPoint random_lung_point(const Case& scan, Random& random);

}  // namespace nodulekit
