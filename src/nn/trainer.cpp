#include "nn/trainer.h"

#include <ranges>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/progress.h"
#include "nodulekit/base/team.h"

namespace nodulekit::nn {
namespace {

/// A GPU leaves the cores free to build batches. On a CPU with few cores, a background thread would only stall the
/// network's threads at their barriers.
int prefetch_depth(const TrainerSettings& settings, const Device& device) {
    if (settings.prefetch >= 0) {
        return settings.prefetch;
    }
    return device.where.is_cuda() ? std::clamp(thread_count() - 1, 1, 32) : thread_count() / 8;
}

/// A GPU fetches page-locked memory by itself, while the CPU goes on.
NamedTensors pinned(NamedTensors batch, const Device& device) {
    if (device.where.is_cuda()) {
        const c10::DeviceGuard own_gpu(device.where);
        std::ranges::for_each(batch, [](auto& entry) { entry.second = entry.second.pin_memory(); });
    }
    return batch;
}

std::shared_ptr<Learner> initial_network(const std::function<std::shared_ptr<Learner>()>& factory, const Device& device,
                                         const TrainingJob& job) {
    torch::manual_seed(job.seed);
    std::shared_ptr<Learner> network = factory();
    if (!job.initial_weights.empty()) {
        with_context("train.start_from", [&] { copy_from_stored(job.initial_weights, state_of(*network)); });
    }
    network->to(device.where);
    return network;
}

}  // namespace

TrainerSettings::TrainerSettings(Config& config)
    : schedule(config),
      optimizer(config),
      prefetch(config.integer("train.prefetch", -1, {-1, 256})),
      checkpoint_seconds(config.number("train.checkpoint_seconds", 60, {0, 1e9})),
      steps_per_metrics_row(config.integer("train.steps_per_metrics_row", 50, {1, 1e9})) {}

Trainer::Trainer(const std::function<std::shared_ptr<Learner>()>& factory, TrainerSettings settings, TrainingJob job)
    : settings_(std::move(settings)),
      job_(std::move(job)),
      device_(job_.compute, settings_.maps),
      network_(initial_network(factory, device_, job_)),
      optimizer_(*network_, settings_.optimizer),
      batches_(prefetch_depth(settings_, device_),
               [this](long step) { return pinned(make_batch(key_of(step)), device_); }),
      average_gradients_(device_.where) {}

void Trainer::run() {
    if (team().leaders(job_.resume && fs::exists(checkpoint_path("last")))) {
        resume();
    } else {
        begin();
        follow_leader(state_of(*network_));
    }
    state_.identity = job_.identity;
    if (state_.now.step > 0 && finished()) {
        log::info("the run is already complete at step {}", state_.now.step);
        return;
    }
    log::info("training on {}{}", device_.description(),
              team().size > 1 ? std::format(", in each of {} processes", team().size) : "");
    // However the run ends, the background threads must end before the subclass that they call.
    const auto discard = [](Prefetcher<NamedTensors>* batches) { batches->discard(); };
    const std::unique_ptr<Prefetcher<NamedTensors>, decltype(discard)> prefetching(&batches_);
    take_steps();
}

void Trainer::take_steps() {
    const Schedule& schedule = settings_.schedule;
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
        const bool worth_keeping = review();
        if (team().leads() && (worth_keeping || clock.seconds() - saved_at_s >= settings_.checkpoint_seconds)) {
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

fs::path Trainer::checkpoint_path(const std::string& name) const {
    return job_.folder / "checkpoints" / (name + ".safetensors");
}

BatchKey Trainer::key_of(long step) const {
    return {job_.seed, static_cast<std::uint64_t>(step), static_cast<std::uint64_t>(team().rank),
            static_cast<std::uint64_t>(team().size)};
}

void Trainer::save_pending() {
    if (pending_) {
        pending_->save(checkpoint_path("last"));
        pending_.reset();
    }
}

void Trainer::resume() {
    Checkpoint checkpoint = Checkpoint::open(checkpoint_path("last"), job_.training.size());
    require_same_run(checkpoint.run.identity, job_.identity);
    with_context(checkpoint_path("last").string(), [&] { copy_from_stored(checkpoint.tensors, optimizer_.state()); });
    restore(checkpoint);
    state_ = std::move(checkpoint.run);
    log::info("resuming at step {}", state_.now.step);
}

NamedTensors Trainer::on_device(NamedTensors batch) const {
    for (auto& entry : batch) {
        entry.second = entry.second.to(device_.where, entry.second.scalar_type(), true);
    }
    return batch;
}

void Trainer::take_step() {
    const Stopwatch waiting;
    const NamedTensors batch = on_device(batches_.take(state_.now.step));
    waited_s_ += waiting.seconds();
    network_->advance(settings_.schedule.share_done(state_.now));
    // Dropout then depends on the step alone, and so repeats after a resume.
    torch::manual_seed(Random{job_.seed, static_cast<std::uint64_t>(state_.now.step)}.bits() + key_of(0).rank);
    const NamedTensors terms = network_->loss(batch);
    std::vector<at::Tensor> listed;
    std::ranges::copy(terms | std::views::values, std::back_inserter(listed));
    const at::Tensor stacked = at::stack(listed);
    stacked.sum().backward();
    if (team().size > 1) {
        average_gradients_(network_->parameters());
    }
    // Read before the optimizer's step, so that a GPU takes that while the next one is being queued.
    const at::Tensor values = stacked.detach().cpu();
    losses_.clear();
    for (const auto& [name, value] : std::views::zip(terms | std::views::keys, values.unbind())) {
        losses_[name] = value.item<double>();
    }
    last_rate_ = learning_rate();
    if (!std::isfinite(values.sum().item<double>()) || !optimizer_.step(last_rate_, state_.now.step)) {
        const bool saved = fs::exists(checkpoint_path("last"));
        throw Error("the loss or its gradient is not finite at step {}; lower train.learning_rate{}",
                    state_.now.step + 1,
                    saved ? std::format(" and --resume from {}, which is kept", checkpoint_path("last").string()) : "");
    }
    ++state_.now.step;
}

void Trainer::record_step() {
    std::vector<MetricsRow>& rows = state_.metrics;
    if (rows.empty() || rows.back().steps >= settings_.steps_per_metrics_row || rows.back().validation_cpm >= 0) {
        rows.emplace_back();
    }
    MetricsRow& row = rows.back();
    row.moment = state_.now;
    row.learning_rate = last_rate_;
    ++row.steps;
    for (const auto& [name, term] : losses_) {
        row.loss_sums[name] += term;
    }
}

}  // namespace nodulekit::nn
