#pragma once

#include "nn/device.h"
#include "nn/learner.h"
#include "nn/optimizer.h"
#include "nn/teamwork.h"
#include "nodulekit/detect/method.h"
#include "nodulekit/training/checkpoint.h"
#include "nodulekit/training/prefetcher.h"

namespace nodulekit::nn {

struct TrainerSettings {
    explicit TrainerSettings(Config& config);

    Schedule schedule;
    OptimizerSettings optimizer;
    /// Batches built ahead; -1 chooses.
    int prefetch;
    double checkpoint_seconds;
    int steps_per_metrics_row;
    Maps maps = Maps::volumes;
};

/// The one training loop: steps, the schedule, metrics, checkpoints and resuming. A subclass supplies the batches, and
/// decides which weights become the model.
class Trainer {
public:
    Trainer(const std::function<std::shared_ptr<Learner>()>& factory, TrainerSettings settings, TrainingJob job);
    Trainer(const Trainer&) = delete;
    Trainer& operator=(const Trainer&) = delete;
    virtual ~Trainer() = default;

    void run();

protected:
    /// Before a new run's first step.
    virtual void begin() {}
    /// On the CPU, possibly on a background thread.
    [[nodiscard]] virtual NamedTensors make_batch(const BatchKey& key) const = 0;
    /// After each step. Returns whether it did something that a checkpoint should keep.
    virtual bool review() = 0;
    [[nodiscard]] virtual bool finished() const { return settings_.schedule.share_done(state_.now) >= 1; }
    [[nodiscard]] virtual double learning_rate() const { return settings_.schedule.learning_rate(state_.now); }
    [[nodiscard]] virtual Checkpoint snapshot() const { return {state_, {}, to_stored(optimizer_.state())}; }
    /// Takes what its `snapshot` added.
    virtual void restore(Checkpoint& /*checkpoint*/) {}

    [[nodiscard]] fs::path checkpoint_path(const std::string& name) const;
    [[nodiscard]] NamedTensors on_device(NamedTensors batch) const;

    TrainerSettings settings_;
    TrainingJob job_;
    Device device_;
    std::shared_ptr<Learner> network_;
    Optimizer optimizer_;
    RunState state_;
    Prefetcher<NamedTensors> batches_;

private:
    [[nodiscard]] BatchKey key_of(long step) const;
    void resume();
    void take_steps();
    void take_step();
    void record_step();
    void save_pending();

    GradientAverager average_gradients_;
    /// A checkpoint replaces the last good one only once the next step has shown that its weights give a finite loss.
    std::optional<Checkpoint> pending_;
    std::map<std::string, double> losses_;
    double last_rate_ = 0;
    double waited_s_ = 0;
};

}  // namespace nodulekit::nn
