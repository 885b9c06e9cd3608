#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <vector>

#include "core/job_queue.h"
#include "core/pinned_buffer.h"
#include "core/tensor.h"

namespace unet::data {

/// Brings batches of bytes to one device. Threads read two batches ahead into pinned memory, and
/// each goes up in one copy, on a stream of its own. All its memory is taken when it is made.
class ReadAhead : Immovable {
 public:
  struct Options {
    int64_t capacity = 0;   ///< The bytes of the largest batch.
    int64_t max_items = 0;  ///< In a batch. Each is read by one thread.
    /// With two, a batch goes up during the step before it. With one, between the steps.
    int64_t device_slots = 2;
  };

  /// How a batch is read.
  struct Reading {
    int64_t items = 0;
    std::vector<std::function<void()>> jobs;
    std::function<int64_t()> bytes;  ///< Is asked once the jobs are done.
  };
  /// On a plan device `memory` is null, and there must be no jobs.
  using Read = std::function<Reading(int64_t batch, std::byte* memory)>;

  struct Sent {
    Tensor packed;  ///< It lasts until the next send().
    int64_t items = 0;
  };

  ReadAhead(Context& context, const Options& options);

  /// Begins a pass over so many batches, and drops what is left of the last.
  void start(int64_t batches, Read read);
  /// Waits for the readers if they are behind, and throws what they have thrown.
  Sent send();

  /// The time spent waiting for the readers since the start of the pass.
  double waited_seconds() const { return waited_seconds_; }

 private:
  struct HostSlot {
    HostSlot(Device& device, int64_t capacity) : memory(device.driver(), capacity), sent(device) {}

    PinnedBuffer memory;
    Event sent;
    int64_t items = 0;
    std::function<int64_t()> bytes;
    std::vector<std::future<void>> reading;
  };

  struct DeviceSlot {
    DeviceSlot(Context& context, int64_t capacity)
        : memory(Tensor::empty(context, Shape::vector(capacity), DType::kU8)),
          consumed(context.device()) {}

    Tensor memory;
    Event consumed;
  };

  HostSlot& host_slot(int64_t batch) { return host_[batch % std::ssize(host_)]; }
  void read_ahead(int64_t batch);

  Context& context_;
  std::deque<HostSlot> host_;
  std::deque<DeviceSlot> staged_;
  Stream upload_;

  int64_t batches_ = 0;
  Read read_;
  int64_t next_ = 0;
  size_t in_use_ = 0;  // Of the device slots.
  double waited_seconds_ = 0;
  JobQueue readers_;  // Last, so that it stops before what its jobs write to goes away.
};

}  // namespace unet::data
