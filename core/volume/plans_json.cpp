#include "core/volume/plans_json.h"

#include <algorithm>
#include <utility>

#include "core/format.h"
#include "core/volume/json_fields.h"

namespace unet {
namespace {

constexpr int64_t kMaxPatchSide = 8192;
constexpr int64_t kMaxFeatures = 4096;
constexpr int64_t kMaxStageDepth = 64;
constexpr int kMaxAncestors = 16;

constexpr const char* kPlain = "PlainConvUNet";
constexpr const char* kResidual = "ResidualEncoderUNet";
constexpr const char* kReorientingReader = "NibabelIOWithReorient";
constexpr const char* kStatsKey = "foreground_intensity_properties_per_channel";

using StatsField = std::pair<const char*, double IntensityStats::*>;
constexpr std::array kStatsFields{StatsField{"max", &IntensityStats::max},
                                  StatsField{"mean", &IntensityStats::mean},
                                  StatsField{"median", &IntensityStats::median},
                                  StatsField{"min", &IntensityStats::min},
                                  StatsField{"percentile_00_5", &IntensityStats::low},
                                  StatsField{"percentile_99_5", &IntensityStats::high},
                                  StatsField{"std", &IntensityStats::deviation}};

/// What a configuration may set, but libunet has only nnU-Net's default for.
OrderedJson fixed_preprocessing() {
  OrderedJson fixed{{"preprocessor_name", "DefaultPreprocessor"}};
  for (const std::string what : {"data", "seg", "probabilities"}) {
    fixed["resampling_fn_" + what] = "resample_data_or_seg_to_shape";
    fixed["resampling_fn_" + what + "_kwargs"] = {{"is_seg", what == "seg"},
                                                  {"order", what == "data" ? 3 : 1},
                                                  {"order_z", 0},
                                                  {"force_separate_z", nullptr}};
  }
  return fixed;
}

/// The same for a network.
OrderedJson fixed_layers(bool is_2d) {
  const int axes = is_2d ? 2 : 3;
  return {{"conv_op", fmt::format("torch.nn.modules.conv.Conv{}d", axes)},
          {"conv_bias", true},
          {"norm_op", fmt::format("torch.nn.modules.instancenorm.InstanceNorm{}d", axes)},
          {"norm_op_kwargs", {{"eps", 1e-5}, {"affine", true}}},
          {"dropout_op", nullptr},
          {"dropout_op_kwargs", nullptr},
          {"nonlin", "torch.nn.LeakyReLU"},
          {"nonlin_kwargs", {{"inplace", true}, {"negative_slope", 0.01}}}};
}

/// Python finds a class under several modules' names.
std::string class_name(const std::string& path) { return path.substr(path.rfind('.') + 1); }

void require_fixed(const OrderedJson& given, const OrderedJson& fixed, const std::string& path) {
  for (const auto& [key, wanted] : fixed.items()) {
    if (!given.contains(key) || key == "inplace" || key == "is_seg") continue;
    const OrderedJson& value = given.at(key);
    if (wanted.is_object() && value.is_object()) {
      require_fixed(value, wanted, path + key + '.');
    } else if (value.is_string() && wanted.is_string() ? class_name(value) != class_name(wanted)
                                                       : value != wanted) {
      throw InputError("its {}{} is {}, but libunet has only {}", path, key, dump_json(value),
                       dump_json(wanted));
    }
  }
}

OrderedJson with_inherited(const OrderedJson& all, const std::string& name, int depth = 0) {
  if (!all.contains(name)) throw InputError("it has no configuration \"{}\"", name);
  if (depth > kMaxAncestors) throw InputError("its configurations inherit from each other");
  const OrderedJson& own = all.at(name);
  if (!own.contains("inherits_from")) return own;
  OrderedJson merged = with_inherited(all, own.at("inherits_from"), depth + 1);
  merged.update(own);
  return merged;
}

/// Before version 2.3, nnU-Net described the network in the configuration itself.
OrderedJson architecture_of(const OrderedJson& configuration) {
  if (!configuration.contains("UNet_class_name")) return json_field(configuration, "architecture");
  const auto width = [&](const char* key) {
    return json_integer(json_field(configuration, key), key, 1, kMaxFeatures);
  };
  const OrderedJson& depths = json_field(configuration, "n_conv_per_stage_encoder");
  OrderedJson layers{
      {"n_stages", depths.size()},
      {"kernel_sizes", json_field(configuration, "conv_kernel_sizes")},
      {"strides", json_field(configuration, "pool_op_kernel_sizes")},
      {"n_conv_per_stage", depths},
      {"n_blocks_per_stage", depths},
      {"n_conv_per_stage_decoder", json_field(configuration, "n_conv_per_stage_decoder")}};
  for (int64_t stage = 0; stage < std::min<int64_t>(std::ssize(depths), kMaxStages); ++stage) {
    layers["features_per_stage"].push_back(
        std::min(width("UNet_base_num_features") << stage, width("unet_max_num_features")));
  }
  return {{"network_class_name", configuration.at("UNet_class_name")}, {"arch_kwargs", layers}};
}

/// One number stands for all.
OrderedJson spread(const OrderedJson& value, std::string_view what, int64_t length) {
  return value.is_number() ? OrderedJson(length, value) : json_list(value, what, length);
}

Index3 read_index(const OrderedJson& value, std::string_view what, bool is_2d, int64_t max) {
  Index3 index{1, 1, 1};
  for (int axis = int{is_2d}; const OrderedJson& number : spread(value, what, 3 - int{is_2d}))
    index[axis++] = json_integer(number, what, 1, max);
  return index;
}

NnUNetOptions read_network(const OrderedJson& configuration) {
  const OrderedJson architecture = architecture_of(configuration);
  const std::string kind = class_name(json_field(architecture, "network_class_name"));
  if (kind != kPlain && kind != kResidual)
    throw InputError("its network is a {}, but libunet has only {} and {}", kind, kPlain,
                     kResidual);
  const OrderedJson& patch = json_field(configuration, "patch_size");
  NnUNetOptions network{.residual = kind == kResidual, .is_2d = patch.size() == 2};
  network.patch_size = read_index(patch, "patch_size", network.is_2d, kMaxPatchSide);

  const OrderedJson& layers = json_field(architecture, "arch_kwargs");
  require_fixed(layers, fixed_layers(network.is_2d), "");
  const int64_t stages = json_integer(json_field(layers, "n_stages"), "n_stages", 2, kMaxStages);
  const auto counts = [&](const char* key, int64_t length, int64_t max) {
    std::vector<int64_t> all(length);
    std::ranges::transform(spread(json_field(layers, key), key, length), all.begin(),
                           [&](const OrderedJson& one) { return json_integer(one, key, 1, max); });
    return all;
  };
  const auto boxes = [&](const char* key, int64_t max) {
    std::vector<Index3> all(stages);
    std::ranges::transform(
        spread(json_field(layers, key), key, stages), all.begin(),
        [&](const OrderedJson& one) { return read_index(one, key, network.is_2d, max); });
    return all;
  };
  network.features = counts("features_per_stage", stages, kMaxFeatures);
  network.kernel_sizes = boxes("kernel_sizes", 7);
  network.strides = boxes("strides", 2);
  network.encoder_depths =
      counts(network.residual ? "n_blocks_per_stage" : "n_conv_per_stage", stages, kMaxStageDepth);
  network.decoder_depths = counts("n_conv_per_stage_decoder", stages - 1, kMaxStageDepth);

  if (network.strides[0] != Index3{1, 1, 1})
    throw InputError(
        "its first stage has a stride, so its masks would be smaller than its patches");
  const Index3 unit = network.total_stride(stages - 1);
  for (int axis = 0; axis < 3; ++axis) {
    if (network.patch_size[axis] % unit[axis] != 0)
      throw InputError("its patch_size, {}, is no multiple of its total stride, {}",
                       joined(network.patch_size, "x"), joined(unit, "x"));
    for (const Index3& size : network.kernel_sizes) {
      if (size[axis] % 2 == 0) throw InputError("its kernel_sizes must be odd");
    }
  }
  return network;
}

std::vector<ChannelPlan> read_channels(const OrderedJson& plans, const OrderedJson& configuration,
                                       const std::vector<std::string>& names) {
  const auto per_channel = [&](const char* key) {
    return json_list(json_field(configuration, key), key, std::ssize(names));
  };
  std::vector<ChannelPlan> channels(names.size());
  for (size_t c = 0; c < names.size(); ++c) {
    const std::string scheme = per_channel("normalization_schemes")[c];
    if (!named<IntensityScheme>(scheme))
      throw InputError("it normalises by {}, but libunet has only {}", scheme,
                       joined(kNames<IntensityScheme>));
    channels[c] = {names[c], *named<IntensityScheme>(scheme), per_channel("use_mask_for_norm")[c]};
    const OrderedJson& stats = json_field(json_field(plans, kStatsKey), std::to_string(c));
    for (const auto& [key, field] : kStatsFields) {
      if (stats.value(key, OrderedJson()).is_number()) channels[c].stats.*field = stats.at(key);
    }
    // A set without foreground has no statistics, and only CT needs any.
    for (const char* key : {"mean", "std", "percentile_00_5", "percentile_99_5"}) {
      if (channels[c].scheme == IntensityScheme::kCt && !json_field(stats, key).is_number())
        throw InputError("the {} of its CT channel is no number", key);
    }
  }
  return channels;
}

/// The last of three values, from a list that has two in 2-D.
template <class T>
void read_last(const OrderedJson& list, std::array<T, 3>& values) {
  if (list.size() <= values.size())
    std::ranges::copy_backward(list.get<std::vector<T>>(), values.end());
}

VolumePlans read_all(const OrderedJson& plans, const OrderedJson& dataset,
                     const std::string& name) {
  const OrderedJson configuration = with_inherited(json_field(plans, "configurations"), name);
  if (!configuration.value("previous_stage", OrderedJson()).is_null())
    throw InputError("{} is a stage of a cascade, which libunet does not run; use 3d_fullres or {}",
                     name, configuration.at("previous_stage").get<std::string>());
  require_fixed(plans, {{"label_manager", "LabelManager"}}, "");
  require_fixed(configuration, fixed_preprocessing(), "");

  VolumePlans result{.dataset_name = plans.value("dataset_name", ""),
                     .configuration = name,
                     .file_ending = dataset.value("file_ending", ".nii.gz"),
                     .channels = read_channels(plans, configuration, read_channel_names(dataset)),
                     .labels = read_volume_labels(dataset),
                     .reorients = plans.value("image_reader_writer", "") == kReorientingReader,
                     .network = read_network(configuration),
                     .batch_size = json_integer(configuration.value("batch_size", OrderedJson(2)),
                                                "batch_size", 1, 1 << 20),
                     .batch_dice = configuration.value("batch_dice", false)};
  const bool is_2d = result.network.is_2d;
  result.mirror_axes[0] = !is_2d;
  const OrderedJson order =
      json_list(json_field(plans, "transpose_forward"), "transpose_forward", 3);
  for (int axis = 0; axis < 3; ++axis)
    result.transpose_forward[axis] = json_integer(order[axis], "transpose_forward", 0, 2);
  if (!std::ranges::is_permutation(result.transpose_forward, Index3{0, 1, 2}))
    throw InputError("its transpose_forward is no order of three axes");
  read_last(json_list(json_field(configuration, "spacing"), "spacing", is_2d ? 2 : 3),
            result.spacing);
  if (std::ranges::min(result.spacing) <= 0) throw InputError("its spacing must be above 0");

  const OrderedJson none = OrderedJson::array();
  read_last(configuration.value("median_image_size_in_voxels", none), result.median_size);
  read_last(plans.value("original_median_spacing_after_transp", none),
            result.original_median_spacing);
  const OrderedJson shape = plans.value("original_median_shape_after_transp", none);
  for (size_t axis = 0; shape.size() == 3 && axis < 3; ++axis)
    result.original_median_size[axis] =
        json_integer(shape.at(axis), "its median shape", 0, 1 << 30);
  return result;
}

/// Without the first in 2-D.
template <class T>
OrderedJson axes_json(const std::array<T, 3>& values, bool is_2d) {
  return std::vector<T>(values.begin() + int{is_2d}, values.end());
}

OrderedJson architecture_json(const NnUNetOptions& network) {
  OrderedJson layers{{"n_stages", network.stages()}, {"features_per_stage", network.features}};
  for (int64_t stage = 0; stage < network.stages(); ++stage) {
    layers["kernel_sizes"].push_back(axes_json(network.kernel_sizes[stage], network.is_2d));
    layers["strides"].push_back(axes_json(network.strides[stage], network.is_2d));
  }
  layers[network.residual ? "n_blocks_per_stage" : "n_conv_per_stage"] = network.encoder_depths;
  layers["n_conv_per_stage_decoder"] = network.decoder_depths;
  layers.update(fixed_layers(network.is_2d));
  return {{"network_class_name", fmt::format("dynamic_network_architectures.architectures.unet.{}",
                                             network_class(network))},
          {"arch_kwargs", layers},
          {"_kw_requires_import", {"conv_op", "norm_op", "dropout_op", "nonlin"}}};
}

}  // namespace

const char* network_class(const NnUNetOptions& network) {
  return network.residual ? kResidual : kPlain;
}

VolumePlans read_plans(const OrderedJson& plans, const OrderedJson& dataset,
                       const std::string& configuration) {
  try {
    return read_all(plans, dataset, configuration);
  } catch (const OrderedJson::exception& error) {
    const std::string_view cause = error.what();
    throw InputError("a field is not as nnU-Net writes it: {}", cause.substr(cause.find("] ") + 2));
  }
}

OrderedJson plans_json(const VolumePlans& plans) {
  const bool is_2d = plans.network.is_2d;
  OrderedJson configuration{{"data_identifier", "nnUNetPlans_" + plans.configuration},
                            {"batch_size", plans.batch_size},
                            {"patch_size", axes_json(plans.patch_size(), is_2d)},
                            {"median_image_size_in_voxels", axes_json(plans.median_size, is_2d)},
                            {"spacing", axes_json(plans.spacing, is_2d)}};
  OrderedJson stats;
  for (int c = 0; const ChannelPlan& channel : plans.channels) {
    configuration["normalization_schemes"].push_back(name_of(channel.scheme));
    configuration["use_mask_for_norm"].push_back(channel.use_mask);
    OrderedJson& own = stats[std::to_string(c++)];
    for (const auto& [key, field] : kStatsFields) own[key] = channel.stats.*field;
  }
  configuration.update(fixed_preprocessing());
  configuration["architecture"] = architecture_json(plans.network);
  configuration["batch_dice"] = plans.batch_dice;

  Index3 backward{};
  for (int axis = 0; axis < 3; ++axis) backward[plans.transpose_forward[axis]] = axis;
  const char* const reader = plans.file_ending.starts_with(".tif") ? "Tiff3DIO" : "SimpleITKIO";
  return {{"dataset_name", plans.dataset_name},
          {"plans_name", "nnUNetPlans"},
          {"original_median_spacing_after_transp", plans.original_median_spacing},
          {"original_median_shape_after_transp", plans.original_median_size},
          {"image_reader_writer", plans.reorients ? kReorientingReader : reader},
          {"transpose_forward", plans.transpose_forward},
          {"transpose_backward", backward},
          {"configurations", OrderedJson::object({{plans.configuration, configuration}})},
          {"experiment_planner_used", "ExperimentPlanner"},
          {"label_manager", "LabelManager"},
          {kStatsKey, stats}};
}

}  // namespace unet
