#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/tensor.h"
#include "data/dataset.h"
#include "data/load/packer.h"
#include "data/load/read_ahead.h"
#include "data/load/requests.h"
#include "data/load/staged_batch.h"

namespace unet::data {

/// Feeds one device. Threads read two batches ahead into pinned memory; each batch goes up as whole
/// levels in one copy, on a stream of its own, and is resized, augmented and normalised on the
/// device. All its memory is taken when it is made. On a plan device it reads no file.
class Loader : Immovable {
 public:
  /// Batches to be loaded in turn.
  struct Pass {
    int64_t batches = 0;
    /// Each has at most `max_items` requests, and may have none.
    std::function<std::vector<Request>(int64_t batch)> requests;
    bool augments = false;
  };

  Loader(Context& context, const Dataset& dataset, int64_t max_items);

  Context& context() const { return context_; }

  /// Drops what is left of the last pass.
  void start(Pass pass);

  /// Sends the next batch to the device, where it lasts until the next call. Its rows are those of
  /// this rank's shard, if there are shards. Waits for the readers if they are behind. Throws
  /// InputError if a file has gone bad.
  StagedBatch::Contents send(std::shared_ptr<const RowPartition> partition = {}) {
    return send(dataset_.stats.network_size(), std::move(partition));
  }
  /// The same, with its labels made.
  StagedBatch stage(std::shared_ptr<const RowPartition> partition = {}) {
    return {dataset_, send(std::move(partition))};
  }
  /// The same, made into tensors at once; perhaps at another size, to be looked at.
  Batch next() { return stage().all(); }
  Batch next(Extent size) { return StagedBatch(dataset_, send(size, {})).all(); }

  /// The time spent waiting for the readers since the start of the pass.
  double waited_seconds() const { return batches_.waited_seconds(); }

 private:
  StagedBatch::Contents send(Extent size, std::shared_ptr<const RowPartition> partition);

  Context& context_;
  const Dataset& dataset_;
  Packer packer_;
  Tensor normalization_;
  bool augments_ = false;
  ReadAhead batches_;  // Last, so that its readers stop before the packer goes away.
};

/// Image `n` of a batch as 8-bit RGB, as by to_picture(). It waits for the device.
Raster picture_of(const Tensor& images, int64_t n, const Normalization& normalization);

}  // namespace unet::data
