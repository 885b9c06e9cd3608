#include "data/dataset.h"

#include <algorithm>
#include <utility>

#include "core/checksum.h"
#include "core/error.h"
#include "core/random.h"
#include "core/thread_pool.h"
#include "data/discover/pairing.h"
#include "data/discover/unpaired.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

Layout locate(const DataOptions& options) {
  if (options.images.empty() != options.targets.empty())
    throw InputError("--images and --targets go together");
  if (options.valid_images.empty() != options.valid_targets.empty())
    throw InputError("--valid-images and --valid-targets go together");
  Layout layout = options.images.empty() ? recognize_layout(options.root)
                                         : Layout{{options.images, options.targets}};
  if (!options.valid_images.empty()) layout.valid = {options.valid_images, options.valid_targets};
  return layout;
}

void find_pairs(const DataOptions& options, Dataset& dataset, const Notice& warn) {
  const Layout layout = locate(options);
  dataset.train = pair_files(layout.train, dataset.faults, warn);
  if (dataset.train.empty() && !dataset.faults.empty()) throw BadFiles(dataset.faults);
  if (dataset.train.empty())
    throw InputError("{}: no images have a mask", layout.train.images.string());
  if (layout.valid) dataset.valid = pair_files(*layout.valid, dataset.faults, warn);
  dataset.has_valid_folder = layout.valid.has_value();
}

/// Whether a set to be restored has only good images.
bool is_unpaired(const DataOptions& options) {
  const bool paired = has_pairs(options);
  const fs::path& folder = options.images.empty() ? options.root : options.images;
  if (paired && options.degradations.any())
    throw InputError("{} has inputs of its own; --degrade makes them of one folder of good images",
                     folder.string());
  if (!paired && fs::exists(folder) && options.scale <= 1 && !options.degradations.any()) {
    throw InputError(
        "{} has no images/ beside targets/; name two folders with --images and --targets, "
        "or make the inputs with --scale or --degrade",
        folder.string());
  }
  return !paired;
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
  if (std::ranges::count(listed, true) == 0)
    warn(fmt::format("{} lists no images, so there is no validation", list.string()));
  return listed;
}

/// One line without a number makes names of all the others, numbers and all.
void warn_of_broken_table(const Codes& codes, const fs::path& path, const Notice& warn) {
  const auto is_row = [](const std::string& name) {
    return name.find_first_of(",;\t") != std::string::npos &&
           name.find_first_of("0123456789") != std::string::npos;
  };
  if (codes.form != Codes::kNames ||
      2 * std::ranges::count_if(codes.names, is_row) < std::ssize(codes.names))
    return;
  warn(
      fmt::format("{} looks like a table, but not every line is a name with a whole number or a "
                  "colour, so whole "
                  "lines such as '{}' are taken as the names of 0, 1 and so on",
                  path.string(), *std::ranges::find_if(codes.names, is_row)));
}

}  // namespace

bool has_pairs(const DataOptions& options) {
  return options.images.empty() ? has_layout(options.root) : !options.targets.empty();
}

Dataset find_items(const DataOptions& options, uint64_t seed, const Notice& warn) {
  if (options.root.empty() && options.images.empty())
    throw InputError("no data: name a folder, or give --images and --targets (see --help)");
  Dataset dataset{.task = options.task, .degradations = options.degradations};
  if (options.task == Task::kClassify) {
    find_classified(options, dataset, warn);
  } else if (options.task == Task::kRestore && is_unpaired(options)) {
    find_good_images(options, dataset);
  } else {
    find_pairs(options, dataset, warn);
  }
  if (dataset.has_valid_folder) return dataset;

  std::vector<Item> items = std::exchange(dataset.train, {});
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
      !codes.empty() && options.task == Task::kSegment) {
    dataset.codes = read_codes(codes);
    warn_of_broken_table(dataset.codes, codes, warn);
  }
  dataset.cache = std::make_shared<Cache>(options.cache);

  ThreadPool(threads).for_each(2 * dataset.size(), [&](int64_t index, int /*thread*/) {
    Item& item = dataset.item(index / 2);
    ItemFile& file = item.file(index % 2 == 0 ? Side::kInput : Side::kTarget);
    if (file.path.empty()) file.checksum = item.label;
    if (file.path.empty() || (dataset.makes_inputs && &file == &item.image)) return;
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
