#include "nodulekit/training/plateau.h"

#include <cmath>

namespace nodulekit {
namespace {

/// For each epoch, how many have passed since the last progress.
std::vector<int> idle_epochs(const std::vector<double>& losses, double min_change) {
    std::vector<int> idle;
    double best = 0;
    for (const double loss : losses) {
        const bool progress = idle.empty() || loss < best - min_change * std::abs(best);
        best = progress ? loss : best;
        idle.push_back(progress ? 0 : idle.back() + 1);
    }
    return idle;
}

}  // namespace

Plateau::Plateau(Config& config)
    : epoch_steps(config.integer("plateau.epoch_steps", 0, {0, 1e9})),

      patience(config.integer("plateau.patience", 5, {1, 1e9})),
      min_change(config.number("plateau.min_change", 0.01, {0, 1})),
      stop_epochs(config.integer("plateau.stop_epochs", 15, {1, 1e9})),
      batches(config.integer("plateau.batches", 16, {1, 1e6})) {}

double Plateau::rate_factor(const std::vector<double>& losses) const {
    int drops = 0;
    for (const int idle : idle_epochs(losses, min_change)) {
        drops += idle > 0 && idle % patience == 0 ? 1 : 0;
    }
    return std::pow(0.1, drops);
}

bool Plateau::stalled(const std::vector<double>& losses) const {
    return !losses.empty() && idle_epochs(losses, min_change).back() >= stop_epochs;
}

}  // namespace nodulekit
