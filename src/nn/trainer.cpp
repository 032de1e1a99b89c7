#include "nn/trainer.h"

#include "nn/teamwork.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/base/team.h"
#include "nodulekit/training/checkpoint.h"
#include "nodulekit/training/prefetcher.h"

namespace nodulekit::nn {
namespace {

/// Of a run that is bounded by time, mining takes about this much at most.
constexpr double mining_share = 0.15;

/// A GPU leaves the cores free to build batches. On a CPU with few cores, a background thread would only stall the
/// network's threads at their barriers.
int prefetch_depth(const TrainerSettings& settings, const Device& device) {
    if (settings.prefetch >= 0) {
        return settings.prefetch;
    }
    return device.where.is_cuda() ? std::clamp(thread_count() - 1, 1, 32) : thread_count() / 8;
}

std::shared_ptr<Trainable> initial_network(const NetworkFactory& factory, const Device& device,
                                           const TrainingJob& job) {
    torch::manual_seed(job.seed);
    std::shared_ptr<Trainable> network = factory();
    if (!job.initial_weights.empty()) {
        with_context("train.start_from", [&] { copy_from_stored(job.initial_weights, state_of(*network)); });
    }
    network->to(device.where);
    return network;
}

class Trainer {
public:
    Trainer(NetworkFactory factory, TrainerSettings settings, TrainingJob job)
        : factory_(std::move(factory)),
          settings_(std::move(settings)),
          job_(std::move(job)),
          device_(job_.compute),
          network_(initial_network(factory_, device_, job_)),
          optimizer_(*network_, settings_.optimizer),
          average_gradients_(device_.where),
          sampler_(job_.training, std::move(job_.donors), settings_.sampler),
          batches_(prefetch_depth(settings_, device_),
                   [this](long step) { return network_->make_batch(sampler_, key_of(step), device_.precision); }) {}

    void run() {
        if (team().leaders(job_.resume && fs::exists(checkpoint_path("last")))) {
            resume();
        } else {
            network_->begin(sampler_, budget());
            follow_leader(state_of(*network_));
        }
        state_.identity = job_.identity;
        const Schedule& schedule = settings_.schedule;
        if (state_.now.step > 0 && finished()) {
            log::info("the run is already complete at step {}", state_.now.step);
            return;
        }
        log::info("training on {}{}", device_.description(),
                  team().size > 1 ? std::format(", in each of {} processes", team().size) : "");
        ProgressBar bar("training", schedule.share_done(state_.now));
        const Stopwatch clock;
        const double earlier_s = state_.now.seconds;
        double saved_at_s = 0;
        while (!finished()) {
            take_step();
            save_pending();
            // All follow one clock, so that they agree on the learning rate and on when to stop.
            state_.now.seconds = team().leaders(earlier_s + clock.seconds());
            record_step();
            watch_plateau();
            const bool searched = search_if_due();
            if (team().leads() && (searched || clock.seconds() - saved_at_s >= settings_.checkpoint_seconds)) {
                write_metrics(state_.metrics, job_.folder);
                pending_ = snapshot();
                saved_at_s = clock.seconds();
            }
            bar.update(schedule.share_done(state_.now),
                       std::format("step {}, loss {:.3f}", state_.now.step, state_.metrics.back().mean_loss()));
        }
        save_pending();
        log::info("waiting for batches took {:.1f}% of the time", 100 * waited_s_ / clock.seconds());
    }

private:
    [[nodiscard]] fs::path checkpoint_path(const std::string& name) const {
        return job_.folder / "checkpoints" / (name + ".safetensors");
    }

    [[nodiscard]] BatchKey key_of(long step) const {
        return {job_.seed, static_cast<std::uint64_t>(step), static_cast<std::uint64_t>(team().rank),
                static_cast<std::uint64_t>(team().size)};
    }

    [[nodiscard]] double allowed_seconds() const {
        return settings_.schedule.max_minutes > 0 ? 60 * settings_.schedule.max_minutes
                                                  : std::numeric_limits<double>::infinity();
    }

