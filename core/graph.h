#pragma once

#include <cstdint>
#include <functional>

#include "core/device.h"
#include "core/immovable.h"

namespace unet {

/// Work on a GPU's compute stream, captured once so that one call can queue it again.
///
/// Every argument and address is frozen. The blocks that the work took from the arena and gave back
/// are used again without asking, so the arena must be at each launch as it was at the capture.
class Graph : Immovable {
 public:
  /// Notes what `work` queues, and runs none of it. The same work must have run once before, so
  /// that the arena has grown and the libraries have made their plans.
  Graph(Device& device, const std::function<void()>& work);
  ~Graph();

  void launch();

 private:
  Device& device_;
  int64_t in_use_;
  int64_t reserved_;
  Work work_;
  void* handle_ = nullptr;
};

}  // namespace unet
