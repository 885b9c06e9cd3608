#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "core/image/class_list.h"
#include "nn/train/validation_report.h"
#include "tools/report/history.h"

namespace unet::tools {

/// A run's log for TensorBoard: one file of TFRecords, with a header and then one event an epoch.
class EventLog {
 public:
  /// Makes the file agree with `history`. Epochs beyond it are cut off, and missing ones get their
  /// scalars. A file that agrees already is not touched.
  EventLog(std::filesystem::path path, const History& history);

  /// The last epoch of `history`.
  void add(const History& history, const ClassList& classes,
           const std::optional<ValidationReport>& report);

 private:
  void append(const std::string& event) const;

  std::filesystem::path path_;
};

/// Castagnoli's CRC-32, which TFRecords have.
uint32_t crc32c(std::string_view bytes);

}  // namespace unet::tools