    [[nodiscard]] Budget budget() const {
        Budget budget = device_.budget();
        budget.seconds = allowed_seconds();
        return settings_.fit_batches ? budget : Budget{std::numeric_limits<double>::infinity(), 1};
    }

    [[nodiscard]] bool finished() const {
        return settings_.schedule.share_done(state_.now) >= 1 || settings_.plateau.stalled(state_.validation_losses);
    }

    [[nodiscard]] Checkpoint snapshot() const {
        return {state_, sampler_.hard_negatives(), to_stored(optimizer_.state())};
    }

    void save_pending() {
        if (pending_) {
            pending_->save(checkpoint_path("last"));
            pending_.reset();
        }
    }

    void resume() {
        Checkpoint checkpoint = Checkpoint::open(checkpoint_path("last"), job_.training.size());
        require_same_run(checkpoint.run.identity, job_.identity);
        with_context(checkpoint_path("last").string(),
                     [&] { copy_from_stored(checkpoint.tensors, optimizer_.state()); });
        state_ = std::move(checkpoint.run);
        sampler_.set_hard_negatives(std::move(checkpoint.hard_negatives));
        log::info("resuming at step {}", state_.now.step);
    }

    [[nodiscard]] NamedTensors on_device(NamedTensors batch) const {
        for (auto& entry : batch) {
            entry.second = entry.second.to(device_.where);
        }
        return batch;
    }

    /// Each epoch ends with the loss on the same batches of the validation scans.
    void watch_plateau() {
        const Plateau& plateau = settings_.plateau;
        const auto has_nodules = [](const Case* scan) { return scan->labels && !scan->labels->nodules.empty(); };
        if (plateau.epoch_steps == 0 || state_.now.step % plateau.epoch_steps != 0 ||
            std::ranges::none_of(job_.validation, has_nodules)) {
            return;
        }
        const torch::NoGradGuard no_grad;
        const Sampler unseen(job_.validation, {}, settings_.sampler);
        network_->eval();
        double& loss = state_.validation_losses.emplace_back();
        for (std::uint64_t i = 0; std::cmp_less(i, plateau.batches); ++i) {
            for (const auto& term :
                 network_->loss(on_device(network_->make_batch(unseen, {job_.seed, i}, device_.precision)))) {
                loss += term.second.item<double>() / plateau.batches;
            }
        }
        network_->train();
        loss = team().leaders(loss);
        log::info("epoch {}: validation loss {:.4f}{}", state_.validation_losses.size(), loss,
                  plateau.stalled(state_.validation_losses) ? "; it has stalled, so training stops" : "");
    }

    void take_step() {
        const Stopwatch waiting;
        const NamedTensors batch = on_device(batches_.take(state_.now.step));
        waited_s_ += waiting.seconds();
        network_->advance(settings_.schedule.share_done(state_.now));
        // Dropout then depends on the step alone, and so repeats after a resume.
        torch::manual_seed(Random{job_.seed, static_cast<std::uint64_t>(state_.now.step)}.bits() + key_of(0).rank);
        losses_ = network_->loss(batch);
        at::Tensor total;
        for (auto& [name, term] : losses_) {
            total = total.defined() ? total + term : term;
            term = term.detach();
        }
        total.backward();
        average_gradients_(network_->parameters());
        learning_rate_ =
            settings_.schedule.learning_rate(state_.now) * settings_.plateau.rate_factor(state_.validation_losses);
        if (!std::isfinite(total.item<double>()) || !optimizer_.step(learning_rate_, state_.now.step)) {
            const bool saved = fs::exists(checkpoint_path("last"));
            throw Error(
                "the loss or its gradient is not finite at step {}; lower train.learning_rate{}", state_.now.step + 1,
                saved ? std::format(" and --resume from {}, which is kept", checkpoint_path("last").string()) : "");
        }
        ++state_.now.step;
    }

