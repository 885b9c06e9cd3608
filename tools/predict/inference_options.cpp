#include <algorithm>
#include <limits>

#include "core/format.h"
#include "tools/cli/option_kinds.h"
#include "tools/predict/inference.h"

namespace unet::tools {

OptionGroup inference_options(InferenceOptions& all) {
  Predictor::Options& options = all.predictor;
  return {
      "Prediction",
      {option(
           {"--tile", "N|HxW",
            "Predict at full resolution, in overlapping tiles of this size. Models that restore "
            "images, or were trained with --resize tile, do so by default at their training size."},
           [&options](const std::string& given) { options.tile = parse_extent(given); },
           [&options] { return options.tile ? fmt::format("{}", *options.tile) : ""; }),
       flag("--tta",
            "Test-time augmentation: average the logits over mirrored copies of the input.",
            options.flips),
       option(
           {"--threshold", "F",
            "Give a pixel a foreground class only if its probability is at least F. Default: the "
            "likeliest class wins."},
           [&all](const std::string& given) {
             // 0 itself stands for the default.
             all.objects.threshold = std::max(static_cast<float>(parse_real(given, 0, 1)),
                                              std::numeric_limits<float>::min());
           },
           [&all] {
             return all.objects.threshold > 0 ? fmt::format("{}", all.objects.threshold) : "";
           }),
       integer_option({"--min-area", "N", "Turn objects of fewer than N pixels into background."},
                      all.objects.min_area, 0, std::numeric_limits<int64_t>::max()),
       integer_option(
           {"--batch-size", "N",
            "How many images, tiles or windows to predict at once. Default: chosen by their size."},
           options.batch_size, 1, 65536),
       text_option({"--devices", "LIST",
                    "GPU numbers such as 0,1, or cpu. auto means every GPU, or the CPU if there is "
                    "none. Several GPUs share the images, or the windows of a volume."},
                   all.devices),
       precision_option("auto means the precision of the model's training, if the device has it.",
                        options.precision),
       memory_limit_option(
           "The most memory to use on each device, such as 4GiB. Default: the free memory.",
           options.memory_limit),
       threads_option(options.threads)}};
}

Option model_option(std::filesystem::path& model) {
  return path_option({"MODEL", "FILE",
                      "A model file from unet_train, a run's folder, a folder of folds, or a "
                      "results folder of nnU-Net."},
                     model);
}

}  // namespace unet::tools
