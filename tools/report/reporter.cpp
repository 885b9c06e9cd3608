#include "tools/report/reporter.h"

#include "core/file.h"
#include "core/format.h"
#include "nn/train/fit.h"
#include "tools/cli/console.h"
#include "tools/report/case_table.h"
#include "tools/train/profile.h"
#include "tools/train/summary.h"

namespace unet::tools {

void Reporter::begin(const CheckedRun& run, const std::string& command) {
  folder_ = run.folder.get();
  facts_ = {canonical(folder_->path()).filename(),
            run.config.epochs(),
            run.config.model.classes,
            summary_lines(run),
            command,
            run.config.model.task,
            run.config.data->example_guide(run.config)};
  history_ = History(run.config.options.columns());
  for (const EpochResult& result : run.record.state.history) history_.add(result);

  const std::string csv = history_.csv();
  if (!exists(folder_->history()) || read_file(folder_->history()) != csv)
    write_file(folder_->history(), csv);
  if (!run.resumes || !exists(folder_->report()))
    write_file(folder_->report(), report_html(facts_, history_, std::nullopt));
  events_.emplace(folder_->events(), history_);
  if (!is_finished(run.config, run.record.state)) print_result(history_.table_header());
}

void Reporter::on_note(const std::string& text) { print_note(text); }
void Reporter::on_warning(const std::string& text) { print_warning(text); }

void Reporter::show_progress(const std::string& label, double fraction,
                             const std::string& detail) const {
  if (!listener_) return print_progress(label, fraction, detail);
  listener_.tell_progress(label, fraction, detail);
}

void Reporter::on_progress(const Progress& progress) {
  const double fraction = static_cast<double>(progress.step) / static_cast<double>(progress.steps);
  std::string detail = fmt::format("{}/{}", progress.step, progress.steps);
  if (progress.step > 0) {
    detail +=
        fmt::format("  loss {:.4f}  {} {}/s  {} left  {:.0f}% waiting for data", progress.loss,
                    format_rate(progress.images / progress.seconds), facts_.guide.samples,
                    format_duration(progress.seconds * (1 - fraction) / fraction),
                    100 * progress.waiting_share);
  }
  show_progress(fmt::format("epoch {}/{}", progress.epoch, facts_.epochs), fraction, detail);
}

void Reporter::on_activity(std::string_view what, int64_t done, int64_t count) {
  show_progress(std::string(what), static_cast<double>(done) / static_cast<double>(count),
                fmt::format("{}/{}", done, count));
}

void Reporter::on_report(std::span<const FinishedEpoch> epochs) {
  for (const auto& [result, report] : epochs) {
    history_.add(result);
    events_.value().add(history_, facts_.classes, report);
  }
  latest_ = epochs.back().report;
  write_file(folder_->report(), report_html(facts_, history_, latest_));
}

void Reporter::add_case_scores(const CaseDice& scores) const {
  if (scores.cases.empty()) return;
  // A run that was resumed after its last epoch would lose the page's pictures.
  if (latest_) write_file(folder_->report(), report_html(facts_, history_, latest_, scores));
  write_file(folder_->case_scores(), case_csv(scores));
  for (const std::string& line : case_lines(scores)) print_result(line);
}

void Reporter::on_profile(const std::vector<TimedSpan>& spans) {
  write_file(folder_->trace(), trace_json(spans));
  for (const std::string& line : profile_table(spans)) print_result(line);
  print_result(fmt::format("the trace, for Perfetto, is {}", folder_->trace().string()));
}

void Reporter::on_saved(std::span<const FinishedEpoch> epochs) {
  write_file(folder_->history(), history_.csv());
  for (const FinishedEpoch& epoch : epochs) print_result(history_.table_row(epoch.result));
}

}  // namespace unet::tools
