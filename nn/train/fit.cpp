#include "nn/train/fit.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/error.h"
#include "dist/collectives.h"
#include "dist/signals.h"
#include "nn/train/checkpoint/saver.h"
#include "nn/train/examples.h"

namespace unet {
namespace {

using dist::Clock;
using dist::seconds_since;

/// Gradients that overflow fp16 even when scaled down are not a matter of scale.
constexpr double kMinLossScale = 1.0 / 1024;
constexpr double kCheckpointSeconds = 600;
/// Until a save has been timed, the disk is taken to be this slow.
constexpr double kDiskBytesPerSecond = 100e6;
/// After a longer epoch, training waits for the save before, and does not put this one off.
constexpr double kMaxLagSeconds = 60;
constexpr int64_t kProfiledSteps = 10;

bool phase_is_over(const RunConfig& config, const RunState& state) {
  return state.phase_epochs >= config.phases[state.phase].epochs ||
         config.monitor.exhausted(state.monitor);
}

class Fit {
 public:
  Fit(Trainer& trainer, dist::ProcessGroup& group, RunRecord& record, const FitOptions& options,
      Observer& observer)
      : trainer_(trainer),
        group_(group),
        config_(trainer.config()),
        record_(record),
        state_(record.state),
        options_(options),
        observer_(observer),
        on_cpu_(trainer.context().device().backend() == Backend::kCpu),
        assumed_save_seconds_(
            static_cast<double>(trainer.learner().store().weights().view().bytes()) * 5 /
            kDiskBytesPerSecond),
        examples_(trainer) {}

  std::optional<Interruption> run() {
    begin_saving();
    while (!is_finished(config_, state_)) {
      if (phase_is_over(config_, state_)) begin_next_phase();
      if (!train_epoch() || !end_epoch()) {
        with_saver([&] { saver_->save_checkpoint(state_); });
        break;
      }
      if (!is_finished(config_, state_) && agree_to_stop()) break;
    }
    finish_saving();
    finish_profile();
    return interruption_;
  }

 private:
  void train_step(const kernels::StepSettings& settings) {
    const auto step = [&] { trainer_.train_step(settings, flags()); };
    if (!options_.profile || profiled_ > kProfiledSteps) return step();
    // The first step pays for page faults and for choosing engines, so it counts only if it is
    // alone.
    if (profiled_++ < 2) profiler_ = std::make_unique<Profiler>(trainer_.context().device());
    profiler_->record("step", step);
    if (profiled_ > kProfiledSteps) finish_profile();
  }

  void finish_profile() {
    if (const auto profiler = std::exchange(profiler_, {})) observer_.on_profile(profiler->spans());
  }

  void begin_next_phase() {
    ++state_.phase;
    state_.phase_epochs = 0;
    state_.monitor.begin_phase();
    trainer_.stepper().begin_phase(config_.phases[state_.phase].frozen);
  }

  /// False if the ranks have agreed to stop.
  bool train_epoch() {
    const Phase& phase = config_.phases[state_.phase];
    const std::vector<data::BatchIndices> batches = config_.sampler.batches(state_.epochs_done());
    const int64_t steps = std::ssize(batches);
    trainer_.start_training(batches, state_.epochs_done(), state_.epoch.steps);
    pass_start_ = Clock::now();
    show_progress();

    lap_ = Clock::now();
    for (int64_t step = state_.epoch.steps; step < steps;) {
      train_step(phase.at(state_.phase_epochs * steps + step, phase.epochs * steps));
      ++step;
      // The CPU has finished the step already, and a stop should not cost it two more.
      read_statuses(batches, on_cpu_ ? 0 : Stepper::kStatusDelay);
      if (saver_) saver_->is_writing();  // It throws if a write has failed.
      const int64_t every = options_.checkpoint_steps;
      const bool due = every > 0 && (state_.epochs_done() * steps + step) % every == 0;
      if (step < steps && !due && agreed_.stop == 0 && agreed_.save == 0) continue;

      read_statuses(batches, 0);
      if (agreed_.stop > 0 && agree_to_stop()) return false;
      if (step < steps) {
        with_saver([&] {
          if (!saver_->is_writing()) saver_->save_checkpoint(state_);
        });
      }
      agreed_ = {};
      lap_ = Clock::now();
    }
    return true;
  }

