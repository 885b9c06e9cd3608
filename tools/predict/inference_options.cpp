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
           integer_option({"--batch-size", "N", "Images or tiles at once. Default: by their size."},
                          options.batch_size, 1, 65536),
           text_option({"--devices", "LIST",
                        "auto (every GPU, else the CPU), GPUs such as 0,1, or cpu. They take the "
                        "images in turn."},
                       all.devices),
           precision_option("auto is what the model was trained in, if the device has it.",
                            options.precision),
           memory_limit_option(
               "The most memory to take on a device, such as 4GiB. Default: what is free.",
               options.memory_limit),
           threads_option(options.threads)}};
}

Option model_option(std::filesystem::path& model) {
  return path_option({"MODEL", "FILE", "A model from unet_train, or its run's folder."}, model);
}

std::filesystem::path model_file(const std::filesystem::path& model) {
  return is_directory(model) ? model / "model.safetensors" : model;
}

}  // namespace unet::tools
