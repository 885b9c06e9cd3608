#include <set>
#include <utility>

#include "core/format.h"
#include "core/volume/plans.h"
#include "data/encode/png.h"
#include "tools/cli/console.h"
#include "tools/predict/predict.h"
#include "tools/predict/slice_overlay.h"
#include "tools/predict/volume_inference.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

void refuse_options(const Outputs& outputs) {
  for (const auto& [option, given] : {std::pair{"--objects", outputs.objects},
                                      {"--probabilities", outputs.probabilities},
                                      {"--logits", outputs.logits}}) {
    if (given) throw InputError("{} does not go with a model of volumes", option);
  }
}

fs::path result_path(const fs::path& out, const data::VolumeCase& one, const std::string& ending) {
  return out / (one.name + ending);
}

/// Such as a mask that somebody has drawn, which has the name that a predicted one gets.
bool is_foreign_volume(const fs::path& path) {
  try {
    return data::read_volume_header(path).is_foreign;
  } catch (const InputError&) {
    return false;
  }
}

void refuse_overwrites(const fs::path& out, const std::vector<data::VolumeCase>& cases) {
  std::set<fs::path> inputs;
  for (const data::VolumeCase& one : cases) {
    for (const fs::path& image : one.images) inputs.insert(resolved(image));
  }
  for (const data::VolumeCase& one : cases) {
    fs::path mask;
    try {
      mask = result_path(out, one, data::read_volume_header(one.images[0]).mask_ending());
    } catch (const InputError&) {
      continue;  // Reported when its turn comes.
    }
    if (inputs.contains(resolved(mask)))
      throw InputError("{}: a result would overwrite this input; choose another --out",
                       mask.string());
    if (is_foreign_volume(mask))
      throw InputError(
          "{}: a result would overwrite this file, which libunet has not predicted; remove it, or "
          "choose another --out",
          mask.string());
  }
}

}  // namespace

int predict_volumes(std::unique_ptr<SafetensorsReader> model, const PredictArguments& arguments) {
  refuse_options(arguments.outputs);
  const data::FoundCases found =
      data::find_cases(arguments.inputs, std::ssize(read_model_info(*model).volume->channels));
  if (found.cases.empty()) throw BadFiles(found.faults);
  refuse_overwrites(arguments.out, found.cases);
  for (const std::string& fault : found.faults) print_error(printable(fault));

  const auto write = [&](size_t index, const data::VolumeHeader& header,
                         const LabelVolume& labels) {
    const data::VolumeCase& one = found.cases[index];
    data::write_mask(result_path(arguments.out, one, header.mask_ending()), labels, header);
    if (!arguments.outputs.overlay) return;
    const Scan scan = data::read_scan(std::span(one.images).first(1));
    if (scan.size() != labels.size)
      throw InputError("{}: the file changed while it was being read", one.images[0].string());
    data::write_png(result_path(arguments.out, one, ".overlay.png"),
                    slice_overlay(scan.channels[0], labels, scan.spacing));
  };
  const size_t written =
      infer_volumes(std::move(model), arguments.inference, {"predicting", found.cases, write});
  const size_t asked = found.cases.size() + found.faults.size();
  print_result(fmt::format("wrote {} of {} masks to {}", written, asked, arguments.out.string()));
  return written == asked ? 0 : 2;
}

}  // namespace unet::tools
