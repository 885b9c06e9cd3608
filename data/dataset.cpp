#include "data/dataset.h"

#include <algorithm>
#include <utility>

#include "core/checksum.h"
#include "core/error.h"
#include "core/random.h"
#include "core/thread_pool.h"
#include "data/pairing.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

Layout locate(const DataOptions& options) {
  if (options.images.empty() != options.targets.empty())
    throw InputError("--images and --targets go together");
  if (options.valid_images.empty() != options.valid_targets.empty())
    throw InputError("--valid-images and --valid-targets go together");
  if (options.root.empty() && options.images.empty())
    throw InputError("no data: name a folder, or give --images and --targets (see --help)");
  Layout layout = options.images.empty() ? recognize_layout(options.root)
                                         : Layout{{options.images, options.targets}};
  if (!options.valid_images.empty()) layout.valid = {options.valid_images, options.valid_targets};
  return layout;
}

/// Empty if the data set's folder has no file of that name.
fs::path file_in(const DataOptions& options, const char* name) {
  const fs::path path = options.root / name;
  return options.root.empty() || !fs::exists(fs::symlink_status(path)) ? fs::path() : path;
}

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
  return listed;
}

}  // namespace

Dataset find_items(const DataOptions& options, uint64_t seed, const Notice& warn) {
  const Layout layout = locate(options);
  Dataset dataset;
  std::vector<Item> items = pair_files(layout.train, dataset.faults, warn);
  if (items.empty() && !dataset.faults.empty()) throw BadFiles(dataset.faults);
  if (items.empty()) throw InputError("{}: no images have a mask", layout.train.images.string());
  if (layout.valid) {
    dataset.has_valid_folder = true;
    dataset.train = std::move(items);
    dataset.valid = pair_files(*layout.valid, dataset.faults, warn);
    return dataset;
  }

  const fs::path list = options.reads_valid_list ? file_in(options, "valid.txt") : fs::path();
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
    throw InputError("{}: it leaves no images to train on", file_in(options, "valid.txt").string());
  if (const fs::path codes = options.codes.empty() ? file_in(options, "codes.txt") : options.codes;
      !codes.empty())
    dataset.codes = read_codes(codes);
  dataset.cache = std::make_shared<Cache>(options.cache);

  ThreadPool(threads).for_each(2 * dataset.size(), [&](int64_t index, int /*thread*/) {
    ItemFile& file = index % 2 == 0 ? dataset.item(index / 2).image : dataset.item(index / 2).mask;
    try {
      const InputFile content(file.path);
      file.checksum = checksum(content, content.size());
    } catch (const InputError&) {
      // Reported by the survey, with all other faults.
    }
  });
  return dataset;
}

}  // namespace unet::data
