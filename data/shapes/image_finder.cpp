#include "data/shapes/image_finder.h"

#include <algorithm>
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
  return {};
}

}  // namespace unet::data
