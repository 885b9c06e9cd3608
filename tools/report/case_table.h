// Dice on whole cases, for the terminal, validation.csv and the report.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "nn/train/validation_report.h"

namespace unet::tools {

/// As nnU-Net reports it: for each class a mean over the cases, and then a mean of those. NaN is
/// left out of both.
double mean_dice(const CaseDice& scores);

/// That, and then a line for each class.
std::vector<std::string> case_lines(const CaseDice& scores);
std::string case_html(const CaseDice& scores);

/// A row for each case: `case`, `dice`, and a column `dice:CLASS` for each class.
std::string case_csv(const CaseDice& scores);
/// Throws InputError if it is not such a file.
CaseDice read_case_csv(const std::filesystem::path& path);

}  // namespace unet::tools
