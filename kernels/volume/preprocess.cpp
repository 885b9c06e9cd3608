#include "kernels/volume/preprocess.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/volume/cropping.h"
#include "core/volume/intensities.h"
#include "kernels/volume/resample.h"

namespace unet {
namespace {

/// More than any scanner gives, and reached by a spacing in the wrong unit.
constexpr double kMaxResampledVoxels = 0x1p35;
constexpr double kMaxResampledSide = 0x1p20;

int nearest_axis_between(const Spacing& from, const Spacing& to) {
  for (const Spacing& spacing : {from, to}) {
    const auto [finest, coarsest] = std::ranges::minmax(spacing);
    if (coarsest / finest <= 3) continue;
    if (std::ranges::count(spacing, coarsest) > 1) break;
    return static_cast<int>(std::ranges::max_element(spacing) - spacing.begin());
  }
  return -1;
}

void require_room(const ScanGeometry& geometry, int64_t channels) {
  const int64_t bytes = voxels_in(geometry.resampled) * channels * int64_t{sizeof(float)};
  const int64_t free = make_cpu_driver()->free_bytes();
  if (free > 0 && bytes > free)
    throw DoesNotFit(
        "at the network's spacing it has {} voxels, which take {}, but the host has {} free; check "
        "that its spacing is right, and in millimetres",
        joined(geometry.resampled, "x"), format_bytes(bytes), format_bytes(free));
}

}  // namespace

ScanGeometry ScanGeometry::of(const Index3& size, const Spacing& spacing, const Box& crop,
                              const VolumePlans& plans) {
  if (!std::ranges::all_of(spacing, [](double step) { return std::isfinite(step) && step > 0; }))
    throw InputError("its spacing is {}, but must be above 0", joined(spacing, " x "));
  const Spacing own = permuted(spacing, plans.transpose_forward);
  Spacing target = plans.spacing;
  if (plans.network.is_2d) target[0] = own[0];

  ScanGeometry geometry{.original = size,
                        .crop = crop,
                        .cropped = permuted(size_of(crop), plans.transpose_forward),
                        .nearest_axis = nearest_axis_between(own, target),
                        .nearest_axis_back = nearest_axis_between(target, own)};
  double voxels = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const double side =
        std::nearbyint(own[axis] / target[axis] * static_cast<double>(geometry.cropped[axis]));
    voxels *= side;
    if (side < 1 || side > kMaxResampledSide || voxels > kMaxResampledVoxels)
      throw InputError(
          "its spacing, {:.4g} x {:.4g} x {:.4g}, is so far from the network's, {:.4g} x {:.4g} x "
          "{:.4g}, that it would have {} voxels; both should be in millimetres",
          own[0], own[1], own[2], target[0], target[1], target[2], side < 1 ? "no" : "too many");
    geometry.resampled[axis] = static_cast<int64_t>(side);
  }
  return geometry;
}

PreparedScan prepare_scan(Context& context, const VolumePlans& plans, Scan scan,
                          LabelVolume labels) {
  if (scan.channels.size() != plans.channels.size())
    throw InputError("it has {} channels, but the network takes {}", scan.channels.size(),
                     plans.channels.size());
  const bool has_labels = !labels.values.empty();
  if (has_labels && labels.size != scan.size())
    throw InputError("its mask is {}, and its image {}", joined(labels.size, "x"),
                     joined(scan.size(), "x"));
  const auto geometry = ScanGeometry::of(scan.size(), scan.spacing, nonzero_box(scan), plans);
  if (geometry.resampled != geometry.cropped) require_room(geometry, std::ssize(scan.channels));
  for (Volume<float>& channel : scan.channels)
    channel = cropped(std::move(channel), geometry.crop, plans.transpose_forward);

  Volume<uint8_t> inside;
  if (has_labels || std::ranges::any_of(plans.channels, &ChannelPlan::use_mask))
    inside = nonzero_mask(scan);
  if (has_labels) {
    labels = cropped(std::move(labels), geometry.crop, plans.transpose_forward);
    for (size_t i = 0; i < labels.values.size(); ++i) {
      if (labels.values[i] != 0) inside.values[i] = 1;
      if (inside.values[i] == 0) labels.values[i] = kOutsideLabel;
    }
  }
  for (size_t c = 0; c < scan.channels.size(); ++c)
    normalize_intensities(scan.channels[c], plans.channels[c], inside);

  if (geometry.resampled != geometry.cropped) {
    for (Volume<float>& channel : scan.channels)
      channel =
          kernels::resample_image(context, channel, geometry.resampled, geometry.nearest_axis);
    if (has_labels)
      labels = kernels::resample_labels(context, labels, geometry.resampled, geometry.nearest_axis);
  }
  return {geometry, std::move(scan.channels), std::move(labels)};
}

}  // namespace unet
