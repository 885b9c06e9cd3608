#include "data/dataset.h"

#include <utility>

#include "core/error.h"

#include "core/thread_pool.h"
#include "data/discover/stacks.h"
#include "data/image/drawn_mask.h"
#include "data/split.h"
#include "data/targets/targets.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

Dataset find_unsplit(const DataOptions& given, const Notice& warn) {
  const DataOptions options = given.with_mask_folder();
  if (options.root.empty() && options.images.empty())
    throw InputError("no data: name a folder, or give --images and --targets (see --help)");
  Dataset dataset{.task = options.task, .degradations = options.degradations};
  targets_of(options.task).find(options, dataset, warn);
  return dataset;
}

}  // namespace

fs::path DataOptions::file_in_root(const char* name) const {
  const fs::path path = root / name;
  return root.empty() || !fs::exists(fs::symlink_status(path)) ? fs::path() : path;
}

DataOptions DataOptions::with_mask_folder() const {
  DataOptions options = *this;
  if (targets.empty() && images.empty() && is_regular_file(root)) {  // Such as YOLO's data.yaml.
    options.targets = root;
    options.root = root.has_parent_path() ? root.parent_path() : ".";
    return options;
  }
  if (root.empty() || !images.empty() || targets.empty()) return options;
  if (is_regular_file(root / targets)) {
    options.targets = root / targets;
  } else if (!is_regular_file(targets)) {
    const fs::path folder = std::exchange(options.targets, {});
    options.labels.mask_folder = (folder.has_filename() ? folder : folder.parent_path()).filename();
  }
  return options;
}

Dataset find_items(const DataOptions& options, uint64_t seed, const Notice& warn) {
  Dataset dataset = find_unsplit(options, warn);
  split_items(options, seed, dataset, warn);
  return dataset;
}

Dataset find_dataset(const DataOptions& options, uint64_t seed, int threads, const Notice& warn) {
  Dataset dataset = find_unsplit(options, warn);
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
  split_items(options, seed, dataset, warn);
  if (dataset.train.empty())
    throw InputError("{}: it leaves no images to train on",
                     options.file_in_root("valid.txt").string());
  const bool one_file = dataset.size() == 1;
  split_stacks(dataset);
  targets_of(options.task).complete(options, dataset, warn);
  if (one_file && dataset.size() > 1 && options.valid_share > 0) {
    warn(fmt::format(
        "{} is the only stack, and neighbouring slices are too alike to be split, so there "
        "is no validation; name another with --valid-images and --valid-targets",
        dataset.train[0].image.path.string()));
  }
  return dataset;
}

}  // namespace unet::data
