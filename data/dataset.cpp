#include "data/dataset.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <functional>
#include <map>
#include <utility>

#include "core/checksum.h"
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

/// Decodes an item's files, notes their extents, and counts the mask's pixels by value.
std::map<int, int64_t> inspect(const Item& item, std::array<Extent, 2>& extents) {
  const Extent image = decode_image(item.image).extent;
  const Mask mask = decode_mask(item.mask);
  extents = {image, mask.extent};
  if (!same_aspect(image, mask.extent)) {
    throw InputError("{}: the mask's size, {}, has another aspect ratio than its image's, {}",
                     item.mask.string(), mask.extent, image);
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

/// Training items first.
template <class Set>
auto& item_at(Set& dataset, size_t index) {
  return index < dataset.train.size() ? dataset.train[index]
                                      : dataset.valid[index - dataset.train.size()];
}

void for_each_item(const Dataset& dataset, int threads, const std::function<void(size_t)>& visit) {
  std::vector<std::exception_ptr> faults(dataset.train.size() + dataset.valid.size());
  std::atomic<int64_t> known_fault = std::ssize(faults);
  ThreadPool(threads).for_each(std::ssize(faults), [&](int64_t index, int /*thread*/) {
    // Earlier items go on, so the same file is always the one named.
    if (index > known_fault) return;
    try {
      visit(index);
    } catch (const InputError&) {
      faults[index] = std::current_exception();
      known_fault = index;
    }
  });
  for (const std::exception_ptr& fault : faults) {
    if (fault) std::rethrow_exception(fault);
  }
}

uint32_t checksum_of(const fs::path& path) {
  const InputFile file(path);
  return checksum(file, file.size());
}

}  // namespace

std::string Inspection::serialize() const {
  nlohmann::json record{{"extents", nlohmann::json::array()}};
  for (const auto& [image, mask] : extents)
    record["extents"].push_back({image.h, image.w, mask.h, mask.w});
  for (const auto& [value, use] : census)
    record["census"].push_back({value, use.pixels, use.example.string()});
  std::string bytes;
  nlohmann::json::to_cbor(record, bytes);  // Unlike text, it takes paths that are not UTF-8.
  return bytes;
}

Inspection Inspection::parse(const std::string& bytes) {
  const nlohmann::json record = nlohmann::json::from_cbor(bytes);
  Inspection inspection;
  for (const auto& e : record["extents"])
    inspection.extents.push_back({Extent{e[0], e[1]}, Extent{e[2], e[3]}});
  for (const auto& use : record["census"])
    inspection.census[use[0]] = {use[1], use[2].get<std::string>()};
  return inspection;
}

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

Dataset find_dataset(const DataOptions& options, uint64_t seed, int threads, const Notice& warn) {
  const Layout layout = locate(options);
  Dataset dataset{.train = pair_files(layout.train, warn), .codes = find_codes(options)};
  if (layout.valid) {
    dataset.valid = pair_files(*layout.valid, warn);
  } else {
    split_off_validation(dataset, options.valid_share, seed);
  }
  for_each_item(dataset, threads, [&](size_t index) {
    Item& item = item_at(dataset, index);
    item.image_checksum = checksum_of(item.image);
    item.mask_checksum = checksum_of(item.mask);
  });
  return dataset;
}

Inspection inspect_files(const Dataset& dataset, int threads, const Notice& warn) {
  Inspection inspection;
  inspection.extents.resize(dataset.train.size() + dataset.valid.size());
  std::vector<std::map<int, int64_t>> counts(inspection.extents.size());
  for_each_item(dataset, threads, [&](size_t index) {
    counts[index] = inspect(item_at(dataset, index), inspection.extents[index]);
  });

  bool warned = false;
  for (size_t index = 0; index < counts.size(); ++index) {
    const fs::path& path = item_at(dataset, index).mask;
    for (const auto& [value, pixels] : counts[index]) {
      inspection.census.try_emplace(value, ValueUse{0, path}).first->second.pixels += pixels;
    }
    if (const auto [image, mask] = inspection.extents[index];
        mask != image && !std::exchange(warned, true)) {
      warn(fmt::format("{} is {} but its image is {}; such masks are scaled to fit", path.string(),
                       mask, image));
    }
  }
  return inspection;
}

void apply_inspection(Dataset& dataset, const Inspection& inspection, const DataOptions& options,
                      const Notice& warn) {
  for (size_t index = 0; index < inspection.extents.size(); ++index) {
    item_at(dataset, index).image_extent = inspection.extents[index][0];
    item_at(dataset, index).mask_extent = inspection.extents[index][1];
  }
  const ValueCensus& census = inspection.census;
  dataset.labelling = choose_labelling(census, dataset.codes, options.ignore);

  dataset.class_pixels.resize(dataset.labelling.classes.size());
  int classes_seen = 0;
  for (size_t index = 0; index < dataset.class_pixels.size(); ++index) {
    const ClassInfo& info = dataset.labelling.classes[index];
    if (!census.contains(info.mask_value)) continue;
    dataset.class_pixels[index] = census.at(info.mask_value).pixels;
    classes_seen += int{!info.ignored};
  }
  const std::string masks = dataset.train[0].mask.parent_path();
  if (classes_seen == 0) throw InputError("{}: every pixel of every mask is ignored", masks);
  if (classes_seen == 1) warn(fmt::format("the masks in {} have only one class", masks));
}

Dataset scan_dataset(const DataOptions& options, uint64_t seed, int threads, const Notice& warn) {
  Dataset dataset = find_dataset(options, seed, threads, warn);
  apply_inspection(dataset, inspect_files(dataset, threads, warn), options, warn);
  return dataset;
}

}  // namespace unet::data