  void read_statuses(const std::vector<data::BatchIndices>& batches, int64_t newer) {
    RunState::Epoch& epoch = state_.epoch;
    while (const auto status = trainer_.stepper().take_status(newer)) {
      const auto images = static_cast<double>(batches[epoch.steps++].size());
      check(*status);
      agreed_ = {agreed_.stop + status->flags.stop, agreed_.save + status->flags.save};
      const double seconds = seconds_since(std::exchange(lap_, Clock::now()));
      step_seconds_ = std::max(seconds, 0.9 * step_seconds_);
      epoch.loss_sum += status->loss * images;
      epoch.images += images;
      epoch.seconds += seconds;
      show_progress();
    }
  }

  void show_progress() const {
    const RunState::Epoch& epoch = state_.epoch;
    observer_.on_progress(
        {.epoch = state_.epochs_done() + 1,
         .step = epoch.steps,
         .steps = config_.sampler.steps(),
         .loss = epoch.loss_sum / std::max(epoch.images, 1.0),
         .images = epoch.images,
         .seconds = epoch.seconds,
         .waiting_share = trainer_.waited_seconds() / seconds_since(pass_start_)});
  }

  /// Validates and saves. False if the ranks have agreed to stop first.
  bool end_epoch() {
    const Clock::time_point start = Clock::now();
    EpochResult result{.epoch = state_.epochs_done() + 1,
                       .train_loss = state_.epoch.loss_sum / state_.epoch.images,
                       .images_per_second = state_.epoch.images / state_.epoch.seconds};
    std::optional<Validation> validation;
    if (config_.valid_samples > 0) {
      const std::vector<data::BatchIndices> batches = config_.valid_batches();
      validation = trainer_.validate(batches, [&](int64_t batch) {
        observer_.on_activity("validating", batch, std::ssize(batches));
        // Asking drains a GPU's queue, so there it is done seldom.
        return (on_cpu_ || batch % 16 == 15) && agree_to_stop();
      });
      if (!validation) return false;
      if (!std::isfinite(validation->loss))
        diverged("the validation loss is NaN or infinite after");
      result.valid_loss = validation->loss;
      result.metrics = agree_on_scores(validation->metric_state);
      std::ranges::copy(validation->parts, std::back_inserter(result.metrics));
    }
    result.seconds = state_.epoch.seconds + seconds_since(start);

    state_.epoch = {};
    ++state_.phase_epochs;
    state_.history.push_back(result);
    config_.monitor.observe(result, state_.monitor);
    group_.pause_watchdog(true);
    FinishedEpoch finished{result};
    const bool last = is_finished(config_, state_);
    if (last && validation)
      config_.data->warn_of_unpredicted(config_, validation->metric_state.confusion,
                                        std::bind_front(&Observer::on_warning, &observer_));
    if (validation && (group_.is_root() || config_.options.parallel == Parallel::kSpatial))
      finished.report = examples_.report(std::move(*validation), result.epoch, last);
    give_warnings(result);
    with_saver(
        [&] { saver_->save_epoch(state_, std::move(finished), result.seconds < kMaxLagSeconds); });
    if (config_.monitor.exhausted(state_.monitor) &&
        state_.phase_epochs < config_.phases[state_.phase].epochs) {
      finish_saving();
      observer_.on_note(fmt::format("stopping {}early: {} has not improved for {} epochs",
                                    is_finished(config_, state_) ? "" : "the frozen phase ",
                                    config_.monitor.column(), state_.monitor.stale_epochs));
    }
    return true;
  }

  /// A program's own metric may take its time, and may be there only on rank 0.
  std::vector<double> agree_on_scores(const MetricState& metric_state) {
    group_.pause_watchdog(true);
    std::vector<double> scores(config_.metrics.size());
    for (size_t i = 0; i < scores.size() && group_.is_root(); ++i)
      scores[i] = config_.metrics[i].score(metric_state);
    return dist::broadcast(group_, scores);
  }

  void give_warnings(const EpochResult& result) {
    std::vector<std::string> mine = config_.data->take_warnings();
    if (std::isnan(config_.monitor.value_in(result))) {
      mine.push_back(fmt::format(
          "the validation set has nothing to score {} on, so such epochs cannot be the best; see "
          "--monitor",
          config_.monitor.column()));
    }
    trainer_.context().stream().synchronize();
    for (const std::vector<std::string>& ranks : dist::all_gather(group_, mine)) {
      for (const std::string& text : ranks) {
        if (warned_.insert(text).second) observer_.on_warning(text);
      }
    }
  }

