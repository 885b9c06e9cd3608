#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "nn/train/checkpoint/checkpoint.h"
#include "nn/train/checkpoint/run_folder.h"
#include "nn/train/checkpoint/snapshot.h"
#include "nn/train/observer.h"

namespace unet {

/// Writes a run's files on a thread of its own, from snapshots, while training goes on.
///
/// Where epochs are shorter than a save, those that end meanwhile wait, and go with the next. Of
/// their models, only the best and the latest are kept. A failed write throws from a later call.
class Saver : Immovable {
 public:
  /// See MemoryPlan::weight_snapshots. With none, each call returns when its files are written.
  Saver(const RunFolder& folder, const Stepper& stepper, const ModelInfo& info,
        const RunRecord& record, int weight_snapshots, Observer& observer);
  ~Saver();

  /// Throws Error unless the disk has room for the run's files, and for replacing the largest.
  void require_room(const RunState& state, bool replaces) const;
  /// Rewrites the models that a kill has left behind the checkpoint.
  void catch_up(const RunState& state, bool has_epochs) const;

  /// `state` is that at the epoch's end. If `may_lag`, and a save is under way, it waits for the
  /// next in place of holding training up.
  void save_epoch(const RunState& state, FinishedEpoch epoch, bool may_lag);
  /// With all the epochs that wait.
  void save_checkpoint(const RunState& state);
  /// Returns once all is on the disk. Epochs that wait are written with no checkpoint.
  void finish();

  bool is_writing();
  bool lags() const { return !waiting_.epochs.empty(); }
  /// What the last one took; 0 before the first.
  double seconds_per_save() const { return seconds_; }

 private:
  struct Weights {
    std::shared_ptr<Snapshot> snapshot;  ///< Null: those on the device.
    int64_t epoch = 0;
  };
  struct Job {
    std::vector<FinishedEpoch> epochs;
    std::optional<Weights> best, latest, of_checkpoint;
    RunState state;
  };

  Weights take_weights(int64_t epoch);
  bool has_spare_snapshot() const;
  void start();
  void wait();
  void write(const Job& job);

  const RunFolder& folder_;
  const Stepper& stepper_;
  const ModelInfo& info_;
  Observer& observer_;
  CheckpointWriter checkpoints_;
  std::vector<std::shared_ptr<Snapshot>> weights_;
  std::optional<Snapshot> optimizer_;
  Job waiting_, writing_;
  std::atomic<double> seconds_ = 0;
  std::future<void> written_;
};

}  // namespace unet
