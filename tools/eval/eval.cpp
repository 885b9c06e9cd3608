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
#include "tools/eval/eval_volumes.h"
#include "tools/eval/scorers.h"
#include "tools/eval/scores.h"

namespace unet::tools {
namespace {

/// A model, and the items that it is to be scored on.
struct Trial {
  std::unique_ptr<SafetensorsReader> file;
  ModelInfo model;
  EvalItems found;
};

std::vector<Trial> trials_of(std::vector<EvalModel> models, const data::DataOptions& data,
                             Split split) {
  std::vector<Trial> trials;
  trials.reserve(models.size());
  for (auto& [path, file, info] : models)
    trials.push_back({std::move(file), info, find_eval_items(data, split, info, model_file(path))});
  return trials;
}

/// Its items have the places from `first` on.
void score(const Trial& trial, const EvalArguments& arguments, size_t first, Totals& totals) {
  const OutputSpec output = trial.model.output();
  const Scored scored = [&](size_t index, ImageScores image, const Findings& findings) {
    image.name = trial.found.items[index].name;
    totals.add(first + index, std::move(image), findings);
  };
  InferenceJob job{.label = "scoring",
                   .wants_probabilities = output.is_mask() && !arguments.per_image.empty()};
  for (const data::Item& item : trial.found.items) job.inputs.push_back(item.image);
  (output.is_mask()    ? score_masks
   : output.is_image() ? score_images
                       : score_labels)(trial.model, trial.found, scored, job);
  infer(*trial.file, arguments.inference, job);
}

void present(const Scores& scores, const EvalArguments& arguments) {
  if (arguments.json) {
    print_result(scores.json());
  } else {
    for (const std::string& line : scores.table()) print_result(line);
  }
  if (!scores.objects.empty() && scores.curve.empty())
    print_warning(
        "the masks have nothing but the background; 255 is ignored unless it was a class in "
        "training, so save such masks with the model's values");
  if (const auto missed = never_predicted(scores.metric_state.confusion, scores.classes);
      !missed.empty()) {
    print_warning(
        fmt::format("{} never predicts {} in these images, which a mean over the classes hides; "
                    "train for longer, or with --class-weights auto",
                    arguments.model.string(), joined(missed)));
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

void refuse_overwrite(const char* option, const std::filesystem::path& csv, const Trial& trial) {
  if (csv.empty() || !exists(csv)) return;
  const std::filesystem::path place = resolved(csv);
  if (place == resolved(trial.file->name()) ||
      std::ranges::any_of(trial.found.items, [&](const data::Item& item) {
        return place == resolved(item.image.path) || place == resolved(item.target.path);
      }))
    throw InputError("{} {} would overwrite an input", option, csv.string());
}

}  // namespace

Command eval_command(EvalArguments& arguments) {
  return {"unet_eval",
          "Scores a model on labelled data. It compares what unet_predict would write with the "
          "labels, at the labels' own size.",
          {{"Data",
            {model_option(arguments.model),
             path_option({"DATA", "DIR", "A data set, in any layout that unet_train reads."},
                         arguments.data.root),
             choice_option({"--split", "PART",
                            "Which part of DATA to score, as the run split it: valid, train or "
                            "all. Default: valid."},
                           arguments.split, {"valid", "train", "all"}),
             path_option({"--images", "DIR",
                          "The folder of images. Use it with --targets, instead of DATA."},
                         arguments.data.images),
             path_option({"--targets,--masks", "DIR",
                          "The masks, annotations or target images for --images."},
                         arguments.data.targets)}},
           label_options(arguments.data.labels),
           {"Results",
            {metrics_option(arguments.metrics),
             flag("--json", "Print one JSON object, with a key for each metric.", arguments.json),
             path_option({"--csv", "FILE",
                          "Also write the scores of each class and the confusion matrix. For "
                          "restored images, write the scores of each image."},
                         arguments.csv),
             path_option({"--per-image", "FILE",
                          "Also write each image's loss and metrics as CSV, worst first. With "
                          "--split all, this helps to find wrong labels. For volumes, it has each "
                          "case's Dice and millilitres."},
                         arguments.per_image)}},
           inference_options(arguments.inference)},
          R"(  unet_eval runs/camvid/best.safetensors camvid
  unet_eval runs/cells cells --split all --per-image ranking.csv
  unet_eval runs/liver Dataset003_Liver --per-image cases.csv
  unet_eval runs/camvid --images test/images --targets test/masks --tta --json)"};
}

int evaluate(const EvalArguments& arguments) {
  if (!arguments.csv.empty() && arguments.csv == arguments.per_image)
    throw InputError("--csv and --per-image name the same file");
  const Split split = split_of(arguments);
  std::vector<EvalModel> models = open_eval_models(arguments.model, split);
  if (models[0].info.volume) return evaluate_volumes(arguments, split, std::move(models));
  const std::vector<Trial> trials = trials_of(std::move(models), arguments.data, split);
  const ModelInfo& model = trials[0].model;
  std::vector<Metric> metrics;
  for (const std::string& name :
       choose_metrics(arguments.metrics, model.task, arguments.own_metrics))
    metrics.push_back(metric_named(name, model.classes, arguments.own_metrics));
  for (const Trial& trial : trials) {
    refuse_overwrite("--csv", arguments.csv, trial);
    refuse_overwrite("--per-image", arguments.per_image, trial);
  }
  const std::vector<std::string>& faults = trials[0].found.faults;
  for (const std::string& fault : faults) print_error(printable(fault));

  Totals totals(std::ssize(model.classes),
                arguments.per_image.empty() ? std::vector<Metric>() : metrics);
  size_t items = 0;
  for (const Trial& trial : trials)
    score(trial, arguments, std::exchange(items, items + trial.found.items.size()), totals);
  const Scores scores{totals.findings(),
                      model.classes,
                      model.output().has_boundary(),
                      !model.output().is_multilabel(),
                      metrics,
                      totals.images()};
  if (scores.images.empty()) throw InputError("no image could be scored");
  if (model.output().is_mask() && scores.metric_state.confusion.pixels() == 0)
    throw InputError("there is nothing to score: every pixel of these masks is ignored");

  if (arguments.prints) present(scores, arguments);
  if (!arguments.csv.empty()) write_file(arguments.csv, scores.csv());
  if (!arguments.per_image.empty()) write_file(arguments.per_image, scores.per_image_csv());
  const size_t left_out = items + faults.size() - scores.images.size();
  if (left_out > 0) print_error(fmt::format("the scores leave out {} of the images", left_out));
  return left_out == 0 ? 0 : 2;
}

}  // namespace unet::tools
