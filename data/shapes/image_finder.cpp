#include "data/shapes/image_finder.h"

#include <algorithm>
#include <charconv>
#include <tuple>

namespace unet::data {
namespace {

/// A path, and then the same without one more of its first folders.
std::vector<std::string> endings_of(const std::string& path) {
  std::vector<std::string> all{path};
  for (size_t slash = 0; (slash = path.find('/', slash) + 1) != 0;)
    all.push_back(path.substr(slash));
  return all;
}

/// Label Studio lists a name as its URL has it.
std::string without_escapes(const std::string& name) {
  std::string plain;
  for (size_t i = 0; i < name.size(); ++i) {
    uint8_t byte = 0;
    const bool is_escape =
        name[i] == '%' && i + 3 <= name.size() &&
        std::from_chars(&name[i + 1], &name[i + 3], byte, 16).ptr == &name[i + 3];
    plain += is_escape ? static_cast<char>(byte) : name[i];
    i += is_escape ? 2 : 0;
  }
  return plain;
}

}  // namespace

ImageFinder::ImageFinder(const Paths& images) : images_(images) {
  for (size_t index = 0; index < images.size(); ++index) {
    for (const std::string& ending : endings_of(folded(images[index])))
      by_name_[ending].push_back(index);
    for (const std::string& ending : endings_of(folded_stem(images[index])))
      by_stem_[ending].push_back(index);
  }
}

std::vector<size_t> ImageFinder::find(std::string name, Part part,
                                      const std::filesystem::path& near) const {
  constexpr size_t kMaxNameBytes = 4096;
  if (name.size() > kMaxNameBytes) return {};
  std::ranges::replace(name, '\\', '/');
  const auto fit = [&](size_t index) {
    const std::filesystem::path& image = images_[index];
    const auto shared = std::distance(near.begin(), std::ranges::mismatch(near, image).in1);
    return std::tuple(part != Part::kNone && part_in_folders(image) == part, shared,
                      image == (near / name).lexically_normal(), image.native().ends_with(name));
  };
  for (const auto& [index, spelling] : {std::pair{&by_name_, folded(name)},
                                        {&by_stem_, folded(name)},
                                        {&by_stem_, folded_stem(name)}}) {
    for (const std::string& ending : endings_of(spelling)) {
      const auto found = index->find(ending);
      if (found == index->end()) continue;
      std::vector<size_t> best = found->second;
      if (best.size() == 1) return best;
      const auto best_fit = fit(std::ranges::max(best, {}, fit));
      std::erase_if(best, [&](size_t one) { return fit(one) != best_fit; });
      return best;
    }
  }
  const std::string plain = without_escapes(name);
  return plain == name ? std::vector<size_t>() : find(plain, part, near);
}

}  // namespace unet::data
