#pragma once

#include <array>
#include <cmath>

#include "core/volume/plans.h"
#include "kernels/math/pack.h"
#include "kernels/volume/packed_patch.h"
#include "kernels/volume/patches.h"

namespace unet::kernels::math {

UNET_HOST_DEVICE const PackedPatch& patch_at(const ConstView& packed, const PatchPart& part,
                                             int64_t n) {
  return *reinterpret_cast<const PackedPatch*>(
      packed.data + PackedPatch::table_bytes(part.first_patch + n, part.channels));
}

UNET_HOST_DEVICE const PackedChannel& channel_of(const PackedPatch& patch, int64_t channel) {
  return reinterpret_cast<const PackedChannel*>(&patch + 1)[channel];
}

/// Where one voxel of a patch comes from. Corner k of the eight around it is one further along z, y
/// and x if it has bit 2, 1 and 0.
class PatchSource {
 public:
  UNET_HOST_DEVICE PatchSource(const ConstView& packed, const PackedPatch& patch, int64_t z,
                               int64_t y, int64_t x)
      : bytes_(packed.data), patch_(patch) {
    UNET_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const std::array<float, 4>& row = patch.map[axis];
      const float position = row[0] * static_cast<float>(z) + row[1] * static_cast<float>(y) +
                             row[2] * static_cast<float>(x) + row[3];
      const float before = std::floor(position);
      first_[axis] = static_cast<int32_t>(before);
      share_[axis] = position - before;
    }
  }

  UNET_HOST_DEVICE float value(int64_t channel) const {
    const float* const values = reinterpret_cast<const float*>(bytes_ + patch_.values) +
                                channel * patch_.size[0] * patch_.size[1] * patch_.size[2];
    if (!patch_.warps) return is_inside(0) ? values[index(0)] : 0;
    float sum = 0;
    UNET_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      if (is_inside(corner)) sum += weight(corner) * values[index(corner)];
    }
    return sum;
  }

  UNET_HOST_DEVICE int label() const {
    if (!patch_.warps) return label_of(0);
    std::array<int, 8> labels{};
    bool alike = true;
    UNET_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      labels[corner] = label_of(corner);
      alike = alike && labels[corner] == labels[0];
    }
    int best = labels[0];
    if (alike) return best;

    float most = 0;
    UNET_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      float sum = 0;
      UNET_UNROLL
      for (int other = 0; other < 8; ++other)
        sum += labels[other] == labels[corner] ? weight(other) : 0;
      best = sum > most ? labels[corner] : best;
      most = sum > most ? sum : most;
    }
    return best;
  }

 private:
  static UNET_HOST_DEVICE int step(int corner, int axis) { return corner >> (2 - axis) & 1; }
  UNET_HOST_DEVICE int32_t place(int corner, int axis) const {
    return first_[axis] + step(corner, axis);
  }

  UNET_HOST_DEVICE bool is_inside(int corner) const {
    const auto along = [&](int axis) {
      return place(corner, axis) >= 0 && place(corner, axis) < patch_.size[axis];
    };
    return along(0) && along(1) && along(2);
  }
  UNET_HOST_DEVICE int64_t index(int corner) const {
    return (int64_t{place(corner, 0)} * patch_.size[1] + place(corner, 1)) * patch_.size[2] +
           place(corner, 2);
  }
  UNET_HOST_DEVICE float weight(int corner) const {
    const auto along = [&](int axis) {
      return step(corner, axis) == 1 ? share_[axis] : 1 - share_[axis];
    };
    return along(0) * along(1) * along(2);
  }
  UNET_HOST_DEVICE int label_of(int corner) const {
    return is_inside(corner) ? static_cast<int>(bytes_[patch_.labels + index(corner)])
                             : kOutsideLabel;
  }

  const std::byte* bytes_;
  const PackedPatch& patch_;
  std::array<int32_t, 3> first_{};
  std::array<float, 3> share_{};
};

}  // namespace unet::kernels::math
