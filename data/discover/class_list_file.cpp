#include "data/discover/class_list_file.h"

#include <algorithm>

#include "core/error.h"
#include "data/discover/layout.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

/// One line without a number makes names of all the others, numbers and all.
void warn_of_broken_table(const Codes& codes, const std::filesystem::path& path,
                          const Notice& warn) {
  const auto is_row = [](const std::string& name) {
    return name.find_first_of(",;\t") != std::string::npos &&
           name.find_first_of("0123456789") != std::string::npos;
  };
  if (codes.form != Codes::kNames ||
      2 * std::ranges::count_if(codes.names, is_row) < std::ssize(codes.names))
    return;
  warn(fmt::format(
      "{} looks like a table, but not every line is a name with a whole number or a colour, "
      "so whole lines such as '{}' are taken as the names of 0, 1 and so on",
      path.string(), *std::ranges::find_if(codes.names, is_row)));
}

std::filesystem::path codes_file(const DataOptions& options) {
  if (!options.codes.empty()) return options.codes;
  for (const char* name : {"codes.txt", "labelmap.txt", "class_names.txt", "_classes.csv"}) {
    if (std::filesystem::path path = options.file_in_root(name); !path.empty()) return path;
  }
  // Roboflow repeats its list in each part.
  const auto train = is_directory(options.root) ? find_parts(options.root).train : std::nullopt;
  return train && exists(*train / "_classes.csv") ? *train / "_classes.csv" : "";
}

}  // namespace

Codes find_codes(const DataOptions& options, const Notice& warn) {
  if (!options.model_classes.empty())
    return {.lines = options.model_classes, .names = options.model_classes};
  const std::filesystem::path path = codes_file(options);
  if (path.empty()) return {};
  Codes codes = read_codes(path);
  if (codes.form == Codes::kNames && codes.names.size() > 1 &&
      codes.names[0] == "__ignore__") {  // LabelMe's class −1.
    codes.names.erase(codes.names.begin());
    codes.lines.erase(codes.lines.begin());
  }
  warn_of_broken_table(codes, path, warn);
  return codes;
}

void number_classes(ClassTable& table, const DataOptions& options, Dataset& dataset,
                    const Notice& warn) {
  const OutputSpec output = output_of(options.task);
  ClassTable::Numbering how{!options.model_classes.empty(), output.is_multilabel()};
  for (const ClassInfo& info : options.earlier.classes) how.earlier.push_back(info.name);
  if (output.is_multilabel() && !how.earlier.empty())
    how.earlier.insert(how.earlier.begin(), "background");
  dataset.codes = table.number(dataset.codes, how, warn);
  dataset.all_drawn = true;
}

}  // namespace unet::data
