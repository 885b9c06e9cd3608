#include "data/patches/patch_sampler.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/error.h"
#include "data/patches/stored_case.h"

namespace unet::data {
namespace {

constexpr double kForegroundShare = 0.33;  // The last of a batch.

constexpr int64_t half_rounded_down(int64_t value) { return value >> 1; }

}  // namespace

PatchRequest PatchRequest::middle(const VolumePlans& plans, int64_t case_index) {
  return {.case_index = case_index,
          .crop = plans.patch_size(),
          .draw = PatchDraw::of(plans, {}, Random(0))};
}

Box PatchRequest::crop_in(const StoredCase& stored, const Index3& patch_size) const {
  const std::optional<Index3> centre = [&]() -> std::optional<Index3> {
    if (place == Place::kMiddle) return std::nullopt;
    const Random voxels = random.fork("voxel");
    const auto voxel = place == Place::kForeground ? stored.foreground_voxel(voxels) : std::nullopt;
    return voxel ? voxel : stored.annotated_voxel(voxels);
  }();

  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t size = stored.size()[axis];
    // A patch in the middle of its crop stays within the case, or else covers it.
    const int64_t margins = crop[axis] - std::min(patch_size[axis], size);
    const int64_t lowest = half_rounded_down(-margins);
    const int64_t highest = size - lowest - crop[axis];
    int64_t first = lowest + static_cast<int64_t>(random.bits(axis) % (highest - lowest + 1));
    if (centre) first = std::max(lowest, (*centre)[axis] - crop[axis] / 2);
    if (place == Place::kMiddle)
      first = half_rounded_down(size - patch_size[axis]) - (crop[axis] / 2 - patch_size[axis] / 2);
    box[axis] = {first, first + crop[axis]};
  }
  return box;
}

PatchRequest PatchSampler::training(int64_t step, int64_t place) const {
  return draw(dataset_.train, step * options_.batch_size + place,
              Random(options_.seed).fork("patches").fork(step).fork(place), options_.augmentations);
}

PatchRequest PatchSampler::validation(int64_t sample) const {
  return draw(dataset_.valid, sample, Random(options_.seed).fork("valid patches").fork(sample), {});
}

PatchRequest PatchSampler::draw(const std::vector<int64_t>& cases, int64_t sample,
                                const Random& random,
                                const PatchAugmentations& augmentations) const {
  using Place = PatchRequest::Place;
  if (cases.empty()) throw Error("there are no cases to take a patch from");
  const int64_t anywhere =
      std::llrint(static_cast<double>(options_.batch_size) * (1 - kForegroundShare));
  return {cases[(options_.shuffle ? random.bits(0) : sample) % cases.size()],
          !options_.shuffle                         ? Place::kMiddle
          : sample % options_.batch_size < anywhere ? Place::kAnywhere
                                                    : Place::kForeground,
          random.fork("place"), crop_size(plans_, augmentations),
          PatchDraw::of(plans_, augmentations, random.fork("augmentation"))};
}

}  // namespace unet::data
