#include "tools/eval.h"

#include <algorithm>
#include <mutex>
#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "data/mask.h"
#include "data/survey.h"
#include "tools/console.h"
#include "tools/eval_items.h"
#include "tools/option_kinds.h"
#include "tools/scores.h"

namespace unet::tools {
namespace {

ConfusionMatrix empty_matrix(int64_t classes) {
  return {classes, std::vector<int64_t>(classes * classes)};
}

/// Counts each pixel of a target against the predicted pixel under its centre.
class Scorer final : public Receiver {
 public:
  /// `keep` gets the counts once the whole target has been read.
  Scorer(data::Rows labels, Extent image, int64_t classes,
         std::function<void(const ConfusionMatrix&)> keep)
      : labels_(std::move(labels)),
        target_(labels_->info().extent),
        height_(image.h),
        matrix_(empty_matrix(classes)),
        keep_(std::move(keep)) {
    for (int64_t x = 0; x < target_.w; ++x) columns_.push_back(nearest(x, image.w, target_.w));
  }

  void take(const Piece& piece) override {
    const int64_t top = std::exchange(predicted_rows_, predicted_rows_ + piece.extent.h);
    for (; y_ < target_.h && nearest(y_, height_, target_.h) < predicted_rows_; ++y_) {
      const uint8_t* guesses =
          &piece.labels[(nearest(y_, height_, target_.h) - top) * piece.extent.w];
      const std::byte* truths = labels_->next_row();
      for (int64_t x = 0; x < target_.w; ++x) {
        const auto truth = std::to_integer<int64_t>(truths[x]);
        if (truth < matrix_.classes)
          ++matrix_.counts[truth * matrix_.classes + guesses[columns_[x]]];
      }
    }
    if (predicted_rows_ == height_) keep_(matrix_);
  }

 private:
  data::Rows labels_;
  Extent target_;
  int64_t height_;
  std::vector<int64_t> columns_;
  ConfusionMatrix matrix_;
  std::function<void(const ConfusionMatrix&)> keep_;
  int64_t predicted_rows_ = 0;
  int64_t y_ = 0;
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
        return place == resolved(item.image.path) || place == resolved(item.mask.path);
      }))
    throw InputError("--csv {} would overwrite an input", csv.string());
}

}  // namespace

Command eval_command(EvalArguments& arguments) {
  return {
      "unet_eval",
      "Scores what unet_predict would write against the true masks, at their own size.",
      {{"Data",
        {model_option(arguments.model),
         path_option({"DATA", "DIR", "A data set, as unet_train takes it."}, arguments.data.root),
         choice_option(
             {"--split", "PART",
              "valid, train or all: the part of DATA, as the run had it. Default: valid."},
             arguments.split, {"valid", "train", "all"}),
         path_option({"--images", "DIR", "The images, in place of DATA."}, arguments.data.images),
         path_option({"--targets,--masks", "DIR", "Their masks."}, arguments.data.targets)}},
       {"Results",
        {list_option({"--metrics", "A,B",
                      "Of accuracy, error_rate, foreground_acc, dice, jaccard and iou:CLASS."},
                     arguments.metrics),
         flag("--json", "Print one JSON object, with a key for each metric.", arguments.json),
         path_option({"--csv", "FILE", "Also write the scores by class and the confusion matrix."},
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
  const int64_t classes = std::ssize(model.classes);
  Scores scores{.classes = model.classes, .confusion = empty_matrix(classes)};
  for (const std::string& name : arguments.metrics)
    scores.metrics.push_back(metric_named(name, model.classes));

  const EvalItems found = find_eval_items(arguments.data, split, model, path);
  refuse_overwrite(arguments.csv, path, found.items);
  for (const std::string& fault : found.faults) print_error(printable(fault));

  const data::Labeller labeller(model.classes, found.reading);
  std::mutex mutex;
  const auto keep = [&](const ConfusionMatrix& one) {
    const std::lock_guard lock(mutex);
    std::vector<int64_t>& total = scores.confusion.counts;
    std::ranges::transform(total, one.counts, total.begin(), std::plus());
  };
  InferenceJob job{.label = "scoring"};
  for (const data::Item& item : found.items) job.inputs.push_back(item.image.path);
  job.receiver = [&](size_t index, const data::RasterInfo& image, Extent /*seen*/) {
    const std::filesystem::path& mask = found.items[index].mask.path;
    data::Rows labels = labeller.labels(data::open_mask(mask), mask);
    data::require_same_aspect(image.extent, labels->info().extent, mask);
    return std::make_unique<Scorer>(std::move(labels), image.extent, classes, keep);
  };
  scores.images = infer(file, arguments.inference, job);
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
