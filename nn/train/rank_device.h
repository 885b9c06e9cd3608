#pragma once

#include <memory>
#include <vector>

#include "core/context.h"
#include "core/device_list.h"
#include "dist/process_group.h"
#include "nn/train/options.h"

namespace unet {

/// This rank's device and its share of the machine, until the ranks are joined.
struct RankDevice {
  std::unique_ptr<Device> device;
  DeviceInfo info;
  DeviceOptions options;
  Precision precision = Precision::kFp32;
  int64_t free_bytes = 0;  ///< 0 for a GPU that is absent.
  std::vector<int> cpus;   ///< To keep to, if any.

  /// Collective. In a dry run a GPU need not be there, and one process stands for all `ranks`.
  static RankDevice open(DeviceId id, const TrainOptions& run, dist::ProcessGroup& group, int ranks,
                         const Notice& warn);

  /// Joins it to the other ranks', and hands it over. Collective. If anything throws later, the
  /// group must fail before the result is destroyed, which waits for the other ranks.
  std::unique_ptr<Context> connect(dist::ProcessGroup& group, bool sync_batch_norm);
};

}  // namespace unet
