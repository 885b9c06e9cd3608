#include "data/volumes/volume_file.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/driver.h"
#include "core/file.h"
#include "core/format.h"
#include "data/decode/formats.h"
#include "data/discover/files.h"
#include "data/volumes/formats/volume_reader.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

// Grids are the same up to what a float32 quaternion, or a header with few digits, loses.
constexpr double kSpacingTolerance = 1e-3;  // Of the spacing.
constexpr double kAxisTolerance = 2e-3;     // In radians.
constexpr double kOriginTolerance = 0.1;    // Of a voxel.
/// A mask that was saved with a slope has its numbers only so nearly.
constexpr float kLabelTolerance = 0.01F;

std::unique_ptr<VolumeReader> open_volume(const fs::path& path) {
  const InputFile file(path);
  if (file.size() == 0) refuse_volume(path, "the file is empty");
  const std::string start = file.read(0, std::min(file.size(), kSignatureBytes));
  if (start.starts_with("NRRD")) return open_nrrd(path);
  return format_starting_with(start) == Format::kTiff ? open_tiff_volume(path) : open_nifti(path);
}

std::string rounded(const std::array<double, 3>& values, std::string_view separator) {
  return fmt::format("{1:.6g}{0}{2:.6g}{0}{3:.6g}", separator, values[0] + 0.0, values[1] + 0.0,
                     values[2] + 0.0);
}

/// Empty if there is none.
std::string grid_difference(const VolumeHeader& a, const VolumeHeader& b) {
  if (a.size != b.size)
    return fmt::format("it has {} voxels, not {}", joined(a.size, "x"), joined(b.size, "x"));
  for (int axis = 0; axis < 3 && a.has_spacing && b.has_spacing; ++axis) {
    if (a.size[axis] > 1 && std::abs(a.spacing[axis] / b.spacing[axis] - 1) > kSpacingTolerance)
      return fmt::format("its spacing is {} mm, not {}", rounded(a.spacing, " x "),
                         rounded(b.spacing, " x "));
  }
  if (!a.placement || !b.placement) return {};
  const auto minus = [](const Placement::Vector& u, const Placement::Vector& v) {
    return Placement::Vector{u[0] - v[0], u[1] - v[1], u[2] - v[2]};
  };
  for (int axis = 0; axis < 3; ++axis) {
    const Placement::Vector turn = minus(a.placement->axes[axis], b.placement->axes[axis]);
    if (std::sqrt(dot(turn, turn)) > kAxisTolerance)
      return fmt::format("its {} axis points along ({}), not ({})", "zyx"[axis],
                         rounded(a.placement->axes[axis], ", "),
                         rounded(b.placement->axes[axis], ", "));
  }
  const Placement::Vector shift = minus(a.placement->origin, b.placement->origin);
  for (int axis = 0; axis < 3; ++axis) {
    if (std::abs(dot(shift, b.placement->axes[axis])) > kOriginTolerance * b.spacing[axis])
      return fmt::format("its origin is at ({}) mm, not ({})", rounded(a.placement->origin, ", "),
                         rounded(b.placement->origin, ", "));
  }
  return {};
}

/// Readers are trusted with a size only once they give voxels. Even then the room is only
/// reserved, so no page of it is touched before its voxels have come.
template <class T>
void reserve_voxels(Volume<T>& volume, const VolumeHeader& header) {
  if (!volume.values.empty()) return;
  volume.size = header.size;
  constexpr int64_t kSurelyFreeBytes = int64_t{1} << 26;
  const int64_t bytes = voxels_in(header.size) * int64_t{sizeof(T)};
  if (bytes > kSurelyFreeBytes && bytes > make_cpu_driver()->free_bytes()) {
    refuse_volume(
        header.path,
        fmt::format("its header claims {} voxels, which need {}, more than the free memory",
                    joined(header.size, "x"), format_bytes(bytes)));
  }
  volume.values.reserve(voxels_in(header.size));
}

}  // namespace

std::string VolumeHeader::mask_ending() const {
  if (format == VolumeFormat::kNrrd) return ".nrrd";
  const std::string ending = lower_case(volume_ending(path));
  if (format == VolumeFormat::kTiff) return ending == ".tiff" ? ending : ".tif";
  return ending == ".nii" ? ending : ".nii.gz";
}

