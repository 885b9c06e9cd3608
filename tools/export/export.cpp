#include "tools/export/export.h"

#include "core/error.h"
#include "core/json.h"
#include "core/volume/plans.h"
#include "nn/onnx/onnx_file.h"
#include "nn/weights/encoder_file.h"
#include "nn/weights/nnunet_folder.h"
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
    if (exists(path) &&
        (names_nnunet_results(path) ||
         (path.extension() == ".json" && is_nnunet_folder(resolved(path).parent_path()))))
      throw InputError("{} {} would overwrite nnU-Net's results", name, path.string());
    if (is_directory(path)) throw InputError("{} {}: it is a folder", name, path.string());
    taken.push_back(resolved(path));
  }
  for (const char* name : {"model.safetensors", "config.json"}) {
    if (!arguments.smp.empty() && std::ranges::count(taken, resolved(arguments.smp / name)) > 0)
      throw InputError("--smp {} would overwrite {}; name a new folder", arguments.smp.string(),
                       (arguments.smp / name).string());
  }
}

bool describes_weights(const ImportOptions& import) {
  return !import.codes.empty() || import.resize || import.task || import.blur || !import.normalizes;
}

void check_options(const ExportArguments& arguments) {
  if (arguments.model.empty() ||
      (arguments.onnx.empty() && arguments.encoder.empty() && arguments.smp.empty() &&
       arguments.nnunet.empty() && arguments.imported.empty()))
    throw InputError(
        "expected a MODEL, and --onnx FILE, --encoder FILE, --smp DIR, --nnunet DIR or --model "
        "FILE (see --help)");
  const ImportOptions& import = arguments.import;
  if (!arguments.imported.empty()) return;
  if (describes_weights(import))
    throw InputError("--codes, --task, --resize, --blur and --no-normalize go with --model");
  if (import.size && arguments.onnx.empty()) throw InputError("--size goes with --onnx or --model");
}

/// nnU-Net's results, or a folder of our own folds, say all that there is to know of themselves.
bool is_volume_model(const fs::path& path) {
  if (names_nnunet_results(path)) return true;
  const std::vector<fs::path> folds = fold_folders(path);
  try {
    return read_model_info(SafetensorsReader(model_file(folds.empty() ? path : folds[0]))).volume !=
           nullptr;
  } catch (const InputError&) {
    return false;
  }
}

/// The fold that a run validated on, by its config.json. nnU-Net's users tell it by the folder's
/// name.
int64_t fold_of(const fs::path& model) {
  try {
    const Json config = parse_json(read_file(model_file(model).parent_path() / "config.json"));
    return std::stoll(config.at("options").at("fold").get<std::string>());
  } catch (const std::exception&) {
    return 0;
  }
}

std::string save_volume_model(const ExportArguments& arguments) {
  if (describes_weights(arguments.import) || arguments.import.size)
    throw InputError(
        "--codes, --size, --task, --resize, --blur and --no-normalize do not go with a model of "
        "volumes, whose plans say all that");
  const auto model = open_any_model(arguments.model);
  const ModelInfo info = read_model_info(*model);
  std::vector<TensorSource> tensors;
  for (const auto& [name, key] : match_own_model(*model, info, *Network::make(info.network())))
    tensors.push_back(copy_of(*model, key, name));
  write_safetensors(arguments.imported, std::move(tensors), to_metadata(info, 0));
  return fmt::format(
      "{} for {}, {}", info.architecture, info.volume->configuration,
      info.members > 1 ? fmt::format("the mean of {} folds", info.members) : "one fold");
}

}  // namespace

Command export_command(ExportArguments& arguments) {
  ImportOptions& import = arguments.import;
  return {
      "unet_export",
      "Exports a model for other programs, or imports weights from fastai, smp or nnU-Net.",
      {{"Options",
        {path_option({"MODEL", "FILE",
                      "A model file from unet_train, a run's folder, or a results folder of "
                      "nnU-Net. With --model, it may also be a .pth or safetensors file from "
                      "fastai or smp, or a folder from smp's save_pretrained."},
                     arguments.model),
         path_option({"--onnx", "FILE",
                      "Write an ONNX graph that takes normalised NxCxHxW floats and gives the "
                      "logits. For volumes, it takes patches of NxCxDxHxW."},
                     arguments.onnx),
         path_option({"--encoder", "FILE",
                      "Write only the encoder, with torchvision's or timm's keys, for unet_train "
                      "--pretrained."},
                     arguments.encoder),
         path_option({"--smp", "DIR", "Write a folder that smp.from_pretrained opens."},
                     arguments.smp),
         path_option({"--nnunet", "DIR", "Write a results folder that nnU-Net can predict with."},
                     arguments.nnunet),
         path_option(
             {"--model", "FILE", "Write a libunet model file, made from the weights in MODEL."},
             arguments.imported),
         option(
             {"--size", "N|HxW",
              "With --model: the size that the weights were trained at. With --onnx: fix the "
              "graph's input to this size."},
             [&import](const std::string& given) { import.size = parse_extent(given); },
             [] { return ""; })}},
       {"With --model, what the weights do not show",
        {path_option(
             {"--codes", "FILE",
              "A file with a class name on each line, in the order of the network's outputs."},
             import.codes),
         enum_option<TaskKind>(
             {"--task", "NAME",
              "Give restore if the U-Net makes images, or multilabel if its classes may overlap."},
             import.task),
         enum_option<ResizeMode>(
             {"--resize", "MODE",
              "How images were resized in training: squish (the default), crop, pad or tile."},
             import.resize),
         flag("--blur", "The fastai model was made with blur=True.", import.blur),
         flag("--no-normalize",
              "The network was trained on values from 0 to 1, as in fastai with pretrained=False "
              "and no Normalize.",
              import.normalizes, false)}}},
      R"(  unet_export runs/camvid --onnx camvid.onnx
  unet_export runs/camvid --encoder streets.safetensors
  unet_export models/stage-2.pth --model camvid.safetensors --codes codes.txt --size 360x480
  unet_export nnUNetTrainer__nnUNetPlans__3d_fullres --model liver.safetensors)"};
}

int export_model(const ExportArguments& arguments) {
  check_options(arguments);
  check_outputs(arguments);
  fs::path path = model_file(arguments.model);
  std::optional<Extent> fixed_size = arguments.import.size;
  if (!arguments.imported.empty()) {
    const std::string what =
        is_volume_model(arguments.model)
            ? save_volume_model(arguments)
            : import_model(*open_weights(path), arguments.import, arguments.imported);
    print_result(fmt::format("the model is {}: {}", arguments.imported.string(), what));
    path = arguments.imported;
    fixed_size.reset();
  }
  const auto file = open_any_model(arguments.imported.empty() ? arguments.model : path);
  const SafetensorsReader& model = *file;
  if (read_model_info(model).volume && !(arguments.encoder.empty() && arguments.smp.empty()))
    throw InputError("--encoder and --smp do not go with a model of volumes");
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
  if (!arguments.nnunet.empty()) {
    save_nnunet_folder(arguments.nnunet, model, fold_of(arguments.model));
    print_result("the folder for nnU-Net is " + arguments.nnunet.string());
  }
  return 0;
}

}  // namespace unet::tools
