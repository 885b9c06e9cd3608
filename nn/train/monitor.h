#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nn/train/observer.h"

namespace unet {

/// The column that picks the best model and stops a phase early, by fastai's rules.
class Monitor {
 public:
  /// Where it stands. It is the same on every rank, since the scores are.
  struct State {
    std::optional<double> best;  ///< Of the whole run.
    int64_t best_epoch = 0;
    std::optional<double> phase_best;  ///< Moves only by more than min_delta.
    int64_t stale_epochs = 0;

    void begin_phase() {
      phase_best.reset();
      stale_epochs = 0;
    }
  };

  Monitor() = default;
  /// A patience of 0 never stops. Throws InputError unless the column is a loss or one of
  /// `metrics`.
  Monitor(const std::string& column, const std::vector<std::string>& metrics, int64_t patience,
          double min_delta);

  const std::string& column() const { return column_; }

  /// NaN never counts as better.
  void observe(const EpochResult& result, State& state) const;
  bool exhausted(const State& state) const {
    return patience_ > 0 && state.stale_epochs >= patience_;
  }
  double value_in(const EpochResult& result) const;

 private:
  std::string column_ = "train_loss";
  std::optional<size_t> metric_;
  int64_t patience_ = 0;
  double min_delta_ = 0;
};

/// Of a column of the history.
bool lower_is_better(const std::string& column);

}  // namespace unet
