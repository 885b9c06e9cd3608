// What nnU-Net's plans.json and dataset.json say of one configuration. A 2-D configuration is a 3-D
// one whose patch, kernels and strides are 1 along the first axis.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/named.h"
#include "core/volume/volume.h"

namespace unet {

/// PlainConvUNet or ResidualEncoderUNet. Each list has an entry a stage, the finest first.
struct NnUNetOptions {
  bool residual = false;
  bool is_2d = false;  ///< Its files' filters have no depth axis.
  Index3 patch_size{};
  std::vector<int64_t> features;
  std::vector<Index3> kernel_sizes;
  std::vector<Index3> strides;
  std::vector<int64_t> encoder_depths;  ///< Convolutions, or residual blocks.
  std::vector<int64_t> decoder_depths;  ///< Convolutions; one stage fewer, the coarsest first.

  int64_t stages() const { return std::ssize(features); }
  /// How many times smaller that stage's maps are than the patch.
  Index3 total_stride(int64_t stage) const {
    Index3 total{1, 1, 1};
    for (int64_t s = 0; s <= stage; ++s) {
      for (int axis = 0; axis < 3; ++axis) total[axis] *= strides[s][axis];
    }
    return total;
  }
  bool operator==(const NnUNetOptions&) const = default;
};

enum class IntensityScheme : uint8_t { kZScore, kCt, kNone, kRescale, kRgb };
template <>
inline constexpr std::array kNames<IntensityScheme>{"ZScoreNormalization", "CTNormalization",
                                                    "NoNormalization", "RescaleTo01Normalization",
                                                    "RGBTo01Normalization"};

/// Of one channel, over the training set's labelled foreground.
struct IntensityStats {
  double mean = 0;
  double deviation = 1;
  double low = 0;   ///< The 0.5th percentile.
  double high = 0;  ///< The 99.5th.
  double min = 0;
  double median = 0;
  double max = 0;

  bool operator==(const IntensityStats&) const = default;
};

struct ChannelPlan {
  std::string name;
  IntensityScheme scheme = IntensityScheme::kZScore;
  bool use_mask = false;  ///< Only the nonzero region is z-scored; the rest stays 0.
  IntensityStats stats;

  bool operator==(const ChannelPlan&) const = default;
};

/// In training masks, the background outside a scan's nonzero region: nnU-Net's -1. It is no label.
inline constexpr uint8_t kOutsideLabel = 255;

/// The `labels` of a dataset.json.
struct VolumeLabels {
  /// A label has one number, and a region any that it is the union of.
  struct Class {
    std::string name;
    std::vector<int> numbers;
    bool operator==(const Class&) const = default;
  };

  /// One for each of the network's outputs. Labels are in the order of their numbers, from the
  /// background's 0 up; regions are in the file's order, with none for the background.
  std::vector<Class> classes;
  /// With regions, the number that each paints where its sigmoid is above a half. Else empty.
  std::vector<int> paint_order;
  std::optional<int> ignore;

  bool has_regions() const { return !paint_order.empty(); }
  int64_t outputs() const { return std::ssize(classes); }
  bool operator==(const VolumeLabels&) const = default;
};

/// Sizes and spacings are in the order of axes that `transpose_forward` gives.
struct VolumePlans {
  std::string dataset_name;
  std::string configuration = "3d_fullres";
  std::string file_ending = ".nii.gz";
  std::vector<ChannelPlan> channels;
  VolumeLabels labels;

  /// Its files were turned to run to the right, front and top before anything else; see
  /// orientation.h. That is nnU-Net's NibabelIOWithReorient.
  bool reorients = false;
  Index3 transpose_forward{0, 1, 2};
  Spacing spacing{1, 1, 1};  ///< In 2-D the first is not used: a case keeps its slices.
  NnUNetOptions network;
  std::array<bool, 3> mirror_axes{true, true, true};  ///< Those that training mirrored.
  int64_t batch_size = 2;
  bool batch_dice = false;

  // nnU-Net's files must have these, and nothing else reads them.
  std::array<double, 3> median_size{};  ///< After resampling.
  Index3 original_median_size{};
  Spacing original_median_spacing{};

  const Index3& patch_size() const { return network.patch_size; }
  bool operator==(const VolumePlans&) const = default;
};

}  // namespace unet
