#include "tools/eval/eval.h"

#include <algorithm>
#include <mutex>
#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "data/decode/open.h"
#include "data/image/degrade.h"
#include "data/image/levels.h"
#include "data/image/mask.h"
#include "data/scan/scan.h"
#include "data/scan/sizing.h"
#include "tools/cli/console.h"
#include "tools/cli/option_kinds.h"
#include "tools/eval/eval_items.h"
#include "tools/eval/scorers.h"
#include "tools/eval/scores.h"

namespace unet::tools {
namespace {

/// Joins the items to their scorers, and those to the totals.
class Evaluation {
 public:
  Evaluation(const ModelInfo& model, const EvalItems& found, Scores& scores)
      : model_(model),
        found_(found),
        scores_(scores),
        labeller_(model.classes, found.reading),
        images_(found.items.size()) {
    const int64_t classes = std::ssize(model.classes);
    scores.metric_state.confusion = {classes, std::vector<int64_t>(classes * classes)};
  }

  void run(const SafetensorsReader& file, const InferenceOptions& options) {
    InferenceJob job{.label = "scoring"};
    for (const data::Item& item : found_.items) job.inputs.push_back(item.image.path);
    job.receiver = [this](size_t index, const data::RasterInfo& image, Extent /*seen*/) {
      return scorer(index, image);
    };
    if (model_.task == Task::kRestore)
      job.levels = [this](size_t index) { return input(found_.items[index]); };
    scores_.images = infer(file, options, job);
    for (size_t index = 0; index < images_.size(); ++index) {
      if (images_[index].values == 0) continue;
      scores_.metric_state.images.push_back(images_[index]);
      scores_.names.push_back(found_.items[index].name);
    }
  }

 private:
  data::Rows levels(const data::ItemFile& file) const {
    return data::to_levels(data::open_image(file.path), model_.image_format, file.path);
  }

  /// An image to be restored, fitted or made as in training.
  data::Rows input(const data::Item& item) const {
    const int64_t scale = model_.scale;
    data::Rows rows = levels(item.image);
    const Extent stored = rows->info().extent;
    const Extent target = levels(item.target)->info().extent;
    if ((target / scale).pixels() == 0)
      throw InputError("{}: it is {}, too few pixels for a scale of {}", item.target.path.string(),
                       target, scale);
    if (found_.makes_inputs) {
      return data::rows_of(data::degrade(
          data::fitted(std::move(rows), target / scale * scale, scale - 1), scale,
          model_.degradations.value_or(SetOf<Degradation>{}), Random(0).fork(item.name)));
    }
    data::require_same_aspect(stored, target, item.target.path);
    if (data::scale_between(stored, target) != scale)
      throw InputError("{}: it is {} and its input is {}, but the model's scale is {}",
                       item.target.path.string(), target, stored, scale);
    return data::fitted(std::move(rows), data::input_extent(stored, target, scale), scale - 1);
  }

  std::unique_ptr<Receiver> scorer(size_t index, const data::RasterInfo& image) {
    const data::Item& item = found_.items[index];
    ConfusionMatrix& total = scores_.metric_state.confusion;
    if (model_.task == Task::kRestore) {
      return image_scorer(
          data::fitted(levels(item.target), image.extent * model_.scale, model_.scale - 1),
          model_.normalization, image.sample != data::Sample::kU8,
          [this, index](const ImageQuality& one) { images_[index] = one; });
    }
    if (model_.task == Task::kClassify) {
      return class_scorer([this, &total, &item](int64_t guess) {
        const std::lock_guard lock(mutex_);
        ++total.counts[item.label * total.classes + guess];
      });
    }
    data::Rows labels = labeller_.labels(data::open_mask(item.target.path), item.target.path);
    data::require_same_aspect(image.extent, labels->info().extent, item.target.path);
    return mask_scorer(
        std::move(labels), image.extent, total.classes, [this, &total](const ConfusionMatrix& one) {
          const std::lock_guard lock(mutex_);
          std::ranges::transform(total.counts, one.counts, total.counts.begin(), std::plus());
        });
  }

  const ModelInfo& model_;
  const EvalItems& found_;
  Scores& scores_;
  data::Labeller labeller_;
  std::vector<ImageQuality> images_;
  std::mutex mutex_;
};

Split split_of(const EvalArguments& arguments) {
  const bool by_folders = !arguments.data.images.empty() || !arguments.data.targets.empty();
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
         path_option({"--targets,--masks", "DIR", "Their masks or targets."},
                     arguments.data.targets)}},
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
       arguments.metrics.value_or(default_metrics(model.task, arguments.own_metrics)))
    scores.metrics.push_back(metric_named(name, model.classes, model.task, arguments.own_metrics));

  const EvalItems found = find_eval_items(arguments.data, split, model, path);
  refuse_overwrite(arguments.csv, path, found.items);
  for (const std::string& fault : found.faults) print_error(printable(fault));

  Evaluation(model, found, scores).run(file, arguments.inference);
  if (scores.images == 0) throw InputError("no image could be scored");

  if (arguments.json) {
    print_result(scores.json());
  } else {
    for (const std::string& line : scores.table()) print_result(line);
  }
  if (!arguments.csv.empty()) write_file(arguments.csv, scores.csv());
  const size_t left_out = found.items.size() + found.faults.size() - scores.images;
  if (left_out > 0) print_error(fmt::format("the scores leave out {} of the images", left_out));
  return left_out == 0 ? 0 : 2;
}

}  // namespace unet::tools
