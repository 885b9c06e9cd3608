#include "data/volumes/planner.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/volume/plans_json.h"
#include "data/volumes/volume_file.h"

namespace unet::data {
namespace {

/// A size in voxels that need not be whole, such as a median.
using Size = std::array<double, 3>;

constexpr double kAnisotropy = 3;
constexpr int64_t kMinMapSide = 4;
constexpr int64_t kFirstFeatures = 32;
constexpr int64_t kConvsPerStage = 2;
constexpr int64_t kMinBatch = 2;
constexpr double kMaxShareInBatch = 0.05;  // Of the data set's voxels.

/// What differs between 3-D and 2-D. nnU-Net's figures are for a GPU of 8 GB.
struct Dimensions {
  int first_axis;  ///< The network works along this one and those after it.
  double first_patch_voxels;
  int64_t max_features;
  double batch_elements;  ///< The outputs of all layers that a batch may have.
};
constexpr Dimensions k3d{0, 256.0 * 256 * 256, 320, 2 * 560e6};
constexpr Dimensions k2d{1, 2048.0 * 2048, 512, 12 * 85e6};

double product(const Size& size) { return size[0] * size[1] * size[2]; }
Size as_size(const Index3& size) {
  return {static_cast<double>(size[0]), static_cast<double>(size[1]), static_cast<double>(size[2])};
}

/// As NumPy's, with `rank` from 0 to 1.
double percentile(std::vector<double> values, double rank) {
  std::ranges::sort(values);
  const double place = rank * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(place);
  const double low = values[below];
  const double high = values[std::min(below + 1, values.size() - 1)];
  return low + (high - low) * (place - static_cast<double>(below));
}

using OfCase = std::function<Size(const Fingerprint::Case&)>;

/// For each axis.
Size percentiles(const Fingerprint& fingerprint, const OfCase& of, double rank = 0.5) {
  Size result;
  std::vector<double> values(fingerprint.cases.size());
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::transform(fingerprint.cases, values.begin(),
                           [&](const Fingerprint::Case& one) { return of(one)[axis]; });
    result[axis] = percentile(values, rank);
  }
  return result;
}

Size cropped_size(const Fingerprint::Case& one) { return as_size(size_of(one.crop)); }

/// Halves round to even, as in Python.
Size resampled(Size size, const Spacing& from, const Spacing& to) {
  for (int axis = 0; axis < 3; ++axis)
    size[axis] = std::max(std::nearbyint(from[axis] / to[axis] * size[axis]), 1.0);
  return size;
}

int64_t coarsest_axis(const Spacing& spacing) {
  return std::ranges::max_element(spacing) - spacing.begin();
}

/// The median. Few and thick slices keep more of their detail, by the 10th percentile.
Spacing target_spacing(const Fingerprint& fingerprint) {
  Spacing target = percentiles(fingerprint, &Fingerprint::Case::spacing);
  const Size size = percentiles(fingerprint, cropped_size);
  const int64_t axis = coarsest_axis(target);
  const int64_t a = (axis + 1) % 3;
  const int64_t b = (axis + 2) % 3;
  const double in_plane = std::max(target[a], target[b]);
  if (target[axis] > kAnisotropy * in_plane &&
      size[axis] * kAnisotropy < std::min(size[a], size[b])) {
    const double thin = percentiles(fingerprint, &Fingerprint::Case::spacing, 0.1)[axis];
    target[axis] = thin < in_plane ? in_plane + 1e-5 : thin;
  }
  return target;
}

/// The network that suits a patch, which it rounds up to a multiple of its total stride.
NnUNetOptions network_for(const Dimensions& dimensions, Spacing spacing, const Size& patch) {
  const int first = dimensions.first_axis;
  NnUNetOptions network{.is_2d = first == 1, .strides = {{1, 1, 1}}};
  Size size = patch;
  Index3 kernel{1, 1, 1};
  while (true) {
    std::vector<int> halved;
    double finest_halved = HUGE_VAL;
    for (int axis = first; axis < 3; ++axis) {
      if (size[axis] < 2 * kMinMapSide) continue;
      halved.push_back(axis);
      finest_halved = std::min(finest_halved, spacing[axis]);
    }
    std::erase_if(halved, [&](int axis) { return spacing[axis] / finest_halved >= 2; });
    if (halved.empty() || (halved.size() == 1 && size[halved[0]] < 3 * kMinMapSide)) break;

    const double finest = *std::min_element(spacing.begin() + first, spacing.end());
    for (int axis = first; axis < 3; ++axis) {
      if (spacing[axis] / finest < 2) kernel[axis] = 3;
    }
    network.kernel_sizes.push_back(kernel);
    Index3& stride = network.strides.emplace_back(Index3{1, 1, 1});
    for (const int axis : halved) {
      stride[axis] = 2;
      spacing[axis] *= 2;
      size[axis] = std::ceil(size[axis] / 2);
    }
  }
  network.kernel_sizes.push_back({network.is_2d ? 1 : 3, 3, 3});

  const int64_t stages = std::ssize(network.strides);
  for (int64_t features = kFirstFeatures; network.stages() < stages;
       features = std::min(2 * features, dimensions.max_features))
    network.features.push_back(features);
  network.encoder_depths.assign(stages, kConvsPerStage);
  network.decoder_depths.assign(stages - 1, kConvsPerStage);
  const Index3 total = network.total_stride(stages - 1);
  for (int axis = 0; axis < 3; ++axis)
    network.patch_size[axis] = round_up(static_cast<int64_t>(std::ceil(patch[axis])), total[axis]);
  return network;
}

Index3 deepest_stride(const NnUNetOptions& network) {
  return network.total_stride(network.stages() - 1);
}

/// nnU-Net's measure of memory: one sample's outputs of all convolutions and the last head.
double output_elements(const NnUNetOptions& network, int64_t head_channels) {
  const double voxels = product(as_size(network.patch_size));
  double elements = voxels * static_cast<double>(head_channels);
  for (int64_t stage = 0; stage < network.stages(); ++stage) {
    const int64_t layers = stage + 1 < network.stages() ? 2 * kConvsPerStage + 1 : kConvsPerStage;
    elements += voxels / product(as_size(network.total_stride(stage))) *
                static_cast<double>(layers * network.features[stage]);
  }
  return elements;
}

/// The largest patch of which the smallest batch fits, from a cube in space cut to the median case.
NnUNetOptions plan_network(const Dimensions& dimensions, const Spacing& spacing, const Size& median,
                           int64_t head_channels) {
  const int first = dimensions.first_axis;
  double density = 1;
  for (int axis = first; axis < 3; ++axis) density *= 1 / spacing[axis];
  const double side = std::pow(dimensions.first_patch_voxels / density, 1.0 / (3 - first));
  Size patch{1, 1, 1};
  for (int axis = first; axis < 3; ++axis)
    patch[axis] = std::clamp(std::nearbyint(1 / spacing[axis] * side), 1.0, median[axis]);

  NnUNetOptions network = network_for(dimensions, spacing, patch);
  while (kMinBatch * output_elements(network, head_channels) > dimensions.batch_elements) {
    patch = as_size(network.patch_size);
    const auto share = [&](int axis) { return patch[axis] > 1 ? patch[axis] / median[axis] : 0; };
    const int axis = std::ranges::max({2, 1, 0}, {}, share);  // The last of equals.
    // The shorter patch may be halved once less, and then a smaller step will do.
    Size shorter = patch;
    shorter[axis] -= static_cast<double>(deepest_stride(network)[axis]);
    patch[axis] -=
        static_cast<double>(deepest_stride(network_for(dimensions, spacing, shorter))[axis]);
    network = network_for(dimensions, spacing, patch);
  }
  return network;
}

/// Whether nnU-Net would also plan 3d_lowres. It coarsens the spacing until a patch covers a
/// quarter of the median case, and keeps the result if that has at most half of the voxels.
bool has_low_resolution_stage(const Spacing& full, const Size& median, int64_t head_channels) {
  constexpr double kMinCoverage = 0.25;
  constexpr double kCoarsening = 1.03;
  Spacing spacing = full;
  Size size = median;
  double voxels = product(median);
  while (product(as_size(plan_network(k3d, spacing, size, head_channels).patch_size)) / voxels <
         kMinCoverage) {
    const double coarsest = std::ranges::max(spacing);
    const bool is_even = coarsest / std::ranges::min(spacing) <= 2;
    voxels = 1;
    for (int axis = 0; axis < 3; ++axis) {
      if (is_even || coarsest / spacing[axis] > 2) spacing[axis] *= kCoarsening;
      voxels *= full[axis] / spacing[axis] * median[axis];
    }
    size = resampled(median, full, spacing);
    if (product(median) / voxels >= 2) return true;
  }
  return false;
}

std::vector<ChannelPlan> plan_channels(const VolumeSurvey& survey) {
  constexpr double kMaxCroppedShare = 0.75;
  const double kept = percentiles(survey.fingerprint, [](const Fingerprint::Case& one) {
    return Size{product(cropped_size(one)) / product(as_size(one.size))};
  })[0];
  std::vector<ChannelPlan> channels;
  channels.reserve(survey.channel_names.size());
  for (const std::string& name : survey.channel_names) {
    const IntensityScheme scheme = scheme_for(name);
    channels.push_back({name, scheme, scheme == IntensityScheme::kZScore && kept < kMaxCroppedShare,
                        survey.fingerprint.channels.at(channels.size())});
  }
  return channels;
}

void require_sizes_in_limit(const VolumeDataset& dataset, const Spacing& target) {
  for (size_t i = 0; i < dataset.cases.size(); ++i) {
    const Fingerprint::Case& one = dataset.survey.fingerprint.cases.at(i);
    if (product(resampled(cropped_size(one), one.spacing, target)) <= kMaxVoxels) continue;
    throw InputError(
        "{}: resampled from its spacing of {} mm to the set's {}, it would have over {} voxels; "
        "check its units",
        dataset.cases[i].images[0].string(), joined(one.spacing, " x "), joined(target, " x "),
        kMaxVoxels);
  }
}

}  // namespace

