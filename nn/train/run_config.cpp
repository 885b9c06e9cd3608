#include "nn/train/run_config.h"

#include <algorithm>

#include "core/error.h"

namespace unet {
namespace {

std::string choose_monitor(const TrainOptions& options, bool validates) {
  std::string column = options.monitor;
  if (column.empty() && validates && std::ranges::count(options.columns(), "foreground_dice") > 0)
    column = "foreground_dice";
  if (column.empty()) column = validates || options.patience > 0 ? "valid_loss" : "train_loss";
  if (validates || column == "train_loss") return column;
  throw InputError(
      "there is no validation set to measure {} on; add one, or pass --monitor train_loss", column);
}

}  // namespace

void RunConfig::take_options(TrainOptions resolved) {
  options = std::move(resolved);
  options.batch_size = sampler.batch_size;
  phases = make_phases(options.schedule);
  for (const std::string& name : options.metrics.value())
    metrics.push_back(metric_named(name, model.classes, options.recipe.metrics));
  options.monitor = choose_monitor(options, valid_samples > 0);
  monitor = Monitor(options.monitor, options.columns(), options.patience, options.min_delta);
}

int64_t RunConfig::epochs() const {
  int64_t count = 0;
  for (const Phase& phase : phases) count += phase.epochs;
  return count;
}

std::vector<data::BatchIndices> RunConfig::valid_batches() const {
  const data::Sampler in_order{.items = valid_samples, .batch_size = sampler.batch_size};
  return in_order.batches(0);
}

std::shared_ptr<const RowPartition> RunConfig::partition(int ranks) const {
  if (options.parallel == Parallel::kData || ranks == 1) return nullptr;
  return RowPartition::even(height, ranks, row_unit);
}

}  // namespace unet
