#include "methods/moments/detector.h"
#include "methods/moments/examples.h"
#include "methods/moments/kernels.h"
#include "methods/yolo2d/darknet.h"
#include "methods/yolo2d/encoding.h"
#include "nodulekit/geometry/resample.h"
#include "nodulekit/pipeline/phantoms.h"
#include "support/tensors.h"

namespace nodulekit::test {

TEST(MomentKernels, AreTheAnalyticDerivatives) {
    Config config({{"kernels.sigma_share", 0.3}});
    const Points kernels = moments::Bank(config).kernels();
    ASSERT_EQ(kernels.rows(), 192);
    // The n-th derivative is a Hermite polynomial times the Gaussian.
    const auto derivative = [](int order, int t, double sigma) {
        const double u = t / (sigma * std::numbers::sqrt2);
        return std::pow(-sigma * std::numbers::sqrt2, -order) * std::hermite(static_cast<unsigned>(order), u) *
               std::exp(-u * u);
    };
    for (int row = 0; row < 192; ++row) {
        const int support = 3 + 2 * (row / 64);
        Eigen::RowVectorXd expected = Eigen::RowVectorXd::Zero(49);
        Box{{-support / 2, -support / 2, 0}, {support / 2 + 1, support / 2 + 1, 1}}.for_each([&](const Index& i) {
            expected[7 * i.y + i.x + 24] =
                derivative(row % 8 + 1, i.x, 0.3 * support) * derivative(row / 8 % 8 + 1, i.y, 0.3 * support);
        });
        EXPECT_LT((kernels.row(row) - expected.normalized()).norm(), 1e-9) << row;
    }
    config.set("kernels.bank=orders");
    EXPECT_EQ(moments::Bank(config).kernels().rows(), 24);
}

TEST(Clustering, PrincipalComponentsMatchASingularValueDecomposition) {
    Random random{1};
    const auto normal = [&](int rows, int columns) -> Points {
        return Points::NullaryExpr(rows, columns, [&] { return random.normal(); });
    };
    const Points points = (normal(200, 5) * normal(5, 5)).array() + 7;
    const PrincipalComponents ours(points);
    const at::Tensor values = moments::to_tensor(points).to(at::kDouble);
    const auto [left, singular, right] = at::linalg_svd(values - values.mean(0), false);
    EXPECT_LT(relative_error(moments::to_tensor(ours.variances).flatten(), singular.square() / 200), 1e-5);
    EXPECT_LT(relative_error(moments::to_tensor(ours.axes).to(at::kDouble).mm(right.t()).abs(), at::eye(5)), 1e-4);
    const auto first_two = (singular.square().slice(0, 0, 2).sum() / singular.square().sum()).item<double>();
    EXPECT_EQ(ours.count_for(first_two - 1e-4), 2);
    EXPECT_EQ(ours.count_for(first_two + 1e-4), 3);
}

TEST(Clustering, KMeansFindsTheBestOfAllPartitions) {
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
        Random random{seed};
        const Points points = Points::NullaryExpr(8, 2, [&] { return random.normal(); });
        double best = points.squaredNorm();
        for (int partition = 0; partition < 6561; ++partition) {
            Points sums = Points::Zero(3, 2);
            Eigen::Array3d counts = Eigen::Array3d::Zero();
            for (int point = 0, digits = partition; point < 8; ++point, digits /= 3) {
                sums.row(digits % 3) += points.row(point);
                ++counts[digits % 3];
            }
            best = std::min(best, points.squaredNorm() - (sums.rowwise().squaredNorm().array() / counts.max(1)).sum());
        }
        EXPECT_NEAR(k_means(points, {3, 50}, seed).inertia, best, 1e-9);
    }
}

TEST(Moments, FoldedFiltersGiveTheUnfoldedLabels) {
    const Case scan = phantom_case(small_phantom(0, 8));
    Config config;
    const Sampler sampler({&scan}, {}, SamplerSettings(config));
    const Points kernels = moments::Bank(config).kernels();
    const moments::Examples examples = moments::draw_examples(sampler, {3000, 7, 0.7, true}, 0);
    const auto classifier =
        moments::PixelClassifier::fit(kernels, examples.patches, examples, moments::ClassifierSettings(config), 0);
    const WorldPoint nodule = scan.labels.value_or(Labels{}).nodules.at(0).centre;
    const Volume<float> slice =
        resample(scan.hu, Grid::centred({70, 60, 1}, nodule, {{{0.7, 0, 0}, {0, 0.7, 0}, {0, 0, 1}}}), 0.0F);
    const Mask folded =
        moments::WindowDetector(classifier.fold(kernels), moments::ScanSettings(config), nn::Device({"cpu"}))
            .classify(slice);
    std::array<int, 2> counts{};
    int differing = 0;
    Box{{3, 3, 0}, {67, 57, 1}}.for_each([&](const Index& pixel) {
        const Eigen::RowVectorXd point =
            (moments::patch_at(slice, pixel, 7) * kernels.transpose() - classifier.mean) * classifier.axes.transpose();
        Eigen::Index nearest = 0;
        (classifier.clusters.col(0).array() < 0)
            .select(1e300, (classifier.centres.rowwise() - point).rowwise().squaredNorm().array())
            .minCoeff(&nearest);
        differing += folded[pixel] == classifier.clusters(nearest, 0) ? 0 : 1;
        ++counts.at(folded[pixel]);
    });
    EXPECT_LE(differing, 1) << "fp32 may settle a near tie the other way";
    EXPECT_THAT(counts, testing::Each(testing::Gt(20)));
}

