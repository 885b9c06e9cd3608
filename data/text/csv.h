#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace unet::data {

/// The fields of one row, trimmed and without a spreadsheet's quoting. With no separators, the row
/// is one field.
std::vector<std::string> csv_fields(std::string_view row, std::string_view separators);

}  // namespace unet::data
