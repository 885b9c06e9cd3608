#include "data/discover/labels_file.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include "core/error.h"
#include "core/format.h"
#include "core/unicode.h"
#include "data/discover/files.h"
#include "data/text/csv.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

/// Finds images by what a row may call them.
class NameIndex {
 public:
  explicit NameIndex(const std::vector<fs::path>& names) : names_(names) {
    for (size_t index = 0; index < names.size(); ++index) {
      const fs::path& name = names[index];
      const bool in_test = lower_case(*name.begin()) == "test";
      for (const bool bare : {false, true}) {
        const std::string whole = composed(bare ? fs::path(name).replace_extension() : name);
        spellings_[bare ? 1 : 0][whole].push_back(index);
        for (size_t slash = whole.find('/'); !in_test && slash != std::string::npos;
             slash = whole.find('/', slash + 1))
          spellings_[bare ? 3 : 2][whole.substr(slash + 1)].push_back(index);
      }
    }
  }

  std::set<fs::path> find(const std::string& given) const {
    std::string name = composed(given);
    for (int attempt = 0; attempt < 2; ++attempt) {
      for (const auto& spelling : spellings_) {
        const auto found = spelling.find(name);
        if (found == spelling.end()) continue;
        std::set<fs::path> paths;
        for (const size_t index : found->second) paths.insert(names_[index]);
        return paths.contains(given) ? std::set<fs::path>{given} : paths;
      }
      std::ranges::replace(name, '\\', '/');
      name = fs::path(name).lexically_normal();
    }
    return {};
  }

 private:
  const std::vector<fs::path>& names_;
  std::array<std::unordered_map<std::string, std::vector<size_t>>, 4> spellings_;  // Surest first.
};

}  // namespace

std::vector<std::vector<std::string>> parse_labels(std::string_view text) {
  if (const std::string whole(text); as_utf8(whole) != whole)
    throw InputError("it is not UTF-8 text; save it as that");
  const std::vector<std::string> lines = lines_of(text);
  const auto first_has = [&](char c) {
    return !lines.empty() && lines[0].find(c) != std::string::npos;
  };
  const char separator = first_has('\t') ? '\t' : first_has(';') ? ';' : ',';
  std::vector<std::vector<std::string>> rows;
  for (const std::string& line : lines) {
    std::vector<std::string> row = csv_fields(line, {&separator, 1});
    if (std::ranges::all_of(row, &std::string::empty)) continue;  // A spreadsheet's blank row.
    if (row.size() < 2 || row[1].empty())
      throw InputError("the row '{}' has no label after a file name", line);
    rows.push_back(std::move(row));
  }
  if (rows.empty()) throw InputError("it is empty");
  return rows;
}

std::vector<LabelledImage> read_labels(const fs::path& file, const std::vector<fs::path>& names,
                                       std::vector<std::string>& faults) {
  const std::string text = read_text_file(file);
  std::vector<std::vector<std::string>> rows;
  try {
    rows = parse_labels(text);
  } catch (const InputError& error) {
    throw InputError("{}: {}", file.string(), error.what());
  }
  const NameIndex index(names);
  const bool headed =
      index.find(rows[0][0]).empty() &&
      std::ranges::count(rows, rows[0][1], [](const auto& row) { return row[1]; }) == 1;

  std::map<std::string, std::string> labels;
  for (const std::vector<std::string>& row : std::span(rows).subspan(headed ? 1 : 0)) {
    const std::set<fs::path> found = index.find(row[0]);
    const auto fault = [&](const std::string& cause) {
      faults.push_back(fmt::format("{}: {} {}", file.string(), row[0], cause));
    };
    if (found.empty()) {
      fault("is not found among the images");
    } else if (found.size() > 1) {
      fault(fmt::format("fits more than one image: {} and {}", found.begin()->string(),
                        found.rbegin()->string()));
    } else if (const std::string& label = labels.try_emplace(*found.begin(), row[1]).first->second;
               composed(label) != composed(row[1])) {
      fault(fmt::format("has more than one label: {} and {}", label, row[1]));
    }
  }
  std::vector<LabelledImage> images;
  images.reserve(labels.size());
  for (const auto& [name, label] : labels) images.push_back({name, label});
  return images;
}

}  // namespace unet::data
