#include "data/dataset.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <map>

#include "core/error.h"
#include "core/format.h"
#include "core/labels.h"
#include "core/random.h"
#include "core/thread_pool.h"
#include "data/codes.h"
#include "data/decode.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

Layout locate(const DataOptions& options) {
  if (options.images.empty() != options.targets.empty()) {
    throw InputError("--images and --targets go together");
  }
  if (options.valid_images.empty() != options.valid_targets.empty()) {
    throw InputError("--valid-images and --valid-targets go together");
  }
  if (options.root.empty() && options.images.empty()) {
    throw InputError("no data: name a folder, or give --images and --targets (see --help)");
  }
  Layout layout = options.images.empty() ? recognize_layout(options.root)
                                         : Layout{{options.images, options.targets}};
  if (!options.valid_images.empty()) layout.valid = {options.valid_images, options.valid_targets};
  return layout;
}

std::vector<std::string> find_codes(const DataOptions& options) {
  if (!options.codes.empty()) return read_codes(options.codes);
  const fs::path usual = options.root / "codes.txt";
  if (options.root.empty() || !fs::exists(fs::symlink_status(usual))) return {};
  return read_codes(usual);
}

void split_off_validation(Dataset& dataset, double share, uint64_t seed) {
  const int64_t count = std::ssize(dataset.train);
  if (share == 0) return;
  const int64_t wanted = std::min(
      std::max<int64_t>(static_cast<int64_t>(share * static_cast<double>(count) + 1e-9), 1),
      count - 1);
  const std::vector<int64_t> place = Random(seed).fork("split").permutation(count);
  std::vector<Item> all = std::exchange(dataset.train, {});
  for (int64_t i = 0; i < count; ++i) {
    (place[i] < wanted ? dataset.valid : dataset.train).push_back(std::move(all[i]));
  }
}

/// Whether one is the other scaled, to within a pixel of the smaller.
bool same_aspect(Extent a, Extent b) {
  return std::abs(a.h * b.w - a.w * b.h) <= std::max({a.h, a.w, b.h, b.w});
}

/// Decodes an item's files, notes their sizes, and counts the mask's pixels by value.
std::map<int, int64_t> inspect(Item& item) {
  item.image_extent = decode_image(item.image).extent;
  const Mask mask = decode_mask(item.mask);
  item.mask_extent = mask.extent;
  if (!same_aspect(item.image_extent, mask.extent)) {
    throw InputError("{}: the mask's size, {}, has another aspect ratio than its image's, {}",
                     item.mask.string(), mask.extent, item.image_extent);
  }

  std::vector<int64_t> histogram(std::ranges::max(mask.values) + 1);
  for (const uint16_t value : mask.values) ++histogram[value];
  std::map<int, int64_t> counts;
  for (int value = 0; value < std::ssize(histogram); ++value) {
    if (histogram[value] > 0) counts.emplace(value, histogram[value]);
  }
  if (mask.lossy && counts.size() != counts.count(0) + counts.count(255)) {
    throw InputError("{}: the mask is a JPEG, which blurs class numbers; save it as a PNG",
                     item.mask.string());
  }
  return counts;
}

ValueCensus inspect_all(Dataset& dataset, int threads, const Notice& warn) {
  std::vector<Item*> items;
  for (std::vector<Item>* part : {&dataset.train, &dataset.valid}) {
    for (Item& item : *part) items.push_back(&item);
  }
  std::vector<std::map<int, int64_t>> counts(items.size());
  std::vector<std::exception_ptr> faults(items.size());
  std::atomic<int64_t> known_fault = std::ssize(items);
  ThreadPool(threads).for_each(std::ssize(items), [&](int64_t index, int /*thread*/) {
    if (index > known_fault)
      return;  // Earlier items go on, so the same file is always the one named.
    try {
      counts[index] = inspect(*items[index]);
    } catch (const InputError&) {
      faults[index] = std::current_exception();
      known_fault = index;
    }
  });

  ValueCensus census;
  bool warned = false;
  for (size_t index = 0; index < items.size(); ++index) {
    if (faults[index]) std::rethrow_exception(faults[index]);
    const Item& item = *items[index];
    for (const auto& [value, pixels] : counts[index]) {
      census.try_emplace(value, ValueUse{0, item.mask}).first->second.pixels += pixels;
    }
    if (item.mask_extent != item.image_extent && !std::exchange(warned, true)) {
      warn(fmt::format("{} is {} but its image is {}; such masks are scaled to fit",
                       item.mask.string(), item.mask_extent, item.image_extent));
    }
  }
  return census;
}

}  // namespace

Extent Dataset::typical_extent(int64_t most_pixels) const {
  std::vector<Extent> extents;
  extents.reserve(train.size());
  for (const Item& item : train) extents.push_back(item.image_extent);
  std::ranges::stable_sort(extents, {}, &Extent::pixels);
  const Extent median = extents[extents.size() / 2];
  if (median.pixels() <= most_pixels) return median;

  const double factor =
      std::sqrt(static_cast<double>(most_pixels) / static_cast<double>(median.pixels()));
  const auto shrunk = [&](int64_t side) {
    return std::max<int64_t>(std::llround(static_cast<double>(side) * factor), 1);
  };
  return {shrunk(median.h), shrunk(median.w)};
}

Dataset scan_dataset(const DataOptions& options, uint64_t seed, int threads, const Notice& warn) {
  const Layout layout = locate(options);
  const std::vector<std::string> codes = find_codes(options);
  Dataset dataset{.train = pair_files(layout.train, warn)};
  if (layout.valid) {
    dataset.valid = pair_files(*layout.valid, warn);
  } else {
    split_off_validation(dataset, options.valid_share, seed);
  }

  const ValueCensus census = inspect_all(dataset, threads, warn);
  dataset.labelling = choose_labelling(census, codes, options.ignore);

  dataset.class_pixels.resize(dataset.labelling.classes.size());
  int classes_seen = 0;
  for (size_t index = 0; index < dataset.class_pixels.size(); ++index) {
    const ClassInfo& info = dataset.labelling.classes[index];
    if (!census.contains(info.mask_value)) continue;
    dataset.class_pixels[index] = census.at(info.mask_value).pixels;
    classes_seen += int{!info.ignored};
  }
  const std::string masks = layout.train.masks;
  if (classes_seen == 0) throw InputError("{}: every pixel of every mask is ignored", masks);
  if (classes_seen == 1) warn(fmt::format("the masks in {} have only one class", masks));
  return dataset;
}

}  // namespace unet::data
