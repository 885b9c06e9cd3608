#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace unet {

struct Progress {
  int64_t epoch = 0;  ///< From 1, through all phases.
  int64_t step = 0;   ///< Those done in this epoch.
  int64_t steps = 0;
  double loss = 0;  ///< The epoch's mean so far.
  double seconds = 0;
};

struct EpochResult {
  int64_t epoch = 0;
  double train_loss = 0;
  std::optional<double> valid_loss;  ///< Absent, like the metrics, without a validation set.
  std::vector<double> metrics;
  double seconds = 0;
  double images_per_second = 0;  ///< Of training alone.
};

/// Told what a run does. The library itself prints nothing.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_note(const std::string& /*text*/) {}
  virtual void on_warning(const std::string& /*text*/) {}
  virtual void on_progress(const Progress& /*progress*/) {}
  /// After the epoch has been saved.
  virtual void on_epoch(const EpochResult& /*result*/) {}
};

}  // namespace unet
