#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "core/profiler.h"
#include "nn/train/validation_report.h"

namespace unet {

struct Progress {
  int64_t epoch = 0;  ///< From 1, through all phases.
  int64_t step = 0;   ///< Those done in this epoch.
  int64_t steps = 0;
  double loss = 0;  ///< The epoch's mean so far.
  double images = 0;
  double seconds = 0;
  double waiting_share = 0;  ///< Of the time, spent waiting for data.
};

struct EpochResult {
  int64_t epoch = 0;
  double train_loss = 0;
  std::optional<double> valid_loss;  ///< Absent, like the metrics, without a validation set.
  std::vector<double> metrics;       ///< And then the loss's parts.
  double seconds = 0;
  double images_per_second = 0;  ///< Of training alone.
};

struct FinishedEpoch {
  EpochResult result;
  std::optional<ValidationReport> report;  ///< Absent without a validation set.
};

/// Told what a run does. The library itself prints nothing.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_note(const std::string& /*text*/) {}
  virtual void on_warning(const std::string& /*text*/) {}
  virtual void on_progress(const Progress& /*progress*/) {}
  /// Of work besides training, such as reading the files. It may come from any one thread.
  virtual void on_activity(std::string_view /*what*/, int64_t /*done*/, int64_t /*count*/) {}
  /// Of a few steps, each of which is a span with no parent.
  virtual void on_profile(const std::vector<TimedSpan>& /*spans*/) {}

  // These two come from the thread that saves, with one epoch or several.

  /// Before they are saved, since a checkpoint does not hold the report: after a kill in between,
  /// the same epochs come again.
  virtual void on_report(std::span<const FinishedEpoch> /*epochs*/) {}
  virtual void on_saved(std::span<const FinishedEpoch> /*epochs*/) {}
};

}  // namespace unet
