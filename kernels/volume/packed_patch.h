// A batch of patches in one buffer of bytes: a table with a record for each, and then their voxels.
// All that varies from step to step is in there, so a batch is one copy and its launches never
// change.
#pragma once

#include <array>
#include <cstdint>

namespace unet::kernels {

/// What is done to one channel of a patch after its warp, in this order.
struct alignas(16) PackedChannel {
  static constexpr int kBlurRadius = 3;

  /// The steps that take passes of their own.
  enum Step : uint8_t {
    kCopy = 1,  ///< With noise and brightness. Every other step needs it.
    kBlur = 2,
    kContrast = 4,
    kLowResolution = 8,
    kInvertedGamma = 16,
    kGamma = 32,
  };

  uint8_t steps = 0;
  bool masked = false;  ///< It ends as 0 where the label is kOutsideLabel.
  float noise = 0;      ///< Its deviation.
  std::array<uint32_t, 2> noise_key{};
  float brightness = 1;
  std::array<std::array<float, kBlurRadius + 1>, 3> blur{};  ///< Each axis's taps, from the middle.
  float contrast = 1;
  std::array<int32_t, 3> low_size{};
  float inverted_gamma = 1;
  float gamma = 1;

  constexpr bool has(Step step) const { return (steps & step) != 0; }
};

/// A patch's record is this, and then a PackedChannel for each channel.
struct alignas(16) PackedPatch {
  int64_t values = 0;  ///< The offset of a box of the case: fp32, one channel after the other.
  int64_t labels = 0;  ///< The offset of its labels.
  /// Of the box. Beyond it, values are 0 and labels are kOutsideLabel.
  std::array<int32_t, 3> size{};
  /// Row by row, the matrix that takes a voxel's (z, y, x, 1) to its source in the box.
  std::array<std::array<float, 4>, 3> map{};
  bool warps = false;    ///< If not, every source is a whole number.
  int16_t ignored = -1;  ///< The label that becomes kIgnoredLabel.

  static constexpr int64_t table_bytes(int64_t patches, int64_t channels) {
    return patches * static_cast<int64_t>(sizeof(PackedPatch) + channels * sizeof(PackedChannel));
  }
};

}  // namespace unet::kernels
