// Each term against its definition written out in loops, and its gradient against finite differences, in fp64.

#include "support/tensors.h"
#include "texture/lbfgs.h"
#include "texture/losses.h"

namespace nodulekit::test {
namespace {

class TextureTerm : public testing::Test {
protected:
    void SetUp() override {
        torch::manual_seed(0);
        // More rows than one band holds, and unlike the exemplar in both sides.
        maps = 2 * at::randn({13, 6, 3}, at::kDouble);
        exemplar = 2 * at::randn({7, 9, 3}, at::kDouble);
        sound = at::ones({7, 9}, at::kDouble);
        sound[2][3] = 0;
    }

    void check(const std::function<at::Tensor(const at::Tensor&)>& term, const at::Tensor& expected) const {
        const at::Tensor x = exact_copy(maps);
        const at::Tensor value = term(x);
        EXPECT_NEAR(value.item<double>(), expected.item<double>(), 1e-9);
        value.backward();
        const at::Tensor differences = at::empty_like(maps);
        for (std::int64_t i = 0; i < maps.numel(); ++i) {
            const at::Tensor step = at::zeros_like(maps);
            step.view(-1)[i] = 1e-6;
            differences.view(-1)[i] = (term(maps + step) - term(maps - step)) / 2e-6;
        }
        EXPECT_LT(relative_error(x.grad(), differences), 1e-6);
    }

    /// The mean of `of(y, x)` over the cells of `cells`, less a `rim` at the end of each axis.
    static at::Tensor mean_over(const at::Tensor& cells, int rim, const std::function<at::Tensor(int, int)>& of) {
        std::vector<at::Tensor> values;
        Box{{}, {static_cast<int>(cells.size(1)) - rim, static_cast<int>(cells.size(0)) - rim, 1}}.for_each(
            [&](const Index& i) { values.push_back(of(i.y, i.x)); });
        return at::stack(values).mean(0);
    }

    static at::Tensor patch(const at::Tensor& cells, int y, int x) { return cells.narrow(0, y, 3).narrow(1, x, 3); }

    at::Tensor maps;
    at::Tensor exemplar;
    at::Tensor sound;
};

TEST_F(TextureTerm, Gram) {
    const at::Tensor own = mean_over(maps, 0, [&](int y, int x) { return maps[y][x].outer(maps[y][x]); });
    const at::Tensor target =
        mean_over(sound, 0, [&](int y, int x) { return sound[y][x] * exemplar[y][x].outer(exemplar[y][x]); });
    check(texture::GramLoss(exemplar, sound), (own - target / sound.mean()).square().mean());
}

TEST_F(TextureTerm, DeepCorrelation) {
    const auto at_shift = [](const at::Tensor& cells, const at::Tensor& counted, const Index& shift) {
        const at::Tensor pairs = at::constant_pad_nd(counted, {3, 3, 3, 3})
                                     .narrow(0, 3 + shift.y, cells.size(0))
                                     .narrow(1, 3 + shift.x, cells.size(1)) *
                                 counted;
        return (cells * cells.roll({-shift.y, -shift.x}, {0, 1}) * pairs.unsqueeze(2)).flatten(0, 1).sum(0) /
               pairs.sum();
    };
    std::vector<at::Tensor> errors;
    Box{{-3, -3, 0}, {4, 4, 1}}.for_each([&](const Index& shift) {
        errors.push_back(at_shift(maps, at::ones({13, 6}, at::kDouble), shift) - at_shift(exemplar, sound, shift));
    });
    check(texture::CorrelationLoss(exemplar, sound), at::stack(errors).square().mean());
}

TEST_F(TextureTerm, Diversity) {
    const at::Tensor expected = mean_over(at::empty({7, 6}), 0, [&](int y, int x) {
        return sound[y][x] * (maps[y][x] - exemplar[y][x]).square().mean();
    });
    check([&](const at::Tensor& x) { return texture::diversity_loss(x, exemplar, sound); }, expected);
}

TEST_F(TextureTerm, Smoothness) {
    const at::Tensor expected = mean_over(maps, 2, [&](int y, int x) {
        const at::Tensor cells = patch(maps, y, x).flatten(0, 1);
        const at::Tensor variance = (cells - cells.mean(0)).square().mean(0) + 1;
        return (variance * ((cells.slice(0, 1, {}, 2) - cells[4]).square() / (-2 * variance)).exp().mean(0).log())
            .mean();
    });
    check(texture::smoothness, expected);
}

TEST_F(TextureTerm, Patches) {
    const at::Tensor expected = mean_over(maps, 2, [&](int y, int x) {
        const at::Tensor own = patch(maps, y, x);
        double best = -1e9;
        at::Tensor error;
        Box{{}, {7, 5, 1}}.for_each([&](const Index& i) {
            const at::Tensor other = patch(exemplar, i.y, i.x);
            const auto likeness = ((own * other).sum() / other.norm()).item<double>();
            if (likeness > best && patch(sound, i.y, i.x).all().item<bool>()) {
                best = likeness;
                error = (own - other).square().mean();
            }
        });
        return error;
    });
    check(texture::PatchLoss(exemplar, sound), expected);
}

TEST(BoundedLbfgs, FindsAnIllConditionedMinimumOnItsBounds) {
    const at::Tensor centre = at::linspace(-0.5, 1.5, 20);
    const at::Tensor steepness = at::logspace(0, 3, 20);
    const at::Tensor lower = at::zeros({20});
    const at::Tensor upper = at::ones({20});
    lower[10] = upper[10] = 0.25;
    texture::BoundedLbfgs optimizer(
        [&](const at::Tensor& x) { return (steepness * (x.to(at::kDouble) - centre).square()).sum(); },
        at::full({20}, 0.5), lower, upper);
    for (int step = 0; step < 60 && optimizer.step(); ++step) {
    }
    EXPECT_LT(relative_error(optimizer.position(), centre.clamp(lower, upper)), 1e-3);
}

}  // namespace
}  // namespace nodulekit::test
