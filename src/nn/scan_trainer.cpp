#include "nn/scan_trainer.h"

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/team.h"

namespace nodulekit::nn {
namespace {

/// Of a run that is bounded by time, mining takes about this much at most.
constexpr double mining_share = 0.15;

class ScanTrainer : public Trainer {
public:
    ScanTrainer(const NetworkFactory& factory, const ScanTrainerSettings& settings, TrainingJob job)
        : Trainer(factory, settings.loop, std::move(job)),
          factory_(factory),
          own_(settings),
          sampler_(job_.training, std::move(job_.donors), settings.sampler) {}

protected:
    void begin() override {
        Budget budget = device_.budget();
        budget.seconds = allowed_seconds();
        trainable().begin(sampler_, own_.fit_batches ? budget : Budget{std::numeric_limits<double>::infinity(), 1});
    }

    [[nodiscard]] NamedTensors make_batch(const BatchKey& key) const override {
        return trainable().make_batch(sampler_, key, device_.precision);
    }

    bool review() override {
        watch_plateau();
        return search_if_due();
    }

    [[nodiscard]] bool finished() const override {
        return Trainer::finished() || own_.plateau.stalled(state_.validation_losses);
    }

    [[nodiscard]] double learning_rate() const override {
        return Trainer::learning_rate() * own_.plateau.rate_factor(state_.validation_losses);
    }

    [[nodiscard]] Checkpoint snapshot() const override {
        Checkpoint checkpoint = Trainer::snapshot();
        checkpoint.hard_negatives = sampler_.hard_negatives();
        return checkpoint;
    }

    void restore(Checkpoint& checkpoint) override { sampler_.set_hard_negatives(std::move(checkpoint.hard_negatives)); }

private:
    [[nodiscard]] Trainable& trainable() const { return dynamic_cast<Trainable&>(*network_); }

    [[nodiscard]] double allowed_seconds() const {
        return settings_.schedule.max_minutes > 0 ? 60 * settings_.schedule.max_minutes
                                                  : std::numeric_limits<double>::infinity();
    }

    /// Each epoch ends with the loss on the same batches of the validation scans.
    void watch_plateau() {
        const Plateau& plateau = own_.plateau;
        const auto has_nodules = [](const Case* scan) { return scan->labels && !scan->labels->nodules.empty(); };
        if (plateau.epoch_steps == 0 || state_.now.step % plateau.epoch_steps != 0 ||
            std::ranges::none_of(job_.validation, has_nodules)) {
            return;
        }
        const torch::NoGradGuard no_grad;
        const Sampler unseen(job_.validation, {}, own_.sampler);
        network_->eval();
        double& loss = state_.validation_losses.emplace_back();
        for (std::uint64_t i = 0; std::cmp_less(i, plateau.batches); ++i) {
            for (const auto& term :
                 network_->loss(on_device(trainable().make_batch(unseen, {job_.seed, i}, device_.precision)))) {
                loss += term.second.item<double>() / plateau.batches;
            }
        }
        network_->train();
        loss = team().leaders(loss);
        log::info("epoch {}: validation loss {:.4f}{}", state_.validation_losses.size(), loss,
                  plateau.stalled(state_.validation_losses) ? "; it has stalled, so training stops" : "");
    }

    bool search_if_due() {
        const bool mining = settings_.schedule.mining_due(state_.last_mining, state_.now, own_.mining.rounds);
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
            sampler_.set_hard_negatives(mine_hard_negatives(*detector, sampler_, own_.mining, state_.mining_round++,
                                                            mining_share * allowed_seconds() / own_.mining.rounds));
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
        if (best || own_.keep == "last") {
            job_.publish({weights, state_.now.step, result.cpm, result.threshold});
        }
        if (best) {
            state_.best_cpm = result.cpm.value_or(-1);
            snapshot().save(checkpoint_path("best"));
        }
    }

    NetworkFactory factory_;
    ScanTrainerSettings own_;
    Sampler sampler_;
};

}  // namespace

ScanTrainerSettings::ScanTrainerSettings(Config& config)
    : loop(config),
      sampler(config),
      mining(config),
      plateau(config),
      fit_batches(config.flag("train.fit_batches", true)),
      keep(config.choice("train.keep", {"best", "last"})) {}

void train_on_scans(const NetworkFactory& factory, const ScanTrainerSettings& settings, TrainingJob job) {
    ScanTrainer(factory, settings, std::move(job)).run();
}

}  // namespace nodulekit::nn
