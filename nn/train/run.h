#pragma once

#include <memory>

#include "core/device_list.h"
#include "nn/train/observer.h"
#include "nn/train/options.h"
#include "nn/train/plan.h"
#include "nn/train/rank.h"
#include "nn/train/starting_weights.h"

namespace unet {

/// One run, from its options to its model.
class Run {
 public:
  /// Checks the options, then the device, the data and the weights, and plans the run. Whatever is
  /// wrong with the input is thrown here, before anything is written. A dry run opens no GPU and
  /// downloads nothing.
  Run(const TrainOptions& options, Observer& observer);

  const Setup& setup() const { return setup_; }
  const Plan& plan() const { return plan_; }
  const WeightSource& weight_source() const { return source_; }
  ScheduleKind schedule_kind() const { return schedule_kind_; }
  const DeviceInfo& device() const { return device_info_; }
  const DeviceOptions& device_options() const { return device_options_; }

  /// Takes the planned memory and loads the first weights. Nothing has been written yet.
  void prepare();
  void train(const std::filesystem::path& model_path);

 private:
  std::unique_ptr<Device> open_device(const TrainOptions& options);
  void read_data(const TrainOptions& options);

  Observer& observer_;
  Notice note_, warn_;
  WeightSource source_;
  ScheduleKind schedule_kind_;
  DeviceInfo device_info_;
  DeviceOptions device_options_;
  Setup setup_;
  Plan plan_;
  std::optional<StartingWeights> weights_;
  std::unique_ptr<Context> context_;
  std::unique_ptr<Rank> rank_;
};

}  // namespace unet