    void record_step() {
        std::vector<MetricsRow>& rows = state_.metrics;
        if (rows.empty() || rows.back().steps >= settings_.steps_per_metrics_row || rows.back().validation_cpm >= 0) {
            rows.emplace_back();
        }
        MetricsRow& row = rows.back();
        row.moment = state_.now;
        row.learning_rate = learning_rate_;
        ++row.steps;
        for (const auto& [name, term] : losses_) {
            row.loss_sums[name] += term.item<double>();
        }
    }

    bool search_if_due() {
        const bool mining = settings_.schedule.mining_due(state_.last_mining, state_.now);
        const bool validation = finished() || settings_.schedule.validation_due(state_.last_validation, state_.now);
        if (validation) {
            state_.last_validation = state_.now;
        }
        if (!mining && !(validation && team().leads())) {
            return false;
        }
        const StoredTensors weights = to_stored(optimizer_.average());
        const std::unique_ptr<Detector> detector =
            with_context(std::format("the weights diverged by step {}; lower train.learning_rate", state_.now.step),
                         [&] { return make_detector(factory_, weights, device_); });
        if (mining) {
            batches_.discard();
            sampler_.set_hard_negatives(
                mine_hard_negatives(*detector, sampler_, settings_.mining, state_.mining_round++,
                                    mining_share * allowed_seconds() / settings_.schedule.mining_rounds));
            state_.last_mining = state_.now;
            log::debug("step {}: {} hard negatives", state_.now.step, sampler_.hard_negatives().size());
        }
        if (validation && team().leads()) {
            publish(detector ? validate(*detector, job_.validation) : Validation{}, weights);
        }
        return true;
    }

    void publish(const Validation& result, const StoredTensors& weights) {
        state_.metrics.back().validation_cpm = result.cpm.value_or(-1);
        log::info("step {}, {:.1f} min: loss {:.3f}{}", state_.now.step, state_.now.seconds / 60,
                  state_.metrics.back().mean_loss(),
                  result.cpm ? std::format(", validation CPM {:.3f}", *result.cpm) : "");
        // A tie, or no validation at all, goes to the longer-trained weights.
        const bool best = result.cpm.value_or(-1) >= state_.best_cpm;
        if (best || settings_.keep == "last") {
            job_.publish({weights, state_.now.step, result.cpm, result.threshold});
        }
        if (best) {
            state_.best_cpm = result.cpm.value_or(-1);
            snapshot().save(checkpoint_path("best"));
        }
    }

    NetworkFactory factory_;
    TrainerSettings settings_;
    TrainingJob job_;
    Device device_;
    std::shared_ptr<Trainable> network_;
    Optimizer optimizer_;
    GradientAverager average_gradients_;
    Sampler sampler_;
    RunState state_;
    /// A checkpoint replaces the last good one only once the next step has shown that its weights give a finite loss.
    std::optional<Checkpoint> pending_;
    NamedTensors losses_;
    double learning_rate_ = 0;
    double waited_s_ = 0;
    /// Last, so that its threads end before what they read is destroyed.
    Prefetcher<NamedTensors> batches_;
};

}  // namespace

TrainerSettings::TrainerSettings(Config& config)
    : schedule(config),
      optimizer(config),
      sampler(config),
      mining(config),
      plateau(config),
      fit_batches(config.flag("train.fit_batches", true)),
      keep(config.choice("train.keep", {"best", "last"})),
      prefetch(config.integer("train.prefetch", -1, {-1, 256})),
      checkpoint_seconds(config.number("train.checkpoint_seconds", 60, {0, 1e9})),
      steps_per_metrics_row(config.integer("train.steps_per_metrics_row", 50, {1, 1e9})) {}

void train_network(const NetworkFactory& factory, const TrainerSettings& settings, TrainingJob job) {
    Trainer(factory, settings, std::move(job)).run();
}

}  // namespace nodulekit::nn
