#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace unet::data {

/// The rows of a labels.csv, as trimmed fields without their quotes. Its forms are in
/// docs/classify.md. Throws InputError with the cause.
std::vector<std::vector<std::string>> parse_labels(std::string_view text);

struct LabelledImage {
  std::filesystem::path name;
  std::string label;
};

/// The images among `names` that the file lists. A row that fits none, or several, adds a line to
/// `faults`.
std::vector<LabelledImage> read_labels(const std::filesystem::path& file,
                                       const std::vector<std::filesystem::path>& names,
                                       std::vector<std::string>& faults);

}  // namespace unet::data
