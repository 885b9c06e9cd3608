#include "tools/predict.h"

#include <array>
#include <map>
#include <set>

#include "core/device_list.h"
#include "core/error.h"
#include "data/decode.h"
#include "data/files.h"
#include "data/png.h"
#include "nn/infer/predictor.h"
#include "tools/console.h"
#include "tools/npy.h"
#include "tools/option_kinds.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

struct Job {
  fs::path input;
  fs::path mask;
};

fs::path resolved(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

std::vector<Job> list_jobs(const PredictArguments& arguments) {
  std::vector<Job> jobs;
  const auto add = [&](const fs::path& input, fs::path name) {
    jobs.push_back({input, arguments.out / name.replace_extension(".png")});
  };
  for (const fs::path& input : arguments.inputs) {
    if (!fs::exists(input)) throw InputError("{}: no such file or folder", input.string());
    if (!fs::is_directory(input)) {
      add(input, input.filename());
      continue;
    }
    const std::vector<fs::path> names = data::list_images(input);
    if (names.empty()) throw InputError("{}: the folder has no images", input.string());
    for (const fs::path& name : names) add(input / name, name);
  }
  return jobs;
}

void refuse_overwrites(const std::vector<Job>& jobs) {
  std::set<fs::path> inputs;
  for (const Job& job : jobs) inputs.insert(resolved(job.input));
  std::map<fs::path, fs::path> sources;
  for (const Job& job : jobs) {
    const fs::path mask = resolved(job.mask);
    if (inputs.contains(mask)) {
      throw InputError("{}: a mask would overwrite this input; choose another --out",
                       job.mask.string());
    }
    const fs::path& source = sources.try_emplace(mask, job.input).first->second;
    if (resolved(source) != resolved(job.input)) {
      throw InputError("{} and {} would both be written to {}", source.string(), job.input.string(),
                       job.mask.string());
    }
  }
}

std::unique_ptr<Device> open_device(const PredictArguments& arguments) {
  std::vector<DeviceId> devices = parse_devices(arguments.devices);
  if (devices.empty()) devices = default_devices(print_note, print_warning);
  return devices.front().open({.threads = arguments.threads});
}

void run_job(const Predictor& predictor, const Job& job, bool with_logits) {
  const data::Image image = data::decode_image(job.input);
  Predictor::Result result = predictor.predict(image.pixels, image.extent, with_logits);
  data::write_label_png(job.mask, {image.extent, 1, std::move(result.labels)});
  if (!with_logits) return;
  const ModelInfo& info = predictor.info();
  write_npy(fs::path(job.mask).replace_extension(".npy"),
            std::array<int64_t, 3>{std::ssize(info.classes), info.size.h, info.size.w},
            result.logits);
}

}  // namespace

Command predict_command(PredictArguments& arguments) {
  Option inputs = option(
      {"INPUT", "PATH...", "Images, or folders of them."},
      [&arguments](const std::string& given) { arguments.inputs.emplace_back(given); },
      [] { return ""; });
  inputs.repeats = true;
  return {"unet_predict",
          "Writes a mask for each image: a palette PNG of its size, whose indices are the classes.",
          {{"Options",
            {path_option({"MODEL", "FILE", "A model from unet_train, or its run's folder."},
                         arguments.model),
             inputs,
             path_option({"--out", "DIR", "Where the masks go. Subfolders are mirrored."},
                         arguments.out),
             flag("--logits", "Also write <stem>.npy: float32, CxHxW, at the network's size.",
                  arguments.logits),
             text_option({"--devices", "LIST",
                          "auto (a GPU if there is one, else the CPU), cpu, or a GPU's number. Of "
                          "several, the first is used."},
                         arguments.devices),
             precision_option("auto is what the model was trained in, if the device has it.",
                              arguments.precision),
             threads_option(arguments.threads)}}},
          R"(  unet_predict runs/camvid/model.safetensors photos --out masks
  unet_predict runs/camvid a.jpg b.png --out masks --logits --devices cpu)"};
}

int predict(const PredictArguments& arguments) {
  if (arguments.inputs.empty() || arguments.out.empty()) {
    throw InputError("expected a MODEL, at least one INPUT and --out DIR (see --help)");
  }
  const SafetensorsReader file(
      fs::is_directory(arguments.model) ? arguments.model / "model.safetensors" : arguments.model);
  const Precision trained_in = read_model_info(file).precision;
  const std::vector<Job> jobs = list_jobs(arguments);
  refuse_overwrites(jobs);

  std::unique_ptr<Device> device = open_device(arguments);
  const Precision precision = arguments.precision.value_or(
      supports(device->info(), trained_in) ? trained_in : Precision::kFp32);
  Context context(std::move(device), {precision});
  const Predictor predictor(context, file);

  size_t written = 0;
  for (size_t i = 0; i < jobs.size(); ++i) {
    print_progress("predicting", static_cast<double>(i) / static_cast<double>(jobs.size()),
                   fmt::format("{}/{}", i, jobs.size()));
    try {
      run_job(predictor, jobs[i], arguments.logits);
      ++written;
    } catch (const InputError& error) {
      print_error(error.what());
    }
  }
  context.device().allocator().verify();
  print_result(
      fmt::format("wrote {} of {} masks to {}", written, jobs.size(), arguments.out.string()));
  return written == jobs.size() ? 0 : 2;
}

}  // namespace unet::tools
