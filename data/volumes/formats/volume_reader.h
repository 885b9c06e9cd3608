// What each format of volume files provides.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string_view>

#include "core/error.h"
#include "core/immovable.h"
#include "data/volumes/volume_file.h"

namespace unet::data {

/// A file whose header has been read.
class VolumeReader : Immovable {
 public:
  /// Takes the next voxels of a channel.
  using Sink = std::function<void(int64_t channel, std::span<const float> values)>;

  /// Refuses a size or a spacing that makes no sense, or is past the limits.
  explicit VolumeReader(VolumeHeader header);
  virtual ~VolumeReader() = default;

  const VolumeHeader& header() const { return header_; }

  /// Gives every voxel to `take`, a piece at a time. Before the first piece, it refuses a file that
  /// is seen to hold less than its header claims; other damage may show only after the last.
  virtual void read(const Sink& take) const = 0;

 private:
  VolumeHeader header_;
};

std::unique_ptr<VolumeReader> open_nifti(const std::filesystem::path& path);
std::unique_ptr<VolumeReader> open_nrrd(const std::filesystem::path& path);
std::unique_ptr<VolumeReader> open_tiff_volume(const std::filesystem::path& path);

/// What the header of a mask from write_mask() says of it.
inline constexpr std::string_view kOwnMaskText = "predicted by libunet";

// See write_mask().
void write_nifti(const std::filesystem::path& path, const LabelVolume& labels,
                 const VolumeHeader& grid);
void write_nrrd(const std::filesystem::path& path, const LabelVolume& labels,
                const VolumeHeader& grid);
void write_tiff_volume(const std::filesystem::path& path, const LabelVolume& labels,
                       const VolumeHeader& grid);

[[noreturn]] inline void refuse_volume(const std::filesystem::path& path, std::string_view cause) {
  throw InputError("{}: {}", path.string(), cause);
}

/// What nnU-Net takes for the thickness of a file with two axes: so much that it is never mixed
/// with the others.
constexpr double thickness_of_image(const Spacing& spacing) {
  return 999 * std::max(spacing[1], spacing[2]);
}

constexpr double dot(const Placement::Vector& a, const Placement::Vector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/// NaN and infinities count as 0, as they do in ITK's reader of NIfTI.
inline void zero_non_finite(std::span<float> values) {
  for (float& value : values)
    value = std::abs(value) <= std::numeric_limits<float>::max() ? value : 0;
}

/// Zeros stay so.
Placement::Vector unit_vector(Placement::Vector vector);

/// With each coordinate times its sign.
Placement mirrored(Placement placement, const Placement::Vector& signs);

}  // namespace unet::data
