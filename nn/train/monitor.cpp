#include "nn/train/monitor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/format.h"
#include "nn/losses/loss.h"

namespace unet {

Monitor::Monitor(const std::string& column, const std::vector<std::string>& metrics,
                 int64_t patience, double min_delta)
    : column_(column), patience_(patience), min_delta_(min_delta) {
  if (column == "train_loss" || column == "valid_loss") return;
  metric_ = std::ranges::find(metrics, column) - metrics.begin();
  if (metric_ == metrics.size()) {
    throw InputError("--monitor {}: expected train_loss, valid_loss or one of --metrics ({})",
                     column, joined(metrics));
  }
}

double Monitor::value_in(const EpochResult& result) const {
  if (metric_) return result.metrics.at(*metric_);
  return column_ == "train_loss" ? result.train_loss : result.valid_loss.value();
}

bool lower_is_better(const std::string& column) {
  // fastai looks for these words in the name. A class's name could have them in it too.
  const auto has = [&](const char* word) {
    return !column.starts_with("iou:") && column.find(word) != std::string::npos;
  };
  return std::ranges::count(part_names(LossKind::kFeature), column) > 0 || has("loss") ||
         has("error");
}

void Monitor::observe(const EpochResult& result, State& state) const {
  const double sign = lower_is_better(column_) ? -1 : 1;
  const double value = value_in(result);
  const auto beats = [&](const std::optional<double>& best, double margin) {
    return !std::isnan(value) && (!best || sign * (value - *best) > margin);
  };
  if (beats(state.best, 0)) {
    state.best = value;
    state.best_epoch = result.epoch;
  }
  if (beats(state.phase_best, min_delta_)) {
    state.phase_best = value;
    state.stale_epochs = 0;
  } else {
    ++state.stale_epochs;
  }
}

}  // namespace unet
