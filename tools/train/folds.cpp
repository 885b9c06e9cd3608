#include "tools/train/folds.h"

#include <cmath>
#include <numeric>

#include "core/file.h"
#include "core/format.h"
#include "nn/models/ensemble.h"
#include "tools/cli/console.h"
#include "tools/eval/eval.h"
#include "tools/eval/scores.h"
#include "tools/report/case_table.h"
#include "tools/report/comparison.h"
#include "tools/report/csv.h"
#include "tools/report/history.h"

namespace unet::tools {
namespace {

/// The mean and the sample's standard deviation, of the folds that have the score.
std::pair<double, double> mean_and_spread(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, count > 1 ? std::sqrt(squares / (count - 1)) : NAN};
}

void present_scores(const std::filesystem::path& path, const History& history,
                    std::span<const EpochResult> last_epochs) {
  std::vector<std::string> lines{"fold"};
  for (size_t fold = 0; fold < last_epochs.size(); ++fold) lines.push_back(std::to_string(fold));
  lines.insert(lines.end(), {"mean", "std"});
  print_result(fmt::format("over {} folds, after the last epoch:", last_epochs.size()));
  for (size_t column = 0; const std::string& name : history.score_names()) {
    std::vector<double> values;
    for (const EpochResult& result : last_epochs)
      values.push_back(history.scores(result)[column].value_or(NAN));
    const auto [mean, spread] = mean_and_spread(values);
    print_result(
        fmt::format("  {:<18} {} ± {}", printable(name), format_score(mean), format_score(spread)));
    values.insert(values.end(), {mean, spread});
    lines[0] += ',' + csv_field(name);
    for (size_t row = 0; row < values.size(); ++row)
      lines[row + 1] += ',' + csv_number(values[row]);
    ++column;
  }
  write_file(path, joined(lines, "\n") + '\n');
}

/// Each fold has scored its own.
void join_case_scores(const std::filesystem::path& folder, int64_t folds) {
  CaseDice all;
  for (int64_t fold = 0; fold < folds; ++fold) {
    const std::filesystem::path file = folder / Ensemble::member_name(fold) / "validation.csv";
    if (!exists(file)) return;  // There were no epochs, or the fold has warned.
    CaseDice part = read_case_csv(file);
    if (fold > 0 && part.classes != all.classes)
      throw InputError("{} has other classes than the folds before it", file.string());
    all.classes = std::move(part.classes);
    all.cases.insert(all.cases.end(), part.cases.begin(), part.cases.end());
  }
  std::ranges::sort(all.cases, {}, &CaseDice::Row::name);
  const std::filesystem::path file = folder / "out_of_fold.csv";
  write_file(file, case_csv(all));
  for (const std::string& line : case_lines(all)) print_result(line);
  print_result(fmt::format("each case's out-of-fold Dice is in {}", file.string()));
}

void score_images(const TrainOptions& run, const std::filesystem::path& folder, DeviceId device) {
  EvalArguments scoring{.model = folder,
                        .data = run.data,
                        .metrics = run.metrics,
                        .per_image = folder / "out_of_fold.csv",
                        .prints = false,
                        .own_metrics = run.recipe.metrics};
  scoring.inference = {.predictor = {.threads = run.threads, .memory_limit = run.memory_limit},
                       .devices = device.name(),
                       .own_network = run.recipe.network};
  evaluate(scoring);
  print_result(
      fmt::format("each image's out-of-fold scores are in {}", scoring.per_image.string()));
}

}  // namespace

void summarize_folds(const TrainOptions& run, const std::filesystem::path& folder, DeviceId device,
                     std::span<const EpochResult> last_epochs) {
  if (!last_epochs.empty())
    present_scores(folder / "folds.csv", History(run.columns()), last_epochs);
  write_file(folder / "report.html", comparison_html({folder}));

  if (run.volumes) {
    join_case_scores(folder, run.data.folds);
  } else {
    score_images(run, folder, device);
  }
  print_result(fmt::format("the model is {}, the mean of the folds", folder.string()));
}

}  // namespace unet::tools
