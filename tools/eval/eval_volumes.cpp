#include "tools/eval/eval_volumes.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "data/volumes/case_survey.h"
#include "tools/cli/console.h"
#include "tools/eval/eval_cases.h"
#include "tools/eval/volume_scores.h"
#include "tools/predict/volume_inference.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

void refuse_overwrite_of_cases(const char* option, const fs::path& csv,
                               const std::vector<EvalModel>& models,
                               const std::vector<data::VolumeCase>& cases) {
  if (csv.empty() || !exists(csv)) return;
  const auto is_csv = [place = resolved(csv)](const fs::path& path) {
    return !path.empty() && resolved(path) == place;
  };
  if (std::ranges::any_of(models, [&](const EvalModel& one) { return is_csv(one.file->name()); }) ||
      std::ranges::any_of(cases, [&](const data::VolumeCase& one) {
        return is_csv(one.mask) || std::ranges::any_of(one.images, is_csv);
      }))
    throw InputError("{} {} would overwrite an input", option, csv.string());
}

/// A mask on another grid is reported before any time is spent on its scan.
bool is_unsound(const data::VolumeCase& one) {
  try {
    data::read_case_header(one);
    return false;
  } catch (const InputError& error) {
    print_error(printable(error.what()));
    return true;
  }
}

void present(const VolumeScores& scores, const EvalArguments& arguments) {
  if (arguments.json) {
    print_result(scores.json());
  } else {
    for (const std::string& line : scores.table()) print_result(line);
  }
  if (const std::vector<std::string> missed = scores.never_predicted(); !missed.empty()) {
    print_warning(fmt::format("{} never predicts {} in these cases; train for longer",
                              arguments.model.string(), printable(joined(missed))));
  }
}

}  // namespace

int evaluate_volumes(const EvalArguments& arguments, Split split, std::vector<EvalModel> models) {
  const VolumeLabels labels = models[0].info.volume->labels;
  VolumeScores scores{labels, volume_metrics(arguments.metrics, labels)};
  const data::VolumeDataset dataset = find_eval_cases(arguments.data, models[0].info);
  refuse_overwrite_of_cases("--csv", arguments.csv, models, dataset.cases);
  refuse_overwrite_of_cases("--per-image", arguments.per_image, models, dataset.cases);
  for (const std::string& fault : dataset.faults) print_error(printable(fault));

  size_t wanted = dataset.faults.size();
  std::vector<std::vector<data::VolumeCase>> parts(models.size());
  for (size_t m = 0; m < models.size(); ++m) {
    parts[m] = cases_in_part(dataset, arguments.data, split, models[m].info, models[m].path);
    wanted += parts[m].size();
    std::erase_if(parts[m], is_unsound);
  }
  for (size_t m = 0; m < models.size(); ++m) {
    const auto take = [&](size_t index, const data::VolumeHeader& grid,
                          const LabelVolume& predicted) {
      const data::VolumeCase& one = parts[m][index];
      scores.cases.push_back(
          {one.name, grid.voxel_millilitres(),
           data::score_case(labels, predicted, read_truth(one, grid.size, labels))});
    };
    infer_volumes(std::move(models[m].file), arguments.inference,
                  {models.size() > 1 ? "scoring " + models[m].path.filename().string() : "scoring",
                   parts[m], take});
  }
  if (scores.cases.empty()) throw InputError("no case could be scored");
  std::ranges::stable_sort(scores.cases, {}, &ScoredCase::name);

  if (arguments.prints) present(scores, arguments);
  if (!arguments.csv.empty()) write_file(arguments.csv, scores.csv());
  if (!arguments.per_image.empty()) write_file(arguments.per_image, scores.per_case_csv());
  const size_t left_out = wanted - scores.cases.size();
  if (left_out > 0) print_error(fmt::format("the scores leave out {} of the cases", left_out));
  return left_out == 0 ? 0 : 2;
}

}  // namespace unet::tools
