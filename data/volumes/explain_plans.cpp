// explain_plans(), of planner.h.
#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/format.h"
#include "data/volumes/planner.h"

namespace unet::data {
namespace {

/// In 2-D, without the axis of the slices.
template <class T>
std::string sides(const VolumePlans& plans, const std::array<T, 3>& values) {
  std::vector<std::string> words;
  for (int axis = plans.network.is_2d ? 1 : 0; axis < 3; ++axis)
    words.push_back(fmt::format("{:.4g}", static_cast<double>(values[axis])));
  return joined(words, "x");
}

std::string explain_spacing(const VolumePlans& plans) {
  const bool keeps_thin_slices =
      !plans.network.is_2d && plans.spacing[0] < 0.999 * plans.original_median_spacing[0];
  std::string text =
      fmt::format("{} mm, the cases' median{}", sides(plans, plans.spacing),
                  keeps_thin_slices ? ", but their 10th percentile across the thick slices" : "");
  if (plans.transpose_forward[0] != 0)
    text += fmt::format("; {} is the coarsest axis, so it comes first",
                        "zyx"[plans.transpose_forward[0]]);
  return text;
}

std::string explain_channel(const ChannelPlan& channel) {
  const IntensityStats& stats = channel.stats;
  switch (channel.scheme) {
    case IntensityScheme::kCt:
      return fmt::format(
          "clipped to the foreground's {:.4g} to {:.4g}, less its mean {:.4g}, over its deviation "
          "{:.4g}",
          stats.low, stats.high, stats.mean, stats.deviation);
    case IntensityScheme::kNone: return "as stored";
    case IntensityScheme::kRescale: return "each case's range becomes 0 to 1";
    case IntensityScheme::kRgb: return "divided by 255";
    case IntensityScheme::kZScore: break;
  }
  return channel.use_mask ? "z-score within each case's nonzero region" : "z-score of each case";
}

/// Neighbours that are treated alike are named together.
std::string explain_channels(const std::vector<ChannelPlan>& channels) {
  std::string text;
  for (size_t c = 0; c < channels.size(); ++c) {
    const std::string how = explain_channel(channels[c]);
    const bool is_last = c + 1 == channels.size();
    text += printable(channels[c].name);
    text += !is_last && explain_channel(channels[c + 1]) == how
                ? ", "
                : ": " + how + (is_last ? "" : "; ");
  }
  return text;
}

std::string explain_patch(const VolumePlans& plans) {
  double share = 1;
  for (int axis = plans.network.is_2d ? 1 : 0; axis < 3; ++axis)
    share *= std::min(static_cast<double>(plans.patch_size()[axis]) / plans.median_size[axis], 1.0);
  return fmt::format("{} voxels, which cover {} of the median {}, {}",
                     sides(plans, plans.patch_size()),
                     share == 1 ? "all" : fmt::format("{:.2g}%", std::min(100 * share, 99.0)),
                     plans.network.is_2d ? "slice" : "case", sides(plans, plans.median_size));
}

std::string explain_network(const VolumePlans& plans) {
  const NnUNetOptions& network = plans.network;
  Index3 deepest = network.total_stride(network.stages() - 1);
  for (int axis = 0; axis < 3; ++axis) deepest[axis] = network.patch_size[axis] / deepest[axis];
  std::string text =
      fmt::format("{}, {}: {} stages of {} features, down to {} voxels", plans.configuration,
                  network.residual ? "ResidualEncoderUNet" : "PlainConvUNet", network.stages(),
                  joined(network.features), sides(plans, deepest));
  if (!network.is_2d && network.kernel_sizes[0] != Index3{3, 3, 3})
    text += fmt::format("; kernels start at {}, as the slices are thick",
                        sides(plans, network.kernel_sizes[0]));
  return text;
}

}  // namespace

std::vector<PlanLine> explain_plans(const VolumePlans& plans) {
  return {{"spacing", explain_spacing(plans)},
          {"intensity", explain_channels(plans.channels)},
          {"patch", explain_patch(plans)},
          {"network", explain_network(plans)}};
}

}  // namespace unet::data
