#include "data/dataset.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/random.h"
#include "core/thread_pool.h"
#include "data/discover/listed.h"
#include "data/discover/stacks.h"
#include "data/image/drawn_mask.h"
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

DataOptions DataOptions::with_mask_folder() const {
  DataOptions options = *this;
  if (root.empty() || !images.empty() || targets.empty()) return options;
  if (is_regular_file(root / targets)) {
    options.targets = root / targets;
  } else if (!is_regular_file(targets)) {
    const fs::path folder = std::exchange(options.targets, {});
    options.labels.mask_folder = (folder.has_filename() ? folder : folder.parent_path()).filename();
  }
  return options;
}

Dataset find_items(const DataOptions& given, uint64_t seed, const Notice& warn) {
  const DataOptions options = given.with_mask_folder();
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
  dataset.cache = std::make_shared<Cache>(options.cache);

  ThreadPool(threads).for_each(2 * dataset.size(), [&](int64_t index, int /*thread*/) {
    Item& item = dataset.item(index / 2);
    if (index % 2 == 0) {
      if (!dataset.makes_inputs) item.image.take_checksum();
    } else if (item.drawn) {
      item.target.checksum = item.drawn->take_checksum();
    } else if (item.target.path.empty()) {
      item.target.checksum = item.label;
    } else {
      item.target.take_checksum();
    }
  });
  const bool one_file = dataset.size() == 1;
  split_stacks(dataset);
  if (one_file && dataset.size() > 1 && options.valid_share > 0) {
    warn(fmt::format(
        "{} is the only stack, and neighbouring slices are too alike to be split, so there "
        "is no validation; name another with --valid-images and --valid-targets",
        dataset.train[0].image.path.string()));
  }
  return dataset;
}

}  // namespace unet::data
