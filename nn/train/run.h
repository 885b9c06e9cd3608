#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/device_list.h"
#include "dist/process_group.h"
#include "nn/train/checkpoint/checkpoint.h"
#include "nn/train/fit.h"
#include "nn/train/lr_finder.h"
#include "nn/train/options.h"
#include "nn/train/plan/memory_plan.h"
#include "nn/train/starting_weights.h"

namespace unet {

/// One rank's part in a run, from its options to its model. Its methods are collective, and only
/// rank 0 reads weights or writes. If one throws, the group must fail before the run is destroyed,
/// since destroying a communicator waits for the other ranks.
class Run : Immovable {
 public:
  struct Surroundings {
    dist::ProcessGroup& group;
    DeviceId device;
    int ranks = 1;  ///< A dry run has a group of one, and plans for this many.
    /// The options of that scope and those before it.
    std::function<Settings(const TrainOptions&, Scope)> settings;
    Observer& observer;
  };

  Run(TrainOptions options, Surroundings surroundings);

  /// Checks the options, the device, the data, the weights or the checkpoint, and plans the run.
  /// Whatever is wrong with the input is thrown here, before anything is written. A dry run
  /// downloads nothing, and its GPU need not be there.
  void check();

  /// Joins the devices, takes the planned memory, loads the weights, and makes the folder.
  void prepare();

  std::optional<Interruption> train();
  /// In place of training.
  LrFindResult lr_find() { return find_lr(*trainer_, config_, around_.observer); }

  /// With the defaults resolved.
  const TrainOptions& options() const { return options_; }
  const RunConfig& config() const { return config_; }
  const MemoryPlan& plan() const { return plan_; }
  const WeightSource& weight_source() const { return source_; }
  const DeviceInfo& device() const { return device_info_; }
  const DeviceOptions& device_options() const { return device_options_; }
  int ranks() const { return around_.ranks; }
  const RunState& state() const { return record_.state; }
  bool resumes() const { return resumes_; }
  const RunFolder& folder() const { return folder_.value(); }  ///< On rank 0.

 private:
  void choose_schedule();
  void open_device();
  void open_folder();
  void check_named_weights();
  void open_feature_weights();
  void keep_to_first_format();
  void read_data();
  void describe_model();
  void choose_batches_and_scores();
  void choose_start();
  void make_plan();
  void warn_if_short() const;

  TrainOptions options_;
  Surroundings around_;
  dist::ProcessGroup& group_;
  Notice note_, warn_;
  dist::Clock::time_point started_ = dist::Clock::now();
  bool precision_is_auto_;

  WeightSource source_;
  DeviceInfo device_info_;
  DeviceOptions device_options_;
  int64_t free_bytes_ = 0;  // This rank's share; 0 for a GPU that is absent.
  std::vector<int> own_cpus_;
  RunConfig config_;
  MemoryPlan plan_;
  RunRecord record_;
  bool resumes_ = false;

  std::optional<RunFolder> folder_;
  std::optional<Checkpoint> checkpoint_;
  std::optional<StartingWeights> weights_;
  std::unique_ptr<SafetensorsReader> feature_weights_;
  std::unique_ptr<Device> device_;  // Until the context takes it.
  std::unique_ptr<Context> context_;
  std::unique_ptr<Trainer> trainer_;
};

}  // namespace unet
