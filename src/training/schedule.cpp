#include "nodulekit/training/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "nodulekit/base/error.h"

namespace nodulekit {

Schedule::Schedule(Config& config)
    : max_steps(config.integer("train.max_steps", 10000, {0, 2e9})),
      max_minutes(config.number("train.max_minutes", 0, {0, 1e7})),
      peak_learning_rate(config.number("train.learning_rate", 1e-3, {0, 1e38})),
      decay(config.choice("train.decay", {"cosine", "steps", "root", "none"})),
      decay_percents(config.integers("train.decay_percents", {50, 80}, {1, 99})),
      warmup_share(config.number("train.warmup_share", 0.02, {0, 0.5})),
      validations(config.integer("train.validations", 10, {1, 1e6})),
      min_steps_between_searches(config.integer("train.min_steps_between_searches", 150, {1, 1e9})) {
    if (max_steps == 0 && max_minutes == 0) {
        throw UsageError("train.max_steps and train.max_minutes are both 0, so the run would never end");
    }
}

double Schedule::share_done(const Moment& now) const {
    const double by_steps = max_steps > 0 ? static_cast<double>(now.step) / max_steps : 0;
    const double by_time = max_minutes > 0 ? now.seconds / 60 / max_minutes : 0;
    return std::min(1.0, std::max(by_steps, by_time));
}

double Schedule::learning_rate(const Moment& now) const {
    const double done = share_done(now);
    double factor = std::min(1.0, 0.05 + (warmup_share > 0 ? done / warmup_share : 1));
    if (decay == "cosine") {
        factor *= (1 + std::cos(std::numbers::pi * done)) / 2;
    } else if (decay == "root") {
        factor *= std::sqrt(1 - done);
    } else if (decay == "steps") {
        factor *=
            std::pow(0.1, std::ranges::count_if(decay_percents, [=](int percent) { return done >= percent / 100.0; }));
    }
    return peak_learning_rate * factor;
}

bool Schedule::validation_due(const Moment& last, const Moment& now) const {
    const auto round = [&](const Moment& moment) { return std::floor(share_done(moment) * validations); };
    return share_done(now) >= 1 || (round(now) > round(last) && now.step - last.step >= min_steps_between_searches);
}

bool Schedule::mining_due(const Moment& last, const Moment& now, int rounds) const {
    // Rounds are closer together early on, when the network's mistakes change fastest.
    const auto round = [&](const Moment& moment) { return std::floor(std::sqrt(share_done(moment)) * (rounds + 1)); };
    return share_done(now) < 1 && round(now) > round(last) && now.step - last.step >= min_steps_between_searches;
}

}  // namespace nodulekit
