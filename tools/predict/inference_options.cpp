#include <algorithm>
#include <limits>

#include "core/format.h"
#include "tools/cli/option_kinds.h"
#include "tools/predict/inference.h"

namespace unet::tools {

OptionGroup inference_options(InferenceOptions& all) {
  Predictor::Options& options = all.predictor;
  return {"Prediction",
          {option(
               {"--tile", "N|HxW",
                "Work at full resolution, in blended tiles of this size. It is the default, at the "
                "model's size, for one that restores or was trained with --resize tile."},
               [&options](const std::string& given) { options.tile = parse_extent(given); },
               [&options] { return options.tile ? fmt::format("{}", *options.tile) : ""; }),
           flag("--tta", "Average the logits over mirror images.", options.flips),
           option(
               {"--threshold", "F",
                "The least probability at which a pixel gets a class other than the background. "
                "Default: the likeliest class wins."},
               [&all](const std::string& given) {
                 // 0 itself stands for the default.
                 all.objects.threshold = std::max(static_cast<float>(parse_real(given, 0, 1)),
                                                  std::numeric_limits<float>::min());
               },
               [&all] {
                 return all.objects.threshold > 0 ? fmt::format("{}", all.objects.threshold) : "";
               }),
           integer_option({"--min-area", "N", "Objects of fewer pixels become background."},
                          all.objects.min_area, 0, std::numeric_limits<int64_t>::max()),
           integer_option(
               {"--batch-size", "N", "Images, tiles or windows at once. Default: by their size."},
               options.batch_size, 1, 65536),
           text_option({"--devices", "LIST",
                        "auto (every GPU, else the CPU), GPUs such as 0,1, or cpu. They take the "
                        "images in turn, or a volume's windows."},
                       all.devices),
           precision_option("auto is what the model was trained in, if the device has it.",
                            options.precision),
           memory_limit_option(
               "The most memory to take on a device, such as 4GiB. Default: what is free.",
               options.memory_limit),
           threads_option(options.threads)}};
}

Option model_option(std::filesystem::path& model) {
  return path_option({"MODEL", "FILE",
                      "A model from unet_train, its run's folder, a folder of folds, or a results "
                      "folder of nnU-Net."},
                     model);
}

}  // namespace unet::tools
