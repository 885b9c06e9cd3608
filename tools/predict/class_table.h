#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>
#include "core/image/class_list.h"
#include "tools/predict/inference.h"
#include "tools/predict/prediction_files.h"

namespace unet::tools {

/// A classifier's predictions, as a CSV file with a row for each image, in the order of the inputs.
class ClassTable {
 public:
  ClassTable(const ClassList& classes, const Outputs& outputs, size_t images)
      : classes_(classes), outputs_(outputs), rows_(images) {}

  /// Any logits go to `npy`.
  std::unique_ptr<Receiver> receiver(size_t index, const std::string& name,
                                     const std::filesystem::path& npy);

  std::string csv() const;

 private:
  const ClassList& classes_;
  Outputs outputs_;
  std::vector<std::string> rows_;
};

}  // namespace unet::tools
