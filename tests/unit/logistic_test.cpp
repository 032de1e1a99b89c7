#include "nodulekit/eval/logistic.h"

#include "nodulekit/base/random.h"
#include "support/support.h"

namespace nodulekit::test {

TEST(Logistic, RecoversTheCurveThatDrewTheTruths) {
    Random random{0};
    std::vector<Judgement> judgements(20000);
    std::ranges::generate(judgements, [&] {
        const double score = random.uniform(-8, 4);
        return Judgement{score, random.chance(Logistic{1.7, -2}(score))};
    });
    const Logistic curve = Logistic::fit(judgements);
    EXPECT_NEAR(curve.slope, 1.7, 0.08);
    EXPECT_NEAR(curve.offset, -2, 0.12);
}

TEST(Logistic, StaysModestWhereFewScoresPartTheTruths) {
    const Logistic curve = Logistic::fit(std::vector<Judgement>{{-3, false}, {-3, false}, {3, true}, {3, true}});
    EXPECT_NEAR(curve(3), 0.75, 1e-6);
}

}  // namespace nodulekit::test