TEST(Moments, ALargeWindowSuppressesTheSmallOnesThatItCovers) {
    Mask pixels(Grid::aligned({48, 18, 1}, {}, {1, 1, 1}), 0);
    for (const Box& filled :
         {Box{{0, 0, 0}, {13, 18, 1}}, Box{{30, 6, 0}, {34, 12, 1}}, Box{{42, 6, 0}, {45, 12, 1}}}) {
        filled.for_each([&](const Index& i) { pixels[i] = 1; });
    }
    Config config;
    const std::vector<ScoredCuboid> windows = moments::Windows(config).accepted(pixels, 0);
    ASSERT_THAT(windows, SizeIs(2));
    EXPECT_EQ(windows[0].size.x, 18);
    EXPECT_NEAR(windows[0].score, 13.0 / 18, 1e-9);
    EXPECT_EQ(windows[1].centre, (VoxelPoint{32.5, 8.5, 0}));
}

TEST(Yolo, DecodingUndoesEncoding) {
    const yolo2d::Layout layout({4, 6, 8, 15, 18, 21}, {96, 64, 1});
    ASSERT_EQ(layout.count(), 3 * (12 * 8 + 6 * 4));
    Random random{0};
    for (int i = 0; i < 200; ++i) {
        const double side = random.log_uniform(3, 40);
        const Cuboid box{{random.uniform(0, 95), random.uniform(0, 63), 0}, {side, side * random.uniform(0.7, 1.3), 1}};
        std::vector<yolo2d::Target> targets(layout.count());
        layout.encode({{box}, {}}, targets);
        ASSERT_EQ(std::ranges::count(targets, 1, &yolo2d::Target::object), 1);
        const auto own = std::ranges::find(targets, 1, &yolo2d::Target::object);
        const auto logit = [](float place) { return static_cast<float>(to_logit(place)); };
        const Cuboid decoded = layout.decode({{logit(own->place[0]), logit(own->place[1])}, own->size, 9, 9},
                                             static_cast<std::size_t>(own - targets.begin()));
        EXPECT_GT(iou(decoded, box), 0.9999);
    }
}

TEST(Yolo, HasThePapersLayers) {
    for (const auto& [name, convolutions, cells] :
         {std::tuple{"yolo2d", 58, 12 * 8 + 6 * 4}, {"ablations/yolo2d-plain", 76, 12 * 8 + 6 * 4 + 3 * 2}}) {
        Config config = Config::from_file(source_folder() / "configs" / std::format("{}.toml", name));
        config.set("network.width=0.125");
        yolo2d::Darknet network{yolo2d::DarknetSettings(config)};
        // YOLOv3 has 75, and the one from grey to colour comes before them.
        EXPECT_EQ(std::ranges::count_if(network->parameters(), [](const at::Tensor& p) { return p.dim() > 1; }),
                  convolutions);
        EXPECT_THAT(network(at::zeros({2, 1, 1, 64, 96})).sizes(), ElementsAre(2, 3 * cells, 6));
    }
}

TEST(Yolo, LossMatchesItsFormula) {
    const float odds = std::log(3.0F);
    const at::Tensor predictions = nn::to_records<yolo2d::Prediction>(
        {{{odds, 0}, {1, 2}, odds, 0}, {{5, 5}, {5, 5}, odds, 5}, {{5, 5}, {5, 5}, 5, 5}});
    const at::Tensor targets = nn::to_records<yolo2d::Target>({{{1, 0.3F}, {0.5, 0}, 1}, {{}, {}, 0}, {{}, {}, -1}});
    Config config;
    const auto terms = yolo2d::yolo_loss(predictions.unsqueeze(0), targets.unsqueeze(0), yolo2d::LossWeights(config));
    EXPECT_NEAR(terms.at("place").item<double>(), -std::log(0.75 * 0.5), 1e-5);
    EXPECT_NEAR(terms.at("size").item<double>(), 4.25, 1e-5);
    EXPECT_NEAR(terms.at("object").item<double>(), -5 * std::log(0.75) - std::log(0.25), 1e-5);
    EXPECT_NEAR(terms.at("class").item<double>(), -5 * std::log(0.5), 1e-5);
}

}  // namespace nodulekit::test
