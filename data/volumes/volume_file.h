// Volumes in NIfTI, NRRD and TIFF files. Formats and limits are in docs/volume-data.md. What is
// wrong with a file is an InputError that names it.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "core/volume/volume.h"

namespace unet::data {

inline constexpr int64_t kMaxVoxels = int64_t{1} << 35;  ///< In a file, over all its channels.

enum class VolumeFormat : uint8_t { kNifti, kNrrd, kTiff };

/// Where a grid lies in the scanner, in millimetres to the left, back and top (DICOM's LPS).
struct Placement {
  using Vector = std::array<double, 3>;

  Vector origin{};               ///< The centre of the first voxel.
  std::array<Vector, 3> axes{};  ///< Unit vectors, the slowest axis first.
};

struct VolumeHeader {
  std::filesystem::path path;
  std::filesystem::path data_file;  ///< Where the voxels are, if not there.
  VolumeFormat format = VolumeFormat::kNifti;
  Index3 size{};
  int64_t channels = 1;
  Spacing spacing{1, 1, 1};
  bool has_spacing = true;             ///< False if the file does not say, and 1 is assumed.
  std::optional<Placement> placement;  ///< Absent if the file does not say.
  /// The fields that describe the grid, as the format spells them, for write_mask() to repeat.
  std::string grid_fields;
  bool is_foreign = false;  ///< write_mask() has not written it.

  double voxel_millilitres() const { return spacing[0] * spacing[1] * spacing[2] / 1000; }
  /// Of a mask that is written on this grid: ".nii.gz", ".nii", ".nrrd" or ".tif".
  std::string mask_ending() const;
};

/// Such as ".nii.gz" or ".tif", as the name spells it. Empty if it ends as no volume's does.
std::string volume_ending(const std::filesystem::path& path);

/// The path without that ending.
std::filesystem::path volume_stem(const std::filesystem::path& path);

/// Reads no voxels.
VolumeHeader read_volume_header(const std::filesystem::path& path);

/// Throws InputError, with both names and what differs, unless the grids agree to rounding.
void require_same_grid(const VolumeHeader& volume, const VolumeHeader& reference);

/// The first file's header, with the channels of all. The files must share a grid.
VolumeHeader read_scan_header(std::span<const std::filesystem::path> files);

/// The channels of all the files, in order.
Scan read_scan(std::span<const std::filesystem::path> files);

/// Refuses anything but whole numbers from 0 to 254; and 255, unless told what that stands for.
LabelVolume read_mask(const std::filesystem::path& path, std::optional<uint8_t> white = {});

/// Writes 8-bit labels in the format of `grid`, and exactly on it. `path` ends in its
/// mask_ending(). The file appears whole or not at all.
void write_mask(const std::filesystem::path& path, const LabelVolume& labels,
                const VolumeHeader& grid);

}  // namespace unet::data
