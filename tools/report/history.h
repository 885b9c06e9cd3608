#pragma once

#include <string>
#include <vector>

#include "nn/train/observer.h"

namespace unet::tools {

/// The table of epochs, as history.csv and as rows for a terminal.
class History {
 public:
  static constexpr int64_t kLosses = 2;

  explicit History(const std::vector<std::string>& metrics);

  void add(const EpochResult& result) { rows_.push_back(result); }

  const std::vector<EpochResult>& rows() const { return rows_; }

  /// The losses, and then the metrics.
  const std::vector<std::string>& score_names() const { return score_names_; }
  std::vector<std::optional<double>> scores(const EpochResult& result) const;

  std::string csv() const;
  std::string table_header() const;
  std::string table_row(const EpochResult& result) const;

 private:
  std::vector<std::string> score_names_;
  std::vector<EpochResult> rows_;
};

}  // namespace unet::tools
