#include "data/patches/patch_loader.h"

#include <utility>

#include "data/patches/patch_packer.h"

namespace unet::data {
namespace {

/// Above it there is no second slot on the device. Such a batch takes far longer to train on than
/// to send, and memory is what is short.
constexpr int64_t kMaxDoubledBytes = int64_t{128} << 20;

}  // namespace

PatchLoader::PatchLoader(Context& context, CaseStore& store, int64_t max_patches,
                         const PatchAugmentations& augmentations)
    : store_(store),
      capacity_(packed_capacity(store, crop_size(store.plans(), augmentations), max_patches)),
      batches_(context, {capacity_, max_patches, capacity_ > kMaxDoubledBytes ? 1 : 2}) {}

void PatchLoader::start(Pass pass) {
  augments_ = pass.augments;
  batches_.start(pass.batches,
                 [this, requests = std::move(pass.requests)](int64_t batch, std::byte* memory) {
                   return pack_patches(store_, requests(batch), augments_, memory, capacity_);
                 });
}

StagedPatches PatchLoader::send(std::shared_ptr<const RowPartition> partition) {
  const auto [packed, count] = batches_.send();
  const VolumePlans& plans = store_.plans();
  return {packed,   count, plans.patch_size(), std::ssize(plans.channels), std::move(partition),
          augments_};
}

}  // namespace unet::data
