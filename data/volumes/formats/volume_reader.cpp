#include "data/volumes/formats/volume_reader.h"

#include <cmath>
#include <utility>

#include "core/format.h"
#include "core/volume/plans_json.h"

namespace unet::data {

VolumeReader::VolumeReader(VolumeHeader header) : header_(std::move(header)) {
  const auto& path = header_.path;
  if (header_.channels < 1 || std::ranges::min(header_.size) < 1)
    refuse_volume(path, "corrupt: its header gives it no voxels");
  if (header_.channels > kMaxVolumeChannels) {
    refuse_volume(path, fmt::format("its header claims {} channels, and the limit is {}",
                                    header_.channels, kMaxVolumeChannels));
  }
  auto voxels = static_cast<double>(header_.channels);
  for (const int64_t side : header_.size) voxels *= static_cast<double>(side);
  if (voxels > kMaxVoxels) {
    refuse_volume(path, fmt::format("its header claims {} voxels, and the limit is {} in all",
                                    joined(header_.size, "x"), kMaxVoxels));
  }
  if (!std::ranges::all_of(header_.spacing,
                           [](double step) { return step >= 1e-12 && step <= 1e12; })) {
    refuse_volume(path, fmt::format("its spacing is {}, which makes no sense",
                                    joined(header_.spacing, " x ")));
  }
}

Placement::Vector unit_vector(Placement::Vector vector) {
  const double length = std::sqrt(dot(vector, vector));
  for (double& coordinate : vector) coordinate /= length > 0 ? length : 1;
  return vector;
}

Placement mirrored(Placement placement, const Placement::Vector& signs) {
  for (int i = 0; i < 3; ++i) {
    placement.origin[i] *= signs[i];
    for (Placement::Vector& axis : placement.axes) axis[i] *= signs[i];
  }
  return placement;
}

}  // namespace unet::data