std::string volume_ending(const fs::path& path) {
  const std::string name = path.filename();
  const std::string lower = lower_case(name);
  for (const std::string_view ending : {".nii.gz", ".nii", ".nrrd", ".nhdr", ".tif", ".tiff"}) {
    if (lower.ends_with(ending)) return name.substr(name.size() - ending.size());
  }
  return {};
}

fs::path volume_stem(const fs::path& path) {
  return path.native().substr(0, path.native().size() - volume_ending(path).size());
}

VolumeHeader read_volume_header(const fs::path& path) { return open_volume(path)->header(); }

void require_same_grid(const VolumeHeader& volume, const VolumeHeader& reference) {
  const std::string difference = grid_difference(volume, reference);
  if (difference.empty()) return;
  refuse_volume(volume.path,
                fmt::format("it is not on the grid of {}: {}; resample it to that grid",
                            reference.path.string(), difference));
}

VolumeHeader read_scan_header(std::span<const fs::path> files) {
  if (files.empty()) throw Error("a scan needs at least one file");
  VolumeHeader first = read_volume_header(files[0]);
  for (const fs::path& file : files.subspan(1)) {
    const VolumeHeader other = read_volume_header(file);
    require_same_grid(other, first);
    first.channels += other.channels;
  }
  return first;
}

Scan read_scan(std::span<const fs::path> files) {
  const VolumeHeader grid = read_scan_header(files);
  Scan scan{.spacing = grid.spacing};
  for (const fs::path& file : files) {
    const std::unique_ptr<VolumeReader> reader = open_volume(file);
    const size_t first = scan.channels.size();
    scan.channels.resize(first + reader->header().channels);
    reader->read([&](int64_t channel, std::span<const float> values) {
      Volume<float>& volume = scan.channels[first + channel];
      reserve_voxels(volume, reader->header());
      volume.values.insert(volume.values.end(), values.begin(), values.end());
    });
  }
  return scan;
}

LabelVolume read_mask(const fs::path& path, std::optional<uint8_t> white) {
  const std::unique_ptr<VolumeReader> reader = open_volume(path);
  if (const int64_t channels = reader->header().channels; channels != 1) {
    refuse_volume(path, fmt::format("it has {} channels, but a mask has one, with a number for "
                                    "each label",
                                    channels));
  }
  const float max = white ? 255 : 254;
  const uint8_t for_white = white.value_or(0);
  const auto nearest = [max](float value) {
    return static_cast<int>(std::min(std::max(0.0F, value), max) + 0.5F);  // NOLINT(*-roundings)
  };
  const auto is_label = [&](float value) {
    return std::abs(value - static_cast<float>(nearest(value))) <= kLabelTolerance;
  };
  LabelVolume mask;
  std::optional<float> stray;
  reader->read([&](int64_t /*channel*/, std::span<const float> values) {
    reserve_voxels(mask, reader->header());
    mask.values.resize(mask.values.size() + values.size());
    uint8_t* labels = &mask.values[mask.values.size() - values.size()];
    int strays = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const int number = nearest(values[i]);
      labels[i] = number == 255 ? for_white : number;
      strays += is_label(values[i]) ? 0 : 1;
    }
    if (strays > 0 && !stray) stray = *std::ranges::find_if_not(values, is_label);
  });
  // Only now, since a wrong checksum would be the better explanation.
  if (stray) {
    refuse_volume(
        path, fmt::format("it holds {}, but a mask has whole numbers from 0 to 254; {}", *stray,
                          *stray == std::floor(*stray) ? "number the labels 0, 1, 2 and so on"
                                                       : "resample masks by nearest neighbour"));
  }
  return mask;
}

void write_mask(const fs::path& path, const LabelVolume& labels, const VolumeHeader& grid) {
  if (labels.size != grid.size) {
    throw Error("{}: a mask of {} voxels does not fit a grid of {}", path.string(),
                joined(labels.size, "x"), joined(grid.size, "x"));
  }
  switch (grid.format) {
    case VolumeFormat::kNifti: return write_nifti(path, labels, grid);
    case VolumeFormat::kNrrd: return write_nrrd(path, labels, grid);
    case VolumeFormat::kTiff: return write_tiff_volume(path, labels, grid);
  }
}

}  // namespace unet::data
