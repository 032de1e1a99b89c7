#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "nodulekit/eval/roc.h"

namespace nodulekit {

inline double to_logit(double probability) { return std::log(probability / (1 - probability)); }
inline double to_probability(double logit) { return 1 / (1 + std::exp(-std::clamp(logit, -30.0, 30.0))); }

/// For a probability from a table, which may have been rounded to 0 or 1.
inline double finite_logit(double probability) { return to_logit(std::clamp(probability, 1e-9, 1 - 1e-9)); }

/// A probability from one score.
struct Logistic {
    /// The likeliest curve. The truths are softened as Platt (1999) does, so that scores which part them perfectly do
    /// not make a step of it.
    static Logistic fit(std::span<const Judgement> judgements);

    double operator()(double score) const { return to_probability(slope * score + offset); }

    double slope = 1;
    double offset = 0;
};

}  // namespace nodulekit
