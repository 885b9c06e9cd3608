#include "nn/train/fit.h"

#include <chrono>
#include <cmath>

#include "core/error.h"

namespace unet {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Gradients that overflow fp16 even when scaled down are not a matter of scale.
constexpr double kLeastLossScale = 1.0 / 1024;

class Fit {
 public:
  Fit(Rank& rank, const Setup& setup, const std::filesystem::path& model_path, Observer& observer)
      : rank_(rank), setup_(setup), model_path_(model_path), observer_(observer) {}

  void run() {
    if (setup_.phases.empty()) save();
    for (const Phase& phase : setup_.phases) {
      rank_.learner().begin_phase(phase.frozen);
      for (int64_t epoch = 0; epoch < phase.epochs; ++epoch) run_epoch(phase, epoch);
    }
  }

 private:
  void run_epoch(const Phase& phase, int64_t epoch_in_phase) {
    const Clock::time_point start = Clock::now();
    const std::vector<data::BatchIndices> batches = setup_.sampler.batches(epochs_done_);
    const int64_t steps = std::ssize(batches);
    Progress progress{.epoch = epochs_done_ + 1, .steps = steps};
    double loss_sum = 0;
    double images = 0;

    const auto read_statuses = [&](int64_t newer) {
      while (const auto status = rank_.learner().take_status(newer)) {
        const auto size = static_cast<double>(batches[progress.step++].size());
        check(*status, progress);
        loss_sum += status->loss * size;
        images += size;
        progress.loss = loss_sum / images;
        progress.seconds = seconds_since(start);
        observer_.on_progress(progress);
      }
    };
    rank_.start_training(batches);
    observer_.on_progress(progress);
    for (int64_t step = 0; step < steps; ++step) {
      rank_.train_step(phase.at(epoch_in_phase * steps + step, phase.epochs * steps), false);
      read_statuses(Learner::kStatusDelay);
    }
    read_statuses(0);

    EpochResult result{.epoch = progress.epoch,
                       .train_loss = progress.loss,
                       .images_per_second = images / progress.seconds};
    if (!setup_.dataset.valid.empty()) {
      const Validation validation = rank_.validate(setup_.valid_batches());
      if (!std::isfinite(validation.loss))
        diverged("the validation loss is NaN or infinite after", progress);
      result.valid_loss = validation.loss;
      for (const Metric& metric : setup_.metrics) {
        result.metrics.push_back(metric.score(validation.confusion));
      }
    }
    result.seconds = seconds_since(start);
    save();
    ++epochs_done_;
    observer_.on_epoch(result);
  }

  void save() const {
    rank_.context().device().allocator().verify();
    save_model(model_path_, rank_.learner().store(), setup_.model);
  }

  /// In fp16, overflowing gradients are routine: the device has skipped the step and halved the
  /// scale.
  void check(const kernels::StepStatus& status, const Progress& progress) const {
    if (!std::isfinite(status.loss)) diverged("the loss became NaN or infinite at", progress);
    if (!status.usable() && status.loss_scale < kLeastLossScale) {
      diverged("the gradients became NaN or infinite at", progress);
    }
  }

  [[noreturn]] void diverged(std::string_view what, const Progress& progress) const {
    throw Error("{} step {} of epoch {}; try a lower --lr{} or a larger --batch-size. {}", what,
                progress.step, progress.epoch,
                setup_.model.precision == Precision::kFp16 ? ", --precision bf16 or fp32," : "",
                epochs_done_ == 0
                    ? "No model was saved"
                    : fmt::format("{} still holds epoch {}", model_path_.string(), epochs_done_));
  }

  Rank& rank_;
  const Setup& setup_;
  const std::filesystem::path& model_path_;
  Observer& observer_;
  int64_t epochs_done_ = 0;
};

}  // namespace

void fit(Rank& rank, const Setup& setup, const std::filesystem::path& model_path,
         Observer& observer) {
  Fit(rank, setup, model_path, observer).run();
}

}  // namespace unet
