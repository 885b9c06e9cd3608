#pragma once

#include <string>

namespace unet::tools {

/// A user's text as one field that a spreadsheet shows as text. One that could start a formula gets
/// an apostrophe in front.
std::string csv_field(std::string text);

/// Empty for NaN.
std::string csv_number(double value);

}  // namespace unet::tools
