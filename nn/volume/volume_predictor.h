#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>

#include "nn/infer/predictor.h"
#include "nn/infer/shared_model.h"
#include "nn/volume/window_runner.h"

namespace unet {

/// nnU-Net's prediction, from a scan to labels on its grid, within a budget of memory. The tools,
/// training's last validation, the C interface and Python all go through it. One thread at a time.
///
/// Devices take the batches of windows in turn, and the first blends them all in one order, so the
/// result does not depend on their number.
class VolumePredictor : Immovable {
 public:
  /// Is told of each window, on the caller's thread. It may throw, to give the scan up.
  using Progress = std::function<void(int64_t done, int64_t windows)>;

  /// A device, with its context from Predictor::open().
  struct Opened {
    DeviceId id;
    std::unique_ptr<Context> context;
  };

  /// `options.flips` mirrors along the axes that training did, and `batch_size` counts windows. The
  /// model need not outlive it.
  VolumePredictor(const SharedModel& model, std::vector<Opened> devices,
                  const Predictor::Options& options);

  /// For a network that is on a device already, such as one in training.
  struct Borrowed {
    bool flips = false;
    /// Several ranks run each window together, so they must all make the same passes: of one
    /// window, whatever their memory. Otherwise it makes do with what the allocator's limit leaves.
    bool in_lockstep = false;
  };
  VolumePredictor(Context& context, const Network& network, const ModelInfo& info,
                  const Borrowed& options);

  const ModelInfo& info() const { return info_; }

  /// Throws InputError if the scan does not suit the model, DoesNotFit, or NotFinite.
  LabelVolume predict(Scan scan, const Progress& progress = {});
  LabelVolume predict(const PreparedScan& scan, const Progress& progress = {});

 private:
  /// A network of its own on a device of its own.
  struct Replica {
    std::shared_ptr<const FoldedNetwork> weights;
    std::unique_ptr<Context> context;
    std::unique_ptr<FoldedNetwork> network;
  };

  /// How one scan is done.
  struct Plan {
    int64_t at_once = 1;
    /// If the slab of whole slices does not fit, their rows are done in so many strips. The windows
    /// that two strips share are then run twice.
    int64_t strips = 1;
    int64_t window_bytes = 0;  ///< Of a device that only runs windows.
    int64_t peak_bytes = 0;    ///< Of the first.
  };

  VolumePredictor(const ModelInfo& info, const Context& like, bool flips);

  std::array<bool, 3> mirror_axes(bool flips) const;
  void add_runner(Context& context, const Network& network, bool flips, int64_t budget);
  Plan plan(const PreparedScan& scan, const WindowGrid& grid);
  Plan measure(const PreparedScan& scan, const WindowGrid& grid, int64_t at_once, int64_t strips);
  /// Gives `take` the logits of each window in order, on the first device.
  void run_windows(const PreparedScan& scan, const WindowGrid& grid,
                   std::span<const Index3> windows, int64_t at_once,
                   const std::function<void(const Tensor&, const Index3&)>& take);

  ModelInfo info_;
  int64_t batch_size_;
  bool in_lockstep_ = false;
  int64_t room_;  // For a scan's work, on the device that has least.
  Context planning_;
  FoldedNetwork planned_network_;
  WindowRunner stand_in_;
  std::vector<Replica> replicas_;
  std::deque<WindowRunner> runners_;
};

}  // namespace unet
