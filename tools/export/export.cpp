#include "tools/export/export.h"

#include "core/error.h"
#include "nn/onnx/onnx_file.h"
#include "nn/weights/encoder_file.h"
#include "nn/weights/pth_file.h"
#include "nn/weights/smp_folder.h"
#include "tools/cli/console.h"
#include "tools/cli/option_kinds.h"
#include "tools/predict/inference.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

void check_outputs(const ExportArguments& arguments) {
  std::vector<fs::path> taken{resolved(model_file(arguments.model))};
  if (!arguments.import.codes.empty()) taken.push_back(resolved(arguments.import.codes));
  for (const auto& [name, path] : {std::pair{"--model", arguments.imported},
                                   {"--onnx", arguments.onnx},
                                   {"--encoder", arguments.encoder}}) {
    if (path.empty()) continue;
    if (resolved(path) == taken[0])
      throw InputError("{} {} would overwrite the model", name, path.string());
    if (std::ranges::count(taken, resolved(path)) > 0)
      throw InputError("{} {}: another option names that file", name, path.string());
    if (is_directory(path)) throw InputError("{} {}: it is a folder", name, path.string());
    taken.push_back(resolved(path));
  }
  for (const char* name : {"model.safetensors", "config.json"}) {
    if (!arguments.smp.empty() && std::ranges::count(taken, resolved(arguments.smp / name)) > 0)
      throw InputError("--smp {} would overwrite {}; name a new folder", arguments.smp.string(),
                       (arguments.smp / name).string());
  }
}

void check_options(const ExportArguments& arguments) {
  if (arguments.model.empty() || (arguments.onnx.empty() && arguments.encoder.empty() &&
                                  arguments.smp.empty() && arguments.imported.empty()))
    throw InputError(
        "expected a MODEL, and --onnx FILE, --encoder FILE, --smp DIR or --model FILE (see "
        "--help)");
  const ImportOptions& import = arguments.import;
  if (!arguments.imported.empty()) return;
  if (!import.codes.empty() || import.resize || import.task || import.blur || !import.normalizes)
    throw InputError("--codes, --task, --resize, --blur and --no-normalize go with --model");
  if (import.size && arguments.onnx.empty()) throw InputError("--size goes with --onnx or --model");
}

}  // namespace

Command export_command(ExportArguments& arguments) {
  ImportOptions& import = arguments.import;
  return {
      "unet_export",
      "Writes a model in another form, or makes one of fastai's or smp's weights.",
      {{"Options",
        {path_option(
             {"MODEL", "FILE",
              "A model from unet_train, or its run's folder. With --model, a .pth or "
              "safetensors file from fastai or smp, or a folder from smp's save_pretrained."},
             arguments.model),
         path_option(
             {"--onnx", "FILE", "An ONNX graph from normalised NxCxHxW floats to the logits."},
             arguments.onnx),
         path_option({"--encoder", "FILE",
                      "The encoder alone, with torchvision's names, as --pretrained takes it."},
                     arguments.encoder),
         path_option({"--smp", "DIR", "A folder that smp.from_pretrained opens."}, arguments.smp),
         path_option({"--model", "FILE", "A model that predicts, made of those weights."},
                     arguments.imported),
         option(
             {"--size", "N|HxW",
              "With --model, the size that it was trained at. Otherwise, the only size that "
              "the ONNX graph takes."},
             [&import](const std::string& given) { import.size = parse_extent(given); },
             [] { return ""; })}},
       {"What the weights do not say",
        {path_option({"--codes", "FILE", "The classes, one a line, in the order of the outputs."},
                     import.codes),
         enum_option<TaskKind>({"--task", "NAME", "restore, for a U-Net that makes images."},
                               import.task),
         enum_option<ResizeMode>({"--resize", "MODE", "squish (the default), crop, pad or tile."},
                                 import.resize),
         flag("--blur", "It was made with blur=True.", import.blur),
         flag("--no-normalize",
              "It got levels from 0 to 1, as with pretrained=False and no Normalize.",
              import.normalizes, false)}}},
      R"(  unet_export runs/camvid --onnx camvid.onnx
  unet_export runs/camvid --encoder streets.safetensors
  unet_export models/stage-2.pth --model camvid.safetensors --codes codes.txt --size 360x480)"};
}

int export_model(const ExportArguments& arguments) {
  check_options(arguments);
  check_outputs(arguments);
  fs::path path = model_file(arguments.model);
  std::optional<Extent> fixed_size = arguments.import.size;
  if (!arguments.imported.empty()) {
    const std::string what =
        import_model(*open_weights(path), arguments.import, arguments.imported);
    print_result(fmt::format("the model is {}: {}", arguments.imported.string(), what));
    path = arguments.imported;
    fixed_size.reset();
  }
  const auto file = open_model(arguments.imported.empty() ? arguments.model : path);
  const SafetensorsReader& model = *file;
  if (read_model_info(model).members > 1 && !(arguments.encoder.empty() && arguments.smp.empty()))
    throw InputError("{} has several folds; --encoder and --smp take one, such as {}", model.name(),
                     (arguments.model / "fold_0").string());
  if (!arguments.onnx.empty()) {
    try {
      save_onnx(arguments.onnx, model, read_model_info(model, arguments.own_network), fixed_size);
    } catch (const NeedsFixedSize& error) {
      throw InputError("{}; --size exports it for one size", error.what());
    }
    print_result("the graph is " + arguments.onnx.string());
  }
  if (!arguments.encoder.empty()) {
    save_encoder(arguments.encoder, model);
    print_result("the encoder is " + arguments.encoder.string());
  }
  if (!arguments.smp.empty()) {
    save_smp_folder(arguments.smp, model);
    print_result("the folder for smp is " + arguments.smp.string());
  }
  return 0;
}

}  // namespace unet::tools
