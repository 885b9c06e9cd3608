#pragma once

#include <memory>
#include <vector>

#include "core/context.h"
#include "core/device_list.h"
#include "dist/connect.h"
#include "nn/train/options.h"

namespace unet {

/// This rank's device and its share of the machine, until the run takes them over.
struct RankDevice {
  std::unique_ptr<Device> device;
  std::unique_ptr<Communicator> communicator;
  DeviceInfo info;
  DeviceOptions options;
  Precision precision = Precision::kFp32;
  int64_t free_bytes = 0;          ///< 0 for a GPU that is absent.
  int64_t communicator_bytes = 0;  ///< What that has taken of a GPU.
  int64_t free_host_bytes = 0;
  std::vector<int> cpus;  ///< To keep to, if any.

  /// Collective. In a dry run a GPU need not be there, and one process stands for all `ranks`.
  static RankDevice open(DeviceId id, const TrainOptions& run, dist::ProcessGroup& group, int ranks,
                         const Notice& warn);

  /// Joins it to the other ranks', and finds what memory is left then. Collective. If anything
  /// throws later, the group must fail before this is destroyed, which waits for the other ranks.
  void connect(dist::ProcessGroup& group, const dist::Traffic& traffic);
  /// Hands both over.
  std::unique_ptr<Context> into_context(bool sync_batch_norm);
};

}  // namespace unet