VolumePlans plan_experiment(const VolumeDataset& dataset, const PlannerOptions& options) {
  const bool is_2d = options.configuration == "2d";
  if (!is_2d && options.configuration != "3d_fullres")
    throw InputError("there is no configuration {}: 3d_fullres and 2d can be planned",
                     options.configuration);
  const Dimensions& dimensions = is_2d ? k2d : k3d;
  const Fingerprint& fingerprint = dataset.survey.fingerprint;
  const VolumeLabels& labels = dataset.survey.labels;
  VolumePlans plans{.dataset_name = dataset.name,
                    .configuration = options.configuration,
                    .file_ending = dataset.file_ending,
                    .channels = plan_channels(dataset.survey),
                    .labels = labels,
                    .mirror_axes = {!is_2d, true, true}};

  const Spacing target = target_spacing(fingerprint);
  require_sizes_in_limit(dataset, target);
  Index3& order = plans.transpose_forward;
  const int64_t coarsest = coarsest_axis(target);
  std::rotate(order.begin(), order.begin() + coarsest, order.begin() + coarsest + 1);
  const auto median_of = [&](const OfCase& of) {
    return permuted(percentiles(fingerprint, of), order);
  };
  plans.spacing = permuted(target, order);
  plans.median_size = median_of([&](const Fingerprint::Case& one) {
    return resampled(cropped_size(one), one.spacing, target);
  });
  plans.original_median_spacing = median_of(&Fingerprint::Case::spacing);
  std::ranges::transform(median_of(cropped_size), plans.original_median_size.begin(),
                         [](double side) { return std::llrint(side); });
  if (!is_2d && plans.median_size[0] == 1)
    throw InputError(
        "the cases are single slices, so the configuration must be 2d, not 3d_fullres");
  if (is_2d && options.patch_size && (*options.patch_size)[0] != 1)
    throw InputError("a patch of the 2d configuration is one slice, not {}",
                     joined(*options.patch_size, "x"));

  // nnU-Net counts a channel for each entry of `labels`, though two may have no output.
  const int64_t heads =
      labels.outputs() + int{labels.has_regions()} + int{labels.ignore.has_value()};
  plans.network = options.patch_size
                      ? network_for(dimensions, plans.spacing, as_size(*options.patch_size))
                      : plan_network(dimensions, plans.spacing, plans.median_size, heads);
  if (const int64_t stages = plans.network.stages(); stages < 2 || stages > kMaxStages) {
    throw InputError("a patch of {} voxels is too {}", joined(plans.patch_size(), "x"),
                     stages < 2 ? "small to be halved even once; give it sides of 12 or more"
                                : fmt::format("large: it would need over {} stages", kMaxStages));
  }
  const double fitting = dimensions.batch_elements / output_elements(plans.network, heads);
  const double covering = product(plans.median_size) *
                          static_cast<double>(fingerprint.cases.size()) * kMaxShareInBatch /
                          product(as_size(plans.patch_size()));
  plans.batch_size = std::max<int64_t>(std::llrint(std::min(fitting, covering)), kMinBatch);
  plans.batch_dice = is_2d || has_low_resolution_stage(plans.spacing, plans.median_size, heads);
  return plans;
}

}  // namespace unet::data
