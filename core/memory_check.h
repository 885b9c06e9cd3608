#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/driver.h"
#include "core/pinned_buffer.h"
#include "core/stream.h"

namespace unet {

/// The allocator's check mode. New and freed blocks are filled with NaN, so that reading unwritten
/// or stale memory shows in the result, and guards on both sides show writes out of bounds.
/// All of it is queued on the stream: the host waits only when it looks at a batch of guards.
class MemoryCheck {
 public:
  static constexpr int64_t kGuardBytes = 256;

  MemoryCheck(Driver& driver, Stream& stream);

  /// `data` has kGuardBytes of room before it and after its `bytes`.
  void on_allocate(std::byte* data, int64_t bytes);
  void on_free(std::byte* data, int64_t bytes) noexcept;

  /// Throws if a block freed so far had a guard overwritten. Waits for the stream.
  void verify();

 private:
  void inspect_guards();
  void throw_if_faulty();

  Driver& driver_;
  Stream& stream_;
  PinnedBuffer guards_;           // Two for each of pending_, on their way to the host.
  std::vector<int64_t> pending_;  // The sizes of the freed blocks.
  std::string fault_;             // Kept for later, since blocks are freed in destructors.
};

}  // namespace unet
