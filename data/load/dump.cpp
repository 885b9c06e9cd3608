#include "data/load/dump.h"

#include <set>
#include <string>

#include "core/error.h"
#include "core/file.h"
#include "data/encode/overlay.h"
#include "data/encode/png.h"
#include "data/load/loader.h"
#include "data/targets/targets.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

/// A name for each item, training ones first: its stem, and a number if that is taken.
std::vector<std::string> distinct_names(const std::vector<Item>& items) {
  const auto stem_of = [](const Item& item) {
    const std::string stem = item.image.path.stem();
    return item.slice < 0 ? stem : fmt::format("{}_{:03}", stem, item.slice);
  };
  std::multiset<std::string> stems;
  for (const Item& item : items) stems.insert(stem_of(item));

  std::set<std::string> taken;
  std::vector<std::string> names;
  for (const Item& item : items) {
    const std::string stem = stem_of(item);
    std::string name = stem;
    for (int copy = 2; (name != stem && stems.contains(name)) || !taken.insert(name).second;
         ++copy) {
      name = fmt::format("{}-{}", stem, copy);
    }
    names.push_back(name + ".png");
  }
  return names;
}

bool lies_in(const fs::path& file, const std::set<fs::path>& folders) {
  for (fs::path above : {resolved(file.parent_path()), resolved(file)}) {
    for (; above.has_relative_path(); above = above.parent_path()) {
      if (folders.contains(above)) return true;
    }
  }
  return false;
}

}  // namespace

void require_dump_apart(std::span<const fs::path> inputs, const fs::path& folder) {
  const std::set<fs::path> outputs{resolved(folder / "images"), resolved(folder / "targets"),
                                   resolved(folder / "overlays")};
  for (const fs::path& input : inputs) {
    if (!input.empty() && lies_in(input, outputs)) {
      throw InputError("--dump-items {} would write among the data, beside {}", folder.string(),
                       input.string());
    }
  }
}

void dump_items(const Dataset& dataset, int threads, const fs::path& folder) {
  std::vector<Item> items = dataset.train;
  items.insert(items.end(), dataset.valid.begin(), dataset.valid.end());
  const std::vector<std::string> names = distinct_names(items);

  std::vector<fs::path> inputs;
  for (const Item& item : items) inputs.insert(inputs.end(), {item.image.path, item.target.path});
  require_dump_apart(inputs, folder);

  Context context(Device::cpu({.threads = threads}), {});
  Loader loader(context, dataset, 1);
  loader.start(
      {dataset.size(), [&](int64_t item) { return std::vector{central_request(dataset, item)}; }});
  const OutputSpec output = output_of(dataset.task);
  std::string valid_list;
  for (size_t i = 0; i < items.size(); ++i) {
    const Batch batch = loader.next();
    const Raster image = picture_of(batch.images, 0, dataset.stats.normalization);
    write_png(folder / "images" / names[i], image);
    for (const auto& [below, picture] : targets_of(dataset.task).pictures(dataset, items[i], batch))
      write_png(folder / "targets" / below / names[i], picture);
    if (output.is_mask() && !output.is_multilabel())
      write_png(folder / "overlays" / names[i], overlay_of(image, batch.labels.read<uint8_t>()));
    if (i >= dataset.train.size()) valid_list += names[i] + '\n';
  }
  write_file(folder / "valid.txt", valid_list);
}

}  // namespace unet::data
