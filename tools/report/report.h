#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "core/image/class_list.h"
#include "core/image/task.h"
#include "nn/train/validation_report.h"
#include "tools/report/history.h"

namespace unet::tools {

/// What does not change during a run.
struct ReportFacts {
  std::string title;
  int64_t epochs = 0;
  ClassList classes;
  std::vector<std::string> summary;  ///< Lines that start with a word for what they are about.
  std::string command;
  TaskKind task = TaskKind::kSegment;
  ExampleGuide guide;
};

/// A whole page in the report's style. The title is text, and the body is HTML.
std::string page(const std::string& title, const std::string& body);

/// One page that needs no other file, and has no script. `report` are the last epoch's.
std::string report_html(const ReportFacts& facts, const History& history,
                        const std::optional<ValidationReport>& report,
                        const std::optional<CaseDice>& cases = {});

}  // namespace unet::tools
