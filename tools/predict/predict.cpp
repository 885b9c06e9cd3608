#include "tools/predict/predict.h"

#include <map>
#include <set>
#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "data/decode/open.h"
#include "data/discover/files.h"
#include "tools/cli/console.h"
#include "tools/cli/option_kinds.h"
#include "tools/predict/class_table.h"
#include "tools/predict/restored.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

struct Worklist {
  std::vector<fs::path> inputs;
  std::vector<std::string> names;  ///< With one INPUT, from there on; with several, as named.
  std::vector<fs::path> masks;
  std::vector<std::string> faults;
};

/// An image that is named twice for the same mask is taken once.
Worklist list_work(const PredictArguments& arguments) {
  Worklist work;
  std::set<std::pair<fs::path, fs::path>> seen;
  const auto add = [&](const fs::path& input, fs::path name) {
    if (!seen.emplace(resolved(input), name).second) return;
    work.names.push_back(arguments.inputs.size() == 1 ? name : input);
    name.replace_extension(".png");
    work.inputs.push_back(input);
    work.masks.push_back(arguments.out / name);
  };
  for (const fs::path& input : arguments.inputs) {
    if (!fs::exists(input)) {
      work.faults.push_back(fmt::format("{}: no such file or folder", input.string()));
    } else if (!fs::is_directory(input)) {
      add(input, input.filename());
    } else if (const std::vector<fs::path> names = data::list_images(input); names.empty()) {
      work.faults.push_back(fmt::format("{}: the folder has no images", input.string()));
    } else {
      for (const fs::path& name : names) add(input / name, name);
    }
  }
  return work;
}

bool gets_tiff(const ModelInfo& model, const fs::path& image) {
  try {
    return needs_tiff(model, data::open_image(image)->info());
  } catch (const InputError&) {
    return false;  // Reported when its turn comes.
  }
}

void refuse_options(const Outputs& outputs, Task task) {
  const char* option = outputs.overlay       ? "--overlay"
                       : outputs.mask_values ? "--mask-values"
                                             : nullptr;
  if (option == nullptr && outputs.probabilities && task == Task::kRestore)
    option = "--probabilities";
  if (option != nullptr && task != Task::kSegment)
    throw InputError("{} does not go with a model of --task {}, which makes no masks", option,
                     name_of(task));
}

void refuse_overwrites(const Worklist& work, const PredictArguments& arguments,
                       const ModelInfo& model) {
  if (model.task == Task::kClassify && !arguments.outputs.logits) return;
  std::set<fs::path> inputs{resolved(model_file(arguments.model))};
  for (const fs::path& input : work.inputs) inputs.insert(resolved(input));
  std::map<fs::path, fs::path> sources;
  for (size_t i = 0; i < work.inputs.size(); ++i) {
    std::vector<fs::path> outputs = arguments.outputs.paths(work.masks[i]);
    if (const fs::path geotiff = geotiff_beside(work.masks[i]);
        inputs.contains(resolved(geotiff)) && gets_tiff(model, work.inputs[i]))
      outputs.push_back(geotiff);
    for (const fs::path& output : outputs) {
      const fs::path place = resolved(output);
      if (inputs.contains(place)) {
        throw InputError("{}: a result would overwrite this input; choose another --out",
                         output.string());
      }
      if (const auto [source, first] = sources.try_emplace(place, work.inputs[i]); !first) {
        throw InputError("{} and {} would both be written to {}", source->second.string(),
                         work.inputs[i].string(), output.string());
      }
    }
  }
}

}  // namespace

Command predict_command(PredictArguments& arguments) {
  Option inputs = option(
      {"INPUT", "PATH...", "Images, or folders of them."},
      [&arguments](const std::string& given) { arguments.inputs.emplace_back(given); },
      [] { return ""; });
  inputs.repeats = true;
  Outputs& outputs = arguments.outputs;
  return {
      "unet_predict",
      "Writes a mask for each image: a palette PNG of its size, whose indices are the classes. A "
      "GeoTIFF also gets one as <stem>.tif, in the same place on the earth. Other models write the "
      "restored image, or predictions.csv.",
      {{"Files",
        {model_option(arguments.model), inputs,
         path_option({"--out", "DIR", "Where the masks go. Subfolders are mirrored."},
                     arguments.out),
         flag("--mask-values", "Write the values or colours that the training masks had.",
              outputs.mask_values),
         flag("--overlay", "Also write <stem>.overlay.png: the classes over the image.",
              outputs.overlay),
         flag("--probabilities",
              "Also write <stem>.probabilities.npy: float32, CxHxW, at the image's size.",
              outputs.probabilities),
         flag("--logits", "Also write <stem>.npy: float32, CxHxW, at the network's size.",
              outputs.logits)}},
       inference_options(arguments.inference)},
      R"(  unet_predict runs/camvid/model.safetensors photos --out masks --overlay
  unet_predict runs/fields scene.tif --out masks --tile 1024 --tta --devices 0)"};
}

int predict(const PredictArguments& arguments) {
  if (arguments.inputs.empty() || arguments.out.empty())
    throw InputError("expected a MODEL, at least one INPUT and --out DIR (see --help)");
  if (fs::exists(arguments.out) && !fs::is_directory(arguments.out))
    throw InputError("--out {}: it is not a folder", arguments.out.string());
  const SafetensorsReader file(model_file(arguments.model));
  const ModelInfo model = read_model_info(file);
  refuse_options(arguments.outputs, model.task);
  const Worklist work = list_work(arguments);
  if (work.inputs.empty()) throw BadFiles(work.faults);
  refuse_overwrites(work, arguments, model);
  for (const std::string& fault : work.faults) print_error(printable(fault));

  const Outputs& outputs = arguments.outputs;
  const bool classifies = model.task == Task::kClassify;
  ClassTable table(model.classes, outputs, work.inputs.size());
  const auto receiver = [&](size_t i, const data::RasterInfo& image, Extent seen) {
    if (classifies)
      return table.receiver(i, work.names[i], fs::path(work.masks[i]).replace_extension(".npy"));
    if (model.task == Task::kRestore)
      return restored_files(work.masks[i], outputs.logits, model, image);
    return prediction_files(work.inputs[i], work.masks[i], outputs, model, image, seen);
  };
  const size_t written = infer(
      file, arguments.inference,
      {"predicting", work.inputs, outputs.probabilities || classifies, outputs.logits, receiver});
  const fs::path place = classifies ? arguments.out / "predictions.csv" : arguments.out;
  if (classifies && written > 0) write_file(place, table.csv());
  const size_t asked = work.inputs.size() + work.faults.size();
  print_result(fmt::format("wrote {} of {} {} to {}", written, asked,
                           model.task == Task::kSegment ? "masks"
                           : classifies                 ? "labels"
                                                        : "images",
                           place.string()));
  return written == asked ? 0 : 2;
}

}  // namespace unet::tools
