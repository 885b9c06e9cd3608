#include "tools/predict/predict.h"

#include <deque>
#include <map>
#include <set>
#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "data/decode/open.h"
#include "data/discover/files.h"
#include "nn/weights/nnunet_folder.h"
#include "tools/cli/console.h"
#include "tools/cli/option_kinds.h"
#include "tools/predict/stack_files.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

struct Worklist {
  std::vector<WorkItem> items;
  std::vector<data::Stack> stacks;  ///< One for each.
  std::vector<std::string> faults;
};

/// An image that is named twice for the same mask is taken once.
Worklist list_work(const PredictArguments& arguments, const ImageFormat& format) {
  Worklist work;
  std::set<std::pair<fs::path, fs::path>> seen;
  const auto add = [&](const fs::path& input, const fs::path& name) {
    if (!seen.emplace(resolved(input), name).second) return;
    const data::Stack& stack = work.stacks.emplace_back(data::read_stack(input, format));
    work.items.push_back({input, arguments.inputs.size() == 1 ? name : input,
                          (arguments.out / name).replace_extension(".png"), arguments.out,
                          stack.slices[0]});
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

bool gets_tiff(const Writer& writer, const WorkItem& item) {
  try {
    return writer.writes_tiff(data::open_image(item.input, item.pages)->info());
  } catch (const InputError&) {
    return false;  // Reported when its turn comes.
  }
}

void refuse_options(const Outputs& outputs, const ModelInfo& model) {
  const OutputSpec output = model.output();
  for (const auto& [option, unsuited] :
       {std::pair{"--overlay", outputs.overlay && !output.is_mask()},
        {"--mask-values", outputs.mask_values && !output.is_mask()},
        {"--objects", outputs.objects && !output.is_mask()},
        {"--probabilities", outputs.probabilities && !output.has_classes()}}) {
    if (unsuited)
      throw InputError("{} does not go with a model of --task {}, which makes no masks", option,
                       name_of(model.task));
  }
}

std::unique_ptr<Writer> writer_for(const ModelInfo& model, const Outputs& outputs, size_t images) {
  if (!model.output().per_pixel) return class_table_writer(model, outputs, images);
  if (model.output().is_image()) return image_writer(model, outputs);
  std::unique_ptr<Writer> masks = mask_writer(model, outputs);
  return outputs.objects ? object_writer(std::move(masks), model, images) : std::move(masks);
}

void refuse_overwrites(const Worklist& work, const fs::path& model, const Writer& writer) {
  std::set<fs::path> inputs{resolved(model)};
  for (const WorkItem& item : work.items) inputs.insert(resolved(item.input));

  std::map<fs::path, fs::path> sources;
  for (size_t index = 0; const WorkItem& item : work.items) {
    const bool is_stack = work.stacks[index++].size() > 1;
    std::vector<fs::path> outputs = is_stack ? StackFiles::paths(item, writer) : writer.paths(item);
    for (const fs::path& tiff :
         is_stack ? std::vector<fs::path>() : StackFiles::paths(item, writer)) {
      if (tiff.extension() == ".tif" && inputs.contains(resolved(tiff)) && gets_tiff(writer, item))
        outputs.push_back(tiff);
    }
    for (const fs::path& output : outputs) {
      const fs::path place = resolved(output);
      if (inputs.contains(place)) {
        throw InputError("{}: a result would overwrite this input; choose another --out",
                         output.string());
      }
      if (const auto [source, first] = sources.try_emplace(place, item.input); !first) {
        throw InputError("{} and {} would both be written to {}", source->second.string(),
                         item.input.string(), output.string());
      }
    }
  }
}

}  // namespace

Command predict_command(PredictArguments& arguments) {
  Option inputs = option(
      {"INPUT", "PATH...", "Images, volumes, or folders of them."},
      [&arguments](const std::string& given) { arguments.inputs.emplace_back(given); },
      [] { return ""; });
  inputs.repeats = true;
  Outputs& outputs = arguments.outputs;
  return {
      "unet_predict",
      "Predicts with a trained model. For each image it writes <stem>.png, a palette PNG of the "
      "same size whose indices are the classes. A GeoTIFF also gets a georeferenced <stem>.tif, "
      "and a TIFF stack gets a stack. Other kinds of model write the restored image, "
      "predictions.csv (a classifier), or CLASS/<stem>.png (overlapping classes). For volumes, "
      "CASE_0000.nii.gz and any further channels give CASE.nii.gz, on the same grid.",
      {{"Files",
        {model_option(arguments.model), inputs,
         path_option({"--out", "DIR",
                      "The folder for the results. It gets the same subfolders as the input."},
                     arguments.out),
         flag("--mask-values",
              "Write the values or colours of the training masks, instead of class numbers.",
              outputs.mask_values),
         flag("--objects",
              "Also find the objects. It writes objects.csv (a row for each object), counts.csv (a "
              "row for each image), <stem>.objects.png (numbered objects) and <stem>.geojson "
              "(outlines).",
              outputs.objects),
         flag("--overlay", "Also write <stem>.overlay.png, with the classes drawn over the image.",
              outputs.overlay),
         flag("--probabilities",
              "Also write <stem>.probabilities.npy: float32, CxHxW, at the image's size.",
              outputs.probabilities),
         flag("--logits", "Also write <stem>.npy: float32, CxHxW, at the network's size.",
              outputs.logits)}},
       inference_options(arguments.inference)},
      R"(  unet_predict runs/camvid/model.safetensors photos --out masks --overlay
  unet_predict runs/cells plates --out counted --objects --min-area 20
  unet_predict runs/fields scene.tif --out masks --tile 1024 --tta --devices 0
  unet_predict nnUNetTrainer__nnUNetPlans__3d_fullres imagesTs --out masks --tta)"};
}

int predict(const PredictArguments& arguments) {
  if (arguments.inputs.empty() || arguments.out.empty())
    throw InputError("expected a MODEL, at least one INPUT and --out DIR (see --help)");
  if (fs::exists(arguments.out) && !fs::is_directory(arguments.out))
    throw InputError("--out {}: it is not a folder", arguments.out.string());
  auto file = open_any_model(arguments.model);
  const ModelInfo model = read_model_info(*file);
  if (model.volume) return predict_volumes(std::move(file), arguments);
  const Outputs& outputs = arguments.outputs;
  refuse_options(outputs, model);
  const Worklist work = list_work(arguments, model.image_format);
  if (work.items.empty()) throw BadFiles(work.faults);
  size_t slices = 0;
  for (const data::Stack& stack : work.stacks) slices += stack.size();
  const std::unique_ptr<Writer> writer = writer_for(model, outputs, slices);
  refuse_overwrites(work, model_file(arguments.model), *writer);
  for (const std::string& fault : work.faults) print_error(printable(fault));

  InferenceJob job{.label = "predicting",
                   .wants_probabilities = outputs.probabilities || !model.output().per_pixel,
                   .wants_logits = outputs.logits,
                   .wants_objects = outputs.objects};
  std::deque<StackFiles> stacks;
  std::vector<WorkItem> items;
  for (size_t i = 0; i < work.items.size(); ++i) {
    if (work.stacks[i].size() == 1) {
      items.push_back(work.items[i]);
    } else {
      std::ranges::copy(stacks.emplace_back(work.items[i], work.stacks[i], *writer).slices(),
                        std::back_inserter(items));
    }
  }
  for (const WorkItem& item : items)
    job.inputs.push_back({.path = item.input, .pages = item.pages});
  job.receiver = [&](size_t index, const data::RasterInfo& image, Extent seen) {
    return writer->receiver(index, items[index], image, seen);
  };
  const size_t written = infer(*file, arguments.inference, job);
  for (const StackFiles& stack : stacks) stack.join();
  const size_t asked = items.size() + work.faults.size();
  print_result(fmt::format("wrote {} of {} {}", written, asked, writer->finish(arguments.out)));
  return written == asked ? 0 : 2;
}

}  // namespace unet::tools
