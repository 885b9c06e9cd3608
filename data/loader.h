#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <span>
#include <vector>

#include "core/job_queue.h"
#include "core/normalization.h"
#include "core/pinned_buffer.h"
#include "core/tensor.h"
#include "data/dataset.h"
#include "data/sampler.h"

namespace unet::data {

struct Batch {
  Tensor images;  ///< Normalised, in the activations' type.
  Tensor labels;
};

/// Feeds one device. Threads decode two batches ahead into pinned memory; each batch goes up as
/// 8-bit pixels in one copy, on a stream of its own, and is resized and normalised on the device.
/// All its memory is taken when it is made. On a plan device it reads no file.
class Loader : Immovable {
 public:
  struct Options {
    Extent size;
    Normalization normalization;
    int64_t most_items = 1;  ///< In a batch.
  };

  Loader(Context& context, const Dataset& dataset, const Options& options);

  /// Begins a pass over some batches of the data set's `train` or `valid` items, and drops what is
  /// left of the last one. A batch may be empty.
  void start(std::span<const Item> items, std::vector<BatchIndices> batches);

  /// Waits for the decoders if they are behind. Throws InputError if a file has gone bad.
  Batch next();

 private:
  /// A batch on the host.
  struct HostSlot {
    HostSlot(Device& device, int64_t capacity) : memory(device.driver(), capacity), sent(device) {}

    PinnedBuffer memory;
    Event sent;
    int64_t bytes = 0;
    std::vector<std::future<void>> decoding;
  };

  /// A batch on the device, before it is resized.
  struct DeviceSlot {
    DeviceSlot(Context& context, int64_t capacity)
        : memory(Tensor::empty(context, Shape::vector(capacity), DType::kU8)),
          consumed(context.device()) {}

    Tensor memory;
    Event consumed;
  };

  HostSlot& host_slot(int64_t batch) { return host_[batch % std::ssize(host_)]; }
  void decode_ahead(int64_t batch);

  Context& context_;
  const Labelling& labelling_;
  Extent size_;
  Tensor normalization_;
  std::deque<HostSlot> host_;
  std::deque<DeviceSlot> staged_;
  Stream upload_;

  std::span<const Item> items_;
  std::vector<BatchIndices> batches_;
  int64_t next_ = 0;
  JobQueue decoders_;  // Last, so that it stops before what its jobs write to goes away.
};

}  // namespace unet::data
