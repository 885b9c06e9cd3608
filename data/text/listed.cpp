#include "data/text/listed.h"

#include <algorithm>
#include <array>
#include <map>

#include "data/discover/names.h"
#include "data/text/text_file.h"

namespace unet::data {

std::vector<bool> listed_in(const std::filesystem::path& list,
                            std::span<const std::filesystem::path> names,
                            std::vector<std::string>& unknown) {
  // The ways to spell each name, from the surest down: the first that a line has decides.
  std::array<std::multimap<std::string, size_t>, 4> spellings;
  for (size_t index = 0; index < names.size(); ++index) {
    spellings[0].emplace(names[index], index);
    spellings[1].emplace(std::filesystem::path(names[index]).replace_extension(), index);
    for (const std::string& whole : {folded(names[index]), folded_stem(names[index])}) {
      spellings[2].emplace(whole, index);
      for (size_t slash = 0; (slash = whole.find('/', slash) + 1) != 0;)
        spellings[3].emplace(whole.substr(slash), index);
    }
  }

  std::vector<bool> listed(names.size());
  const auto mark = [&](const std::string& line) {
    for (size_t kind = 0; kind < spellings.size(); ++kind) {
      const auto [first, last] = spellings[kind].equal_range(kind < 2 ? line : folded(line));
      for (auto match = first; match != last; ++match) listed[match->second] = true;
      if (first != last) return true;
    }
    return false;
  };
  for (const std::string& line : lines_of(read_text_file(list))) {
    std::string rest(trimmed(line, "\" \t"));
    if (mark(rest)) continue;
    std::ranges::replace(rest, '\\', '/');
    while (!rest.empty() && !mark(rest))
      rest.erase(0, std::min(rest.find('/'), rest.size() - 1) + 1);
    if (rest.empty()) unknown.push_back(line);
  }
  return listed;
}

}  // namespace unet::data
