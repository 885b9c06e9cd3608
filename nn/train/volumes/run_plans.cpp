#include "nn/train/volumes/run_plans.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/volume/plans_json.h"
#include "data/volumes/planner.h"

namespace unet {
namespace {

std::optional<Index3> asked_patch(const std::vector<int64_t>& sides, bool is_2d) {
  if (sides.empty()) return std::nullopt;
  if (sides.size() == 1) return Index3{is_2d ? 1 : sides[0], sides[0], sides[0]};
  if (sides.size() == (is_2d ? 2 : 3))
    return is_2d ? Index3{1, sides[0], sides[1]} : Index3{sides[0], sides[1], sides[2]};
  throw InputError("--size {}: {}", joined(sides, "x"),
                   is_2d ? "a 2d patch is N or HxW"
                         : "a patch is N or DxHxW; for slices, pass --configuration 2d");
}

/// The earlier model goes on seeing scans as it did, and learns the data's labels.
VolumePlans inherited(const TrainOptions& options, const VolumePlans& own, const Notice& warn) {
  VolumePlans plans = *options.volume.earlier;
  const std::string init = options.init.string();
  if (plans.channels.size() != own.channels.size()) {
    throw InputError("--init {}: it takes {} channel{}, but the cases have {}", init,
                     plans.channels.size(), plans.channels.size() == 1 ? "" : "s",
                     own.channels.size());
  }
  for (size_t c = 0; c < own.channels.size(); ++c) {
    ChannelPlan& channel = plans.channels[c];
    const std::vector<ChannelPlan>& before = options.volume.earlier->channels;
    if (const auto same = std::ranges::find(before, own.channels[c].name, &ChannelPlan::name);
        same != before.end() && channel.name != same->name) {
      throw InputError(
          "--init {}: its channel {} is number {}, but the data's is {}; renumber the files", init,
          printable(same->name), same - before.begin(), c);
    }
    if (channel.scheme != own.channels[c].scheme) {
      warn(fmt::format("{} was trained on {} with {}, but the data's {} gets {}", init,
                       printable(channel.name), name_of(channel.scheme),
                       printable(own.channels[c].name), name_of(own.channels[c].scheme)));
      channel = own.channels[c];
    }
    channel.name = own.channels[c].name;
  }
  if (std::exchange(plans.reorients, false)) {
    warn(
        fmt::format("{} was trained on scans that were turned to one orientation, but this run "
                    "takes them as they are stored",
                    init));
  }
  plans.dataset_name = own.dataset_name;
  plans.file_ending = own.file_ending;
  plans.labels = own.labels;

  NnUNetOptions& network = plans.network;
  network.patch_size = asked_patch(options.volume.size, network.is_2d).value_or(network.patch_size);
  const Index3 stride = network.total_stride(network.stages() - 1);
  for (int axis = 0; axis < 3; ++axis)
    network.patch_size[axis] = round_up(network.patch_size[axis], stride[axis]);
  return plans;
}

VolumePlans planned(const TrainOptions& options, const data::VolumeDataset& dataset,
                    const Notice& warn) {
  const VolumeOptions& asked = options.volume;
  data::PlannerOptions planner;
  if (!asked.earlier) {
    if (!asked.configuration.empty()) planner.configuration = asked.configuration;
    planner.patch_size = asked_patch(asked.size, planner.configuration == "2d");
    return data::plan_experiment(dataset, planner);
  }
  if (!asked.configuration.empty() && asked.configuration != asked.earlier->configuration) {
    throw InputError("--configuration is {}, but {} is {}", asked.configuration,
                     options.init.string(), asked.earlier->configuration);
  }
  if (asked.earlier->network.is_2d) planner.configuration = "2d";
  return inherited(options, data::plan_experiment(dataset, planner), warn);
}

}  // namespace

VolumePlans plans_for_run(const TrainOptions& options, const data::VolumeDataset& dataset,
                          const Notice& warn) {
  VolumePlans plans = planned(options, dataset, warn);
  const bool is_2d = plans.network.is_2d;
  if (const auto asked = asked_patch(options.volume.size, is_2d);
      asked && *asked != plans.patch_size()) {
    warn(fmt::format("--size {} becomes {}, a multiple of the network's stride",
                     joined(options.volume.size, "x"), format_patch_size(plans)));
  }
  if (options.batch_size > 0) plans.batch_size = options.batch_size;
  const bool flips = options.volume.augmentations.value().has(data::PatchAugmentation::kFlip);
  plans.mirror_axes = {flips && !is_2d, flips, flips};
  try {
    read_plans(plans_json(plans), dataset_json(plans), plans.configuration);
  } catch (const InputError& error) {
    throw InputError("the model could not be opened after training: {}", error.what());
  }
  return plans;
}

std::string format_patch_size(const VolumePlans& plans) {
  return joined(std::span(plans.patch_size()).subspan(plans.network.is_2d ? 1 : 0), "x");
}

}  // namespace unet
