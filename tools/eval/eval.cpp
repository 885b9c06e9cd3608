#include "tools/eval/eval.h"

#include <algorithm>
#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "nn/train/tasks/task.h"
#include "tools/cli/console.h"
#include "tools/cli/label_options.h"
#include "tools/cli/option_kinds.h"
#include "tools/eval/eval_items.h"
#include "tools/eval/scorers.h"
#include "tools/eval/scores.h"

namespace unet::tools {
namespace {

void score(const SafetensorsReader& file, const ModelInfo& model, const EvalItems& found,
           const InferenceOptions& options, Scores& scores) {
  Totals totals{ConfusionCounts(std::ssize(model.classes)),
                std::vector<ImageQuality>(found.items.size())};
  InferenceJob job{.label = "scoring"};
  for (const data::Item& item : found.items) job.inputs.push_back(item.image);
  if (!model.output().per_pixel) {
    score_labels(found, totals, job);
  } else {
    (model.output().is_image() ? score_images : score_masks)(model, found, totals, job);
  }
  scores.images = infer(file, options, job);

  scores.metric_state.confusion = std::move(totals.confusion);
  for (size_t index = 0; index < totals.images.size(); ++index) {
    if (totals.images[index].values == 0) continue;
    scores.metric_state.images.push_back(totals.images[index]);
    scores.names.push_back(found.items[index].name);
  }
}

Split split_of(const EvalArguments& arguments) {
  const bool by_folders = !arguments.data.images.empty();
  if (arguments.model.empty() || by_folders != arguments.data.root.empty())
    throw InputError("expected a MODEL, and either DATA or --images and --targets (see --help)");
  if (by_folders && !arguments.split.empty() && arguments.split != "all")
    throw InputError("--split goes with DATA; --images and --targets are scored whole");
  if (by_folders || arguments.split == "all") return Split::kAll;
  return arguments.split == "train" ? Split::kTrain : Split::kValid;
}

void refuse_overwrite(const std::filesystem::path& csv, const std::filesystem::path& model,
                      const std::vector<data::Item>& items) {
  if (csv.empty() || !exists(csv)) return;
  const std::filesystem::path place = resolved(csv);
  if (place == resolved(model) || std::ranges::any_of(items, [&](const data::Item& item) {
        return place == resolved(item.image.path) || place == resolved(item.target.path);
      }))
    throw InputError("--csv {} would overwrite an input", csv.string());
}

}  // namespace

Command eval_command(EvalArguments& arguments) {
  return {
      "unet_eval",
      "Scores what unet_predict would write against the truth, at its own size.",
      {{"Data",
        {model_option(arguments.model),
         path_option({"DATA", "DIR", "A data set, as unet_train takes it."}, arguments.data.root),
         choice_option(
             {"--split", "PART",
              "valid, train or all: the part of DATA, as the run had it. Default: valid."},
             arguments.split, {"valid", "train", "all"}),
         path_option({"--images", "DIR", "The images, in place of DATA."}, arguments.data.images),
         path_option({"--targets,--masks", "DIR", "Their masks, shapes or targets."},
                     arguments.data.targets)}},
       label_options(arguments.data.labels),
       {"Results",
        {metrics_option(arguments.metrics),
         flag("--json", "Print one JSON object, with a key for each metric.", arguments.json),
         path_option({"--csv", "FILE",
                      "Also write the scores by class and the confusion matrix, or by image."},
                     arguments.csv)}},
       inference_options(arguments.inference)},
      R"(  unet_eval runs/camvid/best.safetensors camvid
  unet_eval runs/camvid --images test/images --targets test/masks --tta --json)"};
}

int evaluate(const EvalArguments& arguments) {
  const Split split = split_of(arguments);
  const std::filesystem::path path = model_file(arguments.model);
  const SafetensorsReader file(path);
  const ModelInfo model = read_model_info(file);
  Scores scores{.classes = model.classes};
  for (const std::string& name :
       choose_metrics(arguments.metrics, model.task, arguments.own_metrics))
    scores.metrics.push_back(metric_named(name, model.classes, arguments.own_metrics));

  const EvalItems found = find_eval_items(arguments.data, split, model, path);
  refuse_overwrite(arguments.csv, path, found.items);
  for (const std::string& fault : found.faults) print_error(printable(fault));

  score(file, model, found, arguments.inference, scores);
  if (scores.images == 0) throw InputError("no image could be scored");
  if (model.output().is_mask() && scores.metric_state.confusion.pixels() == 0)
    throw InputError("there is nothing to score: every pixel of these masks is ignored");

  if (arguments.json) {
    print_result(scores.json());
  } else {
    for (const std::string& line : scores.table()) print_result(line);
  }
  if (const auto missed = never_predicted(scores.metric_state.confusion, model.classes);
      !missed.empty()) {
    print_warning(
        fmt::format("{} never predicts {} in these images, which a mean over the classes hides; "
                    "train for longer, or with --class-weights auto",
                    path.string(), joined(missed)));
  }
  if (!arguments.csv.empty()) write_file(arguments.csv, scores.csv());
  const size_t left_out = found.items.size() + found.faults.size() - scores.images;
  if (left_out > 0) print_error(fmt::format("the scores leave out {} of the images", left_out));
  return left_out == 0 ? 0 : 2;
}

}  // namespace unet::tools