  /// Soon enough for the steps in flight, the save under way, and one more.
  bool out_of_time() {
    if (!options_.deadline) return false;
    const double steps = on_cpu_ ? 2 : 2 + Stepper::kStatusDelay;
    double saving = 0;
    if (saver_) {
      const double timed = saver_->seconds_per_save();
      saving = (saver_->is_writing() ? 2.5 : 1.5) * (timed > 0 ? timed : assumed_save_seconds_);
    }
    return dist::after(steps * step_seconds_ + saving) > *options_.deadline;
  }

  kernels::ControlFlags flags() {
    wants_stop_ = wants_stop_ || dist::stop_signal() != 0 || out_of_time();
    const bool overdue =
        options_.checkpoint_steps == 0 && seconds_since(last_save_) > kCheckpointSeconds;
    return {wants_stop_ ? 1.0 : 0.0, overdue && group_.is_root() ? 1.0 : 0.0};
  }

  /// A collective on the host, which also tells every rank the signal.
  bool agree_to_stop() {
    trainer_.context().stream().synchronize();
    const auto mine = flags().stop > 0 ? std::optional(dist::stop_signal()) : std::nullopt;
    for (const std::optional<int>& signal : dist::all_gather(group_, mine)) {
      if (signal && (!interruption_ || interruption_->signal == 0)) interruption_ = {*signal};
    }
    return interruption_.has_value();
  }

  /// Runs `work` on the rank that writes, while the others wait for as long as it takes.
  void with_saver(const std::function<void()>& work) {
    trainer_.context().stream().synchronize();
    trainer_.context().device().allocator().verify();
    group_.pause_watchdog(true);
    if (options_.folder != nullptr) work();
    group_.barrier();
    group_.pause_watchdog(false);
    last_save_ = Clock::now();
  }

  void begin_saving() {
    with_saver([&] {
      const bool done = is_finished(config_, state_);
      const Saver& saver = saver_.emplace(*options_.folder, trainer_.stepper(), config_.model,
                                          record_, done ? 0 : options_.weight_snapshots, observer_);
      if (!done) saver.require_room(state_, config_.epochs() > 1 || options_.checkpoint_steps > 0);
      // A run with no epochs is saved as it starts.
      if (config_.phases.empty() && !exists(options_.folder->checkpoint()))
        saver_->save_checkpoint(state_);
      saver.catch_up(state_, !config_.phases.empty());
    });
  }

  void finish_saving() {
    with_saver([&] {
      if (saver_->lags()) saver_->save_checkpoint(state_);
      saver_->finish();
    });
  }

  /// In fp16, overflowing gradients are routine: the device has skipped the step and halved the
  /// scale.
  void check(const kernels::StepStatus& status) {
    if (!std::isfinite(status.loss)) diverged("the loss became NaN or infinite at");
    if (!status.usable() && status.loss_scale < kMinLossScale)
      diverged("the gradients became NaN or infinite at");
  }

  /// Every rank comes here at the same step.
  [[noreturn]] void diverged(std::string_view what) {
    with_saver([&] { saver_->finish(); });
    const int64_t done = state_.epochs_done();
    throw Error("{} step {} of epoch {}; try a lower --lr{} or a larger --batch-size. {}", what,
                state_.epoch.steps, done + 1,
                config_.model.precision == Precision::kFp16 ? ", --precision bf16 or fp32," : "",
                done == 0 ? "No model was saved"
                          : fmt::format("The model is still that of epoch {}", done));
  }

  Trainer& trainer_;
  dist::ProcessGroup& group_;
  const RunConfig& config_;
  const RunRecord& record_;
  RunState& state_;
  const FitOptions& options_;
  Observer& observer_;
  bool on_cpu_;

  kernels::ControlFlags agreed_;
  bool wants_stop_ = false;
  std::optional<Interruption> interruption_;
  Clock::time_point pass_start_;
  Clock::time_point lap_;
  Clock::time_point last_save_;
  double step_seconds_ = 0;
  double assumed_save_seconds_;
  ExampleMaker examples_;
  std::optional<Saver> saver_;
  std::set<std::string> warned_;
  int64_t profiled_ = 0;
  std::unique_ptr<Profiler> profiler_;
};

}  // namespace

bool is_finished(const RunConfig& config, const RunState& state) {
  return config.phases.empty() ||
         (state.phase + 1 == std::ssize(config.phases) && phase_is_over(config, state));
}

std::optional<Interruption> fit(Trainer& trainer, dist::ProcessGroup& group, RunRecord& record,
                                const FitOptions& options, Observer& observer) {
  return Fit(trainer, group, record, options, observer).run();
}

}  // namespace unet
