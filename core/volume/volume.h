#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/shape.h"

namespace unet {

/// A size or a position in a volume, slowest axis first: z, y, x as a file stores them.
using Index3 = std::array<int64_t, 3>;
/// From one voxel to the next along each axis, in millimetres.
using Spacing = std::array<double, 3>;
/// A part of a volume.
using Box = std::array<Interval, 3>;

constexpr int64_t voxels_in(const Index3& size) { return size[0] * size[1] * size[2]; }
constexpr Index3 size_of(const Box& box) { return {box[0].size(), box[1].size(), box[2].size()}; }
constexpr Box box_of(const Index3& size) { return {{{0, size[0]}, {0, size[1]}, {0, size[2]}}}; }

/// Axis i of the result is axis order[i], as in numpy.transpose.
template <class T>
constexpr std::array<T, 3> permuted(const std::array<T, 3>& values, const Index3& order) {
  return {values[order[0]], values[order[1]], values[order[2]]};
}

/// A batch of volumes as a tensor: [N, D, H * W, C], which is NDHWC byte for byte. A row is a
/// slice, so what divides images by rows divides volumes into slabs, and what pools an image's
/// pixels pools a volume's voxels. Only ops with windows need to be told the extent of a slice.
constexpr Shape volume_shape(int64_t batch, const Index3& size, int64_t channels) {
  return {batch, size[0], size[1] * size[2], channels};
}

/// One value a voxel, on the host.
template <class T>
struct Volume {
  Index3 size{};
  std::vector<T> values;

  Volume() = default;
  explicit Volume(const Index3& size, T fill = {}) : size(size), values(voxels_in(size), fill) {}

  T* row(int64_t z, int64_t y) { return values.data() + (z * size[1] + y) * size[2]; }
  const T* row(int64_t z, int64_t y) const { return values.data() + (z * size[1] + y) * size[2]; }
  bool operator==(const Volume&) const = default;
};

/// The images of one case, all on one grid.
struct Scan {
  std::vector<Volume<float>> channels;
  Spacing spacing{1, 1, 1};

  const Index3& size() const { return channels.at(0).size; }
};

/// The numbers that a data set's masks hold.
using LabelVolume = Volume<uint8_t>;

}  // namespace unet
