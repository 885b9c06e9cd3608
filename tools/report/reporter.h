#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include "nn/train/observer.h"
#include "nn/train/startup.h"
#include "tools/report/history.h"
#include "tools/report/report.h"
#include "tools/report/tensorboard.h"
#include "tools/train/listener.h"

namespace unet::tools {

/// Shows rank 0's view of a run on the terminal, and keeps its history.csv, report.html and
/// TensorBoard log.
class Reporter final : public Observer {
 public:
  /// If there is a listener, it shows the progress.
  explicit Reporter(const Listener& listener) : listener_(listener) {}

  /// Once the run has its folder. Files that are up to date are left alone.
  void begin(const CheckedRun& run, const std::string& command);

  /// After the last epoch has been saved.
  void add_case_scores(const CaseDice& scores) const;

  void on_note(const std::string& text) override;
  void on_warning(const std::string& text) override;
  void on_progress(const Progress& progress) override;
  void on_activity(std::string_view what, int64_t done, int64_t count) override;
  void on_report(std::span<const FinishedEpoch> epochs) override;
  void on_profile(const std::vector<TimedSpan>& spans) override;
  void on_saved(std::span<const FinishedEpoch> epochs) override;

 private:
  void show_progress(const std::string& label, double fraction, const std::string& detail) const;

  const Listener& listener_;
  History history_{{}};
  ReportFacts facts_;
  std::optional<ValidationReport> latest_;
  const RunFolder* folder_ = nullptr;
  std::optional<EventLog> events_;
};

}  // namespace unet::tools
