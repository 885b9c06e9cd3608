#include "data/dataset.h"

#include <algorithm>
#include <utility>

#include "core/checksum.h"
#include "core/error.h"
#include "core/random.h"
#include "core/thread_pool.h"
#include "data/discover/pairing.h"
#include "data/targets/targets.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

std::vector<bool> drawn_for_validation(int64_t count, double share, uint64_t seed) {
  const int64_t wanted =
      std::min(std::max<int64_t>(static_cast<int64_t>(share * static_cast<double>(count) + 1e-9),
                                 share > 0 ? 1 : 0),
               count - 1);
  std::vector<bool> drawn;
  for (const int64_t place : Random(seed).fork("split").permutation(count))
    drawn.push_back(place < wanted);
  return drawn;
}

std::vector<bool> listed_for_validation(const std::vector<Item>& items, const fs::path& list,
                                        const Notice& warn) {
  std::vector<fs::path> names;
  names.reserve(items.size());
  for (const Item& item : items) names.emplace_back(item.name);
  std::vector<std::string> unknown;
  std::vector<bool> listed = listed_in(list, names, unknown);
  if (!unknown.empty()) {
    const std::string text =
        fmt::format("{} lists {}, which is not found among the images{}", list.string(), unknown[0],
                    unknown.size() > 1 ? fmt::format(", like {} more", unknown.size() - 1) : "");
    if (std::ranges::count(listed, true) == 0) throw InputError("{}", text);
    warn(text);
  }
  if (std::ranges::count(listed, true) == 0)
    warn(fmt::format("{} lists no images, so there is no validation", list.string()));
  return listed;
}

}  // namespace

fs::path DataOptions::file_in_root(const char* name) const {
  const fs::path path = root / name;
  return root.empty() || !fs::exists(fs::symlink_status(path)) ? fs::path() : path;
}

Dataset find_items(const DataOptions& options, uint64_t seed, const Notice& warn) {
  if (options.root.empty() && options.images.empty())
    throw InputError("no data: name a folder, or give --images and --targets (see --help)");
  Dataset dataset{.task = options.task, .degradations = options.degradations};
  targets_of(options.task).find(options, dataset, warn);
  if (dataset.has_valid_folder) return dataset;

  std::vector<Item> items = std::exchange(dataset.train, {});
  const fs::path list = options.reads_valid_list ? options.file_in_root("valid.txt") : fs::path();
  const std::vector<bool> validates =
      list.empty() ? drawn_for_validation(std::ssize(items), options.valid_share, seed)
                   : listed_for_validation(items, list, warn);
  for (size_t i = 0; i < items.size(); ++i)
    (validates[i] ? dataset.valid : dataset.train).push_back(std::move(items[i]));
  return dataset;
}

Dataset find_dataset(const DataOptions& options, uint64_t seed, int threads, const Notice& warn) {
  Dataset dataset = find_items(options, seed, warn);
  if (dataset.train.empty())
    throw InputError("{}: it leaves no images to train on",
                     options.file_in_root("valid.txt").string());
  targets_of(options.task).find_codes(options, dataset, warn);
  dataset.cache = std::make_shared<Cache>(options.cache);

  ThreadPool(threads).for_each(2 * dataset.size(), [&](int64_t index, int /*thread*/) {
    Item& item = dataset.item(index / 2);
    ItemFile& file = item.file(index % 2 == 0 ? Side::kInput : Side::kTarget);
    if (file.path.empty()) file.checksum = item.label;
    if (file.path.empty() || (dataset.makes_inputs && &file == &item.image)) return;
    file.stamp = file_stamp(file.path);
    try {
      const InputFile content(file.path);
      file.checksum = checksum(content, content.size());
    } catch (const InputError&) {
      // Reported by the scan, with all other faults.
    }
  });
  return dataset;
}

}  // namespace unet::data
