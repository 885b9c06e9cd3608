#pragma once

#include <string>
#include <vector>

#include "nn/train/observer.h"

namespace unet::tools {

/// The table of epochs, as history.csv and as rows for a terminal.
class History {
 public:
  explicit History(const std::vector<std::string>& metrics);

  void add(const EpochResult& result) { rows_.push_back(result); }

  std::string csv() const;
  std::string table_header() const;
  std::string table_row(const EpochResult& result) const;

 private:
  std::vector<std::optional<double>> scores(const EpochResult& result) const;

  std::vector<std::string> score_names_;  // The losses, then the metrics.
  std::vector<EpochResult> rows_;
};

}  // namespace unet::tools
