#include "data/dump.h"

#include <cmath>
#include <set>
#include <string>

#include "core/error.h"
#include "core/file.h"
#include "data/loader.h"
#include "data/png.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

/// A name for each item, training ones first: its stem, and a number if that is taken.
std::vector<std::string> distinct_names(const std::vector<Item>& items) {
  std::multiset<std::string> stems;
  for (const Item& item : items) stems.insert(item.image.stem());

  std::set<std::string> taken;
  std::vector<std::string> names;
  for (const Item& item : items) {
    const std::string stem = item.image.stem();
    std::string name = stem;
    for (int copy = 2; (name != stem && stems.contains(name)) || !taken.insert(name).second;
         ++copy) {
      name = fmt::format("{}-{}", stem, copy);
    }
    names.push_back(name + ".png");
  }
  return names;
}

Image undo_normalization(const Tensor& images, const Normalization& normalization) {
  const std::vector<float> stored = images.read<float>();
  Image image{images.extent(), images.channels()};
  for (int64_t pixel = 0; pixel < image.extent.pixels(); ++pixel) {
    for (int64_t band = 0; band < image.bands; ++band) {
      const float value = stored[pixel * images.view().pitch + band];
      image.pixels.push_back(static_cast<uint8_t>(
          std::lround(255 * (value * normalization.deviation[band] + normalization.mean[band]))));
    }
  }
  return image;
}

}  // namespace

void dump_items(const Dataset& dataset, Extent size, const Normalization& normalization,
                int threads, const fs::path& folder) {
  std::vector<Item> items = dataset.train;
  items.insert(items.end(), dataset.valid.begin(), dataset.valid.end());
  const std::vector<std::string> names = distinct_names(items);

  const std::set<fs::path> outputs{fs::weakly_canonical(fs::absolute(folder / "images")),
                                   fs::weakly_canonical(fs::absolute(folder / "targets"))};
  for (const Item& item : items) {
    for (const fs::path& input : {item.image, item.mask}) {
      if (outputs.contains(fs::canonical(input.parent_path()))) {
        throw InputError("--dump-items {} would write among the data, beside {}", folder.string(),
                         input.string());
      }
    }
  }

  Context context(Device::cpu({.threads = threads}), {});
  Loader loader(context, dataset, {size, normalization});
  loader.start(items, Sampler{.items = std::ssize(items)}.batches(0));
  std::string valid_list;
  for (size_t i = 0; i < items.size(); ++i) {
    const Batch batch = loader.next();
    write_png(folder / "images" / names[i], undo_normalization(batch.images, normalization));
    write_png(folder / "targets" / names[i], {size, 1, batch.labels.read<uint8_t>()});
    if (i >= dataset.train.size()) valid_list += names[i] + '\n';
  }
  write_file(folder / "valid.txt", valid_list);
}

}  // namespace unet::data
