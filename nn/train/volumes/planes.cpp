#include "nn/train/volumes/planes.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/image/labels.h"
#include "data/encode/png.h"
#include "kernels/argmax.h"
#include "kernels/cast.h"

namespace unet {
namespace {

constexpr int64_t kMaxPictureSide = 192;

/// One slice of a slab, in fp32, with its channels' padding.
std::vector<float> read_slice(const Tensor& slab, int64_t z) {
  const ConstView slice = slab.view().rows(0, {z, z + 1});
  const Tensor wide = Tensor::empty(slab.context(), slice.shape, DType::kF32);
  kernels::cast(slab.context().stream(), slice, wide.mutable_view());
  return wide.read<float>();
}

/// Over the ranks that share the patch.
void sum_over_slabs(const Tensor& slab, std::vector<float>& values) {
  if (!slab.partition()) return;
  Context& context = slab.context();
  const size_t count = values.size();
  const Tensor sums = Tensor::empty(context, Shape::vector(std::ssize(values)), DType::kF32);
  values.resize(padded(std::ssize(values)));
  sums.write(values);
  context.communicator().all_reduce(context.stream(), sums.mutable_view());
  values = sums.read<float>();
  values.resize(count);
}

// Both give places in the palette: a label's number; or the last of the regions, counted from 1.

std::vector<uint8_t> true_colours(const VolumeLabels& classes, const Tensor& labels) {
  std::vector<uint8_t> colours = labels.read<uint8_t>();
  if (!classes.has_regions()) return colours;
  std::array<uint8_t, 256> of_label{};
  for (uint8_t colour = 0; const VolumeLabels::Class& region : classes.classes) {
    ++colour;
    for (const int number : region.numbers) of_label[number] = colour;
  }
  of_label[kIgnoredLabel] = kIgnoredLabel;
  for (uint8_t& colour : colours) colour = of_label[colour];
  return colours;
}

std::vector<uint8_t> predicted_colours(const VolumeLabels& classes, const Tensor& logits) {
  const Shape shape = logits.shape();
  if (!classes.has_regions()) {
    const Tensor labels = Tensor::empty(logits.context(), shape.with_channels(1), DType::kU8);
    kernels::argmax(logits.context().stream(), logits.view(), labels.mutable_view());
    return labels.read<uint8_t>();
  }
  std::vector<uint8_t> colours(shape.pixels());
  for (int64_t z = 0; z < shape.h; ++z) {
    const std::vector<float> slice = read_slice(logits, z);
    for (int64_t i = 0; i < shape.w; ++i) {
      for (int64_t c = 0; c < shape.c; ++c) {
        if (slice[i * padded(shape.c) + c] > 0) colours[z * shape.w + i] = c + 1;
      }
    }
  }
  return colours;
}

/// A slice across one axis: for each of its voxels, the value and the two colours.
struct Plane {
  static constexpr int64_t kLayers = 3;

  Plane(const Index3& patch, int axis, int64_t place)
      : axis(axis),
        place(place),
        down(axis == 0 ? 1 : 0),
        across(axis == 2 ? 1 : 2),
        extent{patch[down], patch[across]},
        layers(extent.pixels() * kLayers) {}

  float* at(int64_t y, int64_t x) { return &layers[(y * extent.w + x) * kLayers]; }
  const float* at(int64_t y, int64_t x) const { return &layers[(y * extent.w + x) * kLayers]; }

