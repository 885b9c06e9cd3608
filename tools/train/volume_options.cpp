#include "tools/train/volume_options.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/error.h"
#include "core/format.h"
#include "data/volumes/volume_dataset.h"

namespace unet::tools {
namespace {

struct ImageOption {
  std::string_view name;
  std::string_view reason;
  std::string_view harmless;  ///< A value that says what happens anyway.
};

constexpr std::string_view kSegments = "they are segmented, by labels or by regions";
constexpr std::string_view kPlanned = "the network is planned for the data, or is that of --init";
constexpr std::string_view kNoShapes = "their masks are volumes, and not shapes";
constexpr std::string_view kOneLoss = "the loss is nnU-Net's cross-entropy with Dice";
constexpr std::string_view kAllLayers = "every layer is trained";

constexpr auto kImageOptions = std::to_array<ImageOption>({
    {"--task", kSegments, "segment"},
    {"--multilabel", "classes that overlap are regions in dataset.json", ""},
    {"--instances", kSegments, ""},
    {"--scale", kSegments, ""},
    {"--degrade", kSegments, "none"},
    {"--class-field", kNoShapes, ""},
    {"--line-width", kNoShapes, ""},
    {"--boxes", kNoShapes, ""},
    {"--bands", "every channel is used", "auto"},
    {"--resize", "patches are cut from the resampled scans", ""},
    {"--arch", kPlanned, ""},
    {"--decoder", kPlanned, ""},
    {"--norm", kPlanned, ""},
    {"--blur", kPlanned, ""},
    {"--self-attention", kPlanned, ""},
    {"--pretrained", "no encoder is pretrained for them; --init takes a whole model", "none"},
    {"--freeze", kAllLayers, ""},
    {"--freeze-epochs", kAllLayers, "0"},
    {"--loss", kOneLoss, "ce+dice"},
    {"--class-weights", kOneLoss, ""},
    {"--feature-weights", kOneLoss, ""},
    {"--sync-bn", "the network has instance norms, and no batch norm", ""},
    {"--stream-tail", "an instance norm needs the whole patch; see --recompute", "off"},
});

void check_for_volumes(TrainArguments& arguments) {
  const std::map<std::string, Option> options = train_options_by_name(arguments);
  for (const auto& [name, reason, harmless] : kImageOptions) {
    const std::string option(name);
    if (!arguments.given.contains(option)) continue;
    if (!harmless.empty() && options.at(option).get() == harmless) continue;
    throw InputError("{} does not go with volumes: {}", name, reason);
  }
  if (arguments.given.contains("--preset") && arguments.preset != Preset::kNnUNet)
    throw InputError("--preset {} is for images; volumes have nnunet", name_of(arguments.preset));
  const TrainOptions& run = arguments.run;
  if (run.augmentations && !run.volume.augmentations) {
    throw InputError("--augment {}: volumes have {}", joined(run.augmentations->names(), ","),
                     joined(kNames<data::PatchAugmentation>));
  }
}

void check_for_images(const TrainOptions& run) {
  const auto refuse = [](const std::string& option) {
    throw InputError(
        "{} is for volumes, but the data is images; TIFF stacks are volumes with --preset nnunet",
        option);
  };
  const VolumeOptions& volume = run.volume;
  if (!volume.configuration.empty()) refuse("--configuration");
  if (volume.size.size() == 3) refuse("--size " + joined(volume.size, "x"));
  if (volume.augmentations && !run.augmentations) {
    throw InputError("--augment {} is for volumes; images have {}",
                     joined(volume.augmentations->names(), ","),
                     joined(kNames<data::AugmentationKind>));
  }
}

}  // namespace

void choose_kind_of_data(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  if (arguments.preset != Preset::kNnUNet && !data::names_volumes(run.data))
    return check_for_images(run);
  check_for_volumes(arguments);
  run.volumes = true;
  run.volume.splits_by_share = arguments.given.contains("--valid-pct");
  if (!arguments.given.contains("--batch-size")) run.batch_size = 0;
  arguments.preset = Preset::kNnUNet;
}

bool is_only_for_images(const std::string& option) {
  return std::ranges::count(kImageOptions, option, &ImageOption::name) > 0;
}

}  // namespace unet::tools
