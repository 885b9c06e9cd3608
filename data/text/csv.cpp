#include "data/text/csv.h"

#include "data/text/text_file.h"

namespace unet::data {

std::vector<std::string> csv_fields(std::string_view row, std::string_view separators) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (size_t i = 0; i < row.size(); ++i) {
    std::string& field = fields.back();
    if (row[i] == '"' && quoted && row.substr(i + 1).starts_with('"')) {
      field += row[i++];
    } else if (row[i] == '"' && (quoted || trimmed(field).empty())) {
      quoted = !quoted;
    } else if (!quoted && separators.find(row[i]) != std::string_view::npos) {
      fields.emplace_back();
    } else {
      field += row[i];
    }
  }
  for (std::string& field : fields) field = std::string(trimmed(field));
  return fields;
}

}  // namespace unet::data
