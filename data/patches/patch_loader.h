#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "data/load/read_ahead.h"
#include "data/patches/case_store.h"
#include "data/patches/patch_sampler.h"
#include "data/patches/staged_patches.h"

namespace unet::data {

/// Feeds one device with patches, as a Loader does with images. Only the voxels that a patch is
/// made of are read and sent. All its memory is taken when it is made, and on a plan device it
/// reads no file.
class PatchLoader : Immovable {
 public:
  /// Batches to be loaded in turn.
  struct Pass {
    int64_t batches = 0;
    /// Each has at most `max_patches` requests, and may have none.
    std::function<std::vector<PatchRequest>(int64_t batch)> requests;
    bool augments = false;
  };

  /// `augmentations` are all that any request will have.
  PatchLoader(Context& context, CaseStore& store, int64_t max_patches,
              const PatchAugmentations& augmentations);

  /// Drops what is left of the last pass.
  void start(Pass pass);

  /// Sends the next batch to the device, where it lasts until the next call. Waits for the readers
  /// if they are behind. Throws InputError if a file has gone bad.
  StagedPatches send(std::shared_ptr<const RowPartition> partition = {});

  /// The time spent waiting for the readers since the start of the pass.
  double waited_seconds() const { return batches_.waited_seconds(); }

 private:
  CaseStore& store_;
  int64_t capacity_;
  bool augments_ = false;
  ReadAhead batches_;
};

}  // namespace unet::data
