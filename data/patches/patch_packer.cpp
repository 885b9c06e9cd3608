#include "data/patches/patch_packer.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <memory>
#include <utility>

#include "core/error.h"
#include "kernels/volume/packed_patch.h"

namespace unet::data {
namespace {

using kernels::PackedChannel;
using kernels::PackedPatch;

int64_t box_bytes(const Index3& size, int64_t channels) {
  return round_up(voxels_in(size) * voxel_bytes(channels), 16);
}

/// A Gaussian, cut off where nnU-Net's is.
std::array<float, PackedChannel::kBlurRadius + 1> blur_taps(double sigma) {
  const int radius = std::min(static_cast<int>(3 * sigma + 0.25), PackedChannel::kBlurRadius);
  const auto bell = [&](int x) { return x == 0 ? 1 : std::exp(-0.5 * x * x / (sigma * sigma)); };
  double sum = 0;
  for (int x = -radius; x <= radius; ++x) sum += bell(x);
  std::array<float, PackedChannel::kBlurRadius + 1> taps{};
  for (int x = 0; x <= radius; ++x) taps[x] = static_cast<float>(bell(x) / sum);
  return taps;
}

PackedChannel packed_channel(const VolumePlans& plans, const PatchDraw& draw, int64_t c) {
  const PatchDraw::Channel& drawn = draw.channels.at(c);
  const uint64_t key = Random(draw.noise_seed).bits(c);
  PackedChannel channel{.masked = draw.masks && plans.channels[c].use_mask,
                        .noise = static_cast<float>(draw.noise),
                        .noise_key = {static_cast<uint32_t>(key), static_cast<uint32_t>(key >> 32)},
                        .brightness = static_cast<float>(drawn.brightness),
                        .contrast = static_cast<float>(drawn.contrast),
                        .inverted_gamma = static_cast<float>(drawn.inverted_gamma),
                        .gamma = static_cast<float>(drawn.gamma)};
  const auto add = [&](PackedChannel::Step step, bool wanted) {
    if (wanted) channel.steps |= step | PackedChannel::kCopy;
  };
  add(PackedChannel::kCopy, draw.noise > 0 || drawn.brightness != 1);
  add(PackedChannel::kContrast, drawn.contrast != 1);
  add(PackedChannel::kInvertedGamma, drawn.inverted_gamma != 1);
  add(PackedChannel::kGamma, drawn.gamma != 1);
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t size = plans.patch_size()[axis];
    channel.blur[axis] = blur_taps(drawn.blur[axis]);
    channel.low_size[axis] = static_cast<int32_t>(
        std::max(std::lrint(static_cast<double>(size) * drawn.resolution[axis]), 1L));
    add(PackedChannel::kBlur, drawn.blur[axis] > 0);
    add(PackedChannel::kLowResolution, channel.low_size[axis] != size);
  }
  return channel;
}

/// Fills in a patch's geometry, and gives the box of the case that it is made of.
Box place_patch(const VolumePlans& plans, const PatchRequest& request, const StoredCase& stored,
                PackedPatch& patch) {
  const Index3& size = plans.patch_size();
  const Box crop = request.crop_in(stored, size);
  const auto warp = request.draw.warp(plans);
  const auto middle_of = [](int64_t length) { return static_cast<double>(length - 1) / 2; };
  patch.warps = request.draw.warps();

  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    // A patch that is not warped keeps to the case's voxels, even if that is half of one off
    // centre.
    const int64_t margin = crop[axis].size() / 2 - size[axis] / 2;
    const double centre = static_cast<double>(crop[axis].first) +
                          (patch.warps ? middle_of(crop[axis].size())
                                       : static_cast<double>(margin) + middle_of(size[axis]));
    double reach = 0;
    double origin = centre;
    for (int k = 0; k < 3; ++k) {
      patch.map[axis][k] = static_cast<float>(warp[axis][k]);
      reach += std::abs(warp[axis][k]) * middle_of(size[k]);
      origin -= warp[axis][k] * middle_of(size[k]);
    }
    const Interval reached{static_cast<int64_t>(std::floor(centre - reach)),
                           static_cast<int64_t>(std::ceil(centre + reach)) + 1};
    box[axis] = reached.within(crop[axis]).within({0, stored.size()[axis]});
    patch.size[axis] = static_cast<int32_t>(box[axis].size());
    patch.map[axis][3] = static_cast<float>(origin - static_cast<double>(box[axis].first));
  }
  return box;
}

}  // namespace

int64_t packed_capacity(const CaseStore& store, const Index3& crop, int64_t patches) {
  const int64_t channels = std::ssize(store.plans().channels);
  int64_t most = 0;
  for (int64_t index = 0; index < std::ssize(store.dataset().cases); ++index) {
    Index3 size = store.size_of(index);
    for (int axis = 0; axis < 3; ++axis) size[axis] = std::min(size[axis], crop[axis]);
    most = std::max(most, box_bytes(size, channels));
  }
  return PackedPatch::table_bytes(patches, channels) + patches * most;
}

ReadAhead::Reading pack_patches(CaseStore& store, std::vector<PatchRequest> requests,
                                bool intensities, std::byte* memory, int64_t capacity) {
  const VolumePlans& plans = store.plans();
  const int64_t count = std::ssize(requests);
  const int64_t channels = std::ssize(plans.channels);
  const int64_t table = PackedPatch::table_bytes(count, channels);
  if (memory == nullptr) {
    const int64_t usual = table + count * box_bytes(plans.patch_size(), channels);
    return {count, {}, [=] { return std::min(usual, capacity); }};
  }

  // A box's size is known only once its case is open, so each job then takes the room that is next.
  const auto end = std::make_shared<std::atomic<int64_t>>(table);
  ReadAhead::Reading reading{count, {}, [end] { return end->load(); }};
  reading.jobs.reserve(count);
  for (int64_t n = 0; n < count; ++n) {
    reading.jobs.emplace_back([=, &store, &plans, request = std::move(requests[n])] {
      const StoredCase stored = store.open(request.case_index);
      PackedPatch patch{.ignored = static_cast<int16_t>(plans.labels.ignore.value_or(-1))};
      const Box box = place_patch(plans, request, stored, patch);
      const int64_t bytes = box_bytes(size_of(box), channels);
      patch.values = end->fetch_add(bytes);
      patch.labels = patch.values + voxels_in(size_of(box)) * channels * int64_t{sizeof(float)};
      if (patch.values + bytes > capacity)
        throw Error("the loader was not made for so many patches, or for such large crops");
      stored.read(box, reinterpret_cast<float*>(memory + patch.values),
                  reinterpret_cast<uint8_t*>(memory + patch.labels));

      std::byte* const record = memory + PackedPatch::table_bytes(n, channels);
      std::memcpy(record, &patch, sizeof patch);
      for (int64_t c = 0; c < channels; ++c) {
        const PackedChannel channel = packed_channel(plans, request.draw, c);
        if (channel.steps != 0 && !intensities)
          throw Error("a patch is augmented in a pass that was begun as one without augmentation");
        std::memcpy(record + sizeof patch + c * sizeof channel, &channel, sizeof channel);
      }
    });
  }
  return reading;
}

}  // namespace unet::data