  int axis;
  int64_t place;
  int down, across;  ///< The other two axes.
  Extent extent;
  std::vector<float> layers;
};

/// Calls visit(place in the patch, place in the slice) for each voxel of slice z.
template <class Visit>
void each_voxel(const Index3& patch, int64_t z, const Visit& visit) {
  for (int64_t y = 0; y < patch[1]; ++y) {
    for (int64_t x = 0; x < patch[2]; ++x) visit(Index3{z, y, x}, y * patch[2] + x);
  }
}

/// Each lies where the truth has most, or without any the prediction, or else in the middle.
std::vector<Plane> choose_planes(const VolumePlans& plans, const Tensor& slab,
                                 const std::vector<uint8_t>& truth,
                                 const std::vector<uint8_t>& predicted) {
  const Index3& patch = plans.patch_size();
  const Interval slices = slab.rows();
  std::vector<Plane> planes;
  for (int axis = 0; axis < (plans.network.is_2d ? 1 : 3); ++axis) {
    std::vector<float> counts(2 * patch[axis]);  // The truth's, and then the prediction's.
    for (int64_t z = slices.first; z < slices.end; ++z) {
      each_voxel(patch, z, [&](const Index3& voxel, int64_t i) {
        i += (z - slices.first) * slab.shape().w;
        if (truth[i] != 0 && truth[i] != kIgnoredLabel) ++counts[voxel[axis]];
        if (predicted[i] != 0) ++counts[patch[axis] + voxel[axis]];
      });
    }
    sum_over_slabs(slab, counts);
    auto most = std::max_element(counts.begin(), counts.begin() + patch[axis]);
    if (*most == 0) most = std::ranges::max_element(counts);
    planes.emplace_back(patch, axis,
                        *most > 0 ? (most - counts.begin()) % patch[axis] : patch[axis] / 2);
  }
  return planes;
}

/// From black to white, without the darkest and the brightest half percent.
std::pair<float, float> grey_range(const std::vector<Plane>& planes) {
  std::vector<float> values;
  for (const Plane& plane : planes) {
    for (size_t i = 0; i < plane.layers.size(); i += Plane::kLayers)
      values.push_back(plane.layers[i]);
  }
  std::ranges::sort(values);
  const size_t tail = values.size() / 200;
  return {values[tail], std::max(values[values.size() - 1 - tail], values[tail] + 1e-3F)};
}

/// In the middle of a square of `side` pixels, each `step` millimetres wide.
data::Raster draw(const Plane& plane, int layer, std::pair<float, float> greys, int64_t side,
                  double step, const Spacing& spacing) {
  static const std::vector<data::Colour> palette = data::class_palette();
  const auto voxel_at = [&](int64_t pixel, int axis, int64_t length) {
    const double offset = (static_cast<double>(2 * pixel + 1 - side) / 2) * step / spacing[axis];
    return static_cast<int64_t>(std::floor(offset + static_cast<double>(length) / 2));
  };
  std::vector<uint8_t> rgb(3 * side * side);
  for (int64_t i = 0; i < side * side; ++i) {
    const int64_t y = voxel_at(i / side, plane.down, plane.extent.h);
    const int64_t x = voxel_at(i % side, plane.across, plane.extent.w);
    if (!Rect::all(plane.extent).contains(y, x)) continue;
    const float* const voxel = plane.at(y, x);
    const float grey =
        std::clamp((voxel[0] - greys.first) / (greys.second - greys.first), 0.F, 1.F);
    const auto colour = layer == 0 ? 0 : static_cast<size_t>(voxel[layer]);
    for (int band = 0; band < 3; ++band) {
      rgb[3 * i + band] = colour == 0 ? static_cast<uint8_t>(255 * grey) : palette[colour][band];
    }
  }
  return data::Raster::of({side, side}, 3, rgb);
}

}  // namespace

std::vector<data::Raster> draw_planes(const VolumePlans& plans, const Tensor& image,
                                      const Tensor& labels, const Tensor& logits) {
  if (!image.context().device().runs_kernels()) return {};
  const Index3& patch = plans.patch_size();
  const std::vector<uint8_t> truth = true_colours(plans.labels, labels);
  const std::vector<uint8_t> predicted = predicted_colours(plans.labels, logits);
  std::vector<Plane> planes = choose_planes(plans, image, truth, predicted);

  const Interval slices = image.rows();
  for (int64_t z = slices.first; z < slices.end; ++z) {
    const std::vector<float> slice = read_slice(image, z - slices.first);
    const int64_t start = (z - slices.first) * image.shape().w;
    each_voxel(patch, z, [&](const Index3& voxel, int64_t i) {
      for (Plane& plane : planes) {
        if (voxel[plane.axis] != plane.place) continue;
        float* const layers = plane.at(voxel[plane.down], voxel[plane.across]);
        layers[0] = slice[i * padded(image.channels())];
        layers[1] = truth[start + i];
        layers[2] = predicted[start + i];
      }
    });
  }
  for (Plane& plane : planes) sum_over_slabs(image, plane.layers);

  double longest = 0;  // In millimetres.
  for (int axis = plans.network.is_2d ? 1 : 0; axis < 3; ++axis)
    longest = std::max(longest, static_cast<double>(patch[axis]) * plans.spacing[axis]);
  const int64_t side = std::min(std::ranges::max(patch), kMaxPictureSide);
  const std::pair<float, float> greys = grey_range(planes);
  std::vector<data::Raster> pictures;
  pictures.reserve(planes.size() * Plane::kLayers);
  for (const Plane& plane : planes) {
    for (int layer = 0; layer < Plane::kLayers; ++layer) {
      pictures.push_back(
          draw(plane, layer, greys, side, longest / static_cast<double>(side), plans.spacing));
    }
  }
  return pictures;
}

}  // namespace unet
