#include "data/scan/scanner.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/error.h"
#include "core/format.h"
#include "core/thread_pool.h"
#include "data/decode/open.h"
#include "data/scan/scales.h"
#include "data/scan/sizing.h"
#include "data/targets/targets.h"

namespace unet::data {
namespace {

/// Fewer threads decode if their decoders would hold more than this together.
constexpr int64_t kDecodingBytes = int64_t{5} << 29;

}  // namespace

RasterInfo header_of(const Rows& rows) {
  RasterInfo info = rows->info();
  info.georeference = {};
  // Here it only matters that there is one.
  if (!info.palette.empty()) info.palette = std::vector<Colour>(1);
  return info;
}

void scan_files(Dataset& dataset, const DataOptions& options, int threads, const Notice& warn,
                const ScanProgress& progress) {
  Scanner(dataset, options, threads, warn, progress).run();
}

Scanner::Scanner(Dataset& dataset, const DataOptions& options, int threads, const Notice& warn,
                 const ScanProgress& progress)
    : dataset_(dataset),
      stats_(dataset.stats),
      options_(options),
      threads_(threads),
      warn_(warn),
      progress_(progress),
      files_{std::vector<File>(dataset.size()), std::vector<File>(dataset.size())} {}

void Scanner::run() {
  const Targets& targets = targets_of(dataset_.task);
  targets.scan_headers(*this);
  limit_threads();
  choose_format();
  choose_framing();
  if (stats_.framing.mode == ResizeMode::kTile) require_room_for_tiles();
  find_scales();
  decode();
  targets.scan_contents(*this);
  require_no_faults();
  choose_normalization();
  check_cache();
}

void Scanner::pass(Side side, const Visit& visit, bool shown) {
  std::mutex mutex;
  int64_t done = 0;
  ThreadPool(threads_).for_each(dataset_.size(), [&](int64_t index, int /*thread*/) {
    File& one = file(side, index);
    try {
      if (one.fault.empty()) visit(index, dataset_.item(index), one);
    } catch (const InputError& error) {
      one.fault = error.what();
    }
    if (const std::lock_guard lock(mutex); shown && progress_) progress_(++done, dataset_.size());
  });
}

void Scanner::warn_of_first(const std::function<bool(int64_t)>& concerns,
                            const std::function<std::string(int64_t)>& text) const {
  std::vector<int64_t> items;
  for (int64_t index = 0; index < dataset_.size(); ++index) {
    if (concerns(index)) items.push_back(index);
  }
  if (!items.empty())
    warn_(text(items[0]) + (items.size() > 1 ? fmt::format(" ({} files)", items.size()) : ""));
}

std::vector<std::string> Scanner::faults() const {
  std::vector<std::string> all = dataset_.faults;
  for (int64_t index = 0; index < dataset_.size(); ++index) {
    for (const std::vector<File>& side : files_) {
      if (!side[index].fault.empty()) all.push_back(side[index].fault);
    }
  }
  return all;
}

void Scanner::require_no_faults() const {
  if (std::vector<std::string> all = faults(); !all.empty()) throw BadFiles(std::move(all));
}

void Scanner::add_images(Side side) {
  pictures_.push_back(side);
  pass(side, [&](int64_t /*index*/, Item& item, File& one) {
    one.info = header_of(open_image(item.file(side).path, item.file(side).pages));
    item.file(side).wide = one.info.sample != Sample::kU8;
    if (dataset_.makes_inputs) item.image.wide = item.target.wide;
    if (side == Side::kInput) item.extent = one.info.extent;
  });
}

void Scanner::match_targets() {
  pass(Side::kTarget, [&](int64_t index, Item& item, File& one) {
    if (!file(Side::kInput, index).sound()) item.extent = one.info.extent;
    require_same_aspect(item.extent, one.info.extent, item.target.path);
  });
}

int64_t Scanner::measured_items() const {
  return options_.folds > 0 ? dataset_.size() : std::ssize(dataset_.train);
}

void Scanner::limit_threads() {
  int64_t max_working = 1;
  for (const std::vector<File>& side : files_) {
    for (const File& one : side) max_working = std::max(max_working, one.info.working_bytes);
  }
  threads_ = static_cast<int>(std::clamp<int64_t>(kDecodingBytes / max_working, 1, threads_));
}

void Scanner::choose_format() {
  std::vector<RasterInfo> sound;
  for (const Side side : pictures_) {
    for (const File& one : files(side)) {
      if (one.sound()) sound.push_back(one.info);
    }
  }
  const auto& scaling = options_.earlier.scaling;
  stats_.format = scaling ? scaling->first : choose_bands(sound, options_.bands);
  stats_.format.pages_are_bands = dataset_.pages_are_bands;
  const int64_t bands = stats_.format.bands;
  for (const Side side : pictures_) {
    pass(side, [&](int64_t /*index*/, Item& item, File& one) {
      const std::string name = item.file(side).path;
      if (const auto fault = band_fault(one.info, stats_.format))
        throw InputError("{}: {}", name, *fault);
      if (dataset_.degradations.has(Degradation::kJpeg) &&
          (item.target.wide || (bands != 1 && bands != 3)))
        throw InputError("{}: --degrade jpeg needs 8-bit images of one band or three", name);
    });
    warn_of_first(
        [&](int64_t i) {
          const File& one = file(side, i);
          return one.sound() && options_.bands == 0 && one.info.bands == 4 && !one.info.alpha;
        },
        [&](int64_t i) {
          return fmt::format("{} has a fourth band, which is left out; --bands 4 keeps it",
                             dataset_.item(i).file(side).path.string());
        });
  }
}

void Scanner::choose_framing() {
  const int64_t scale = stats_.scale;
  std::vector<Extent> extents;
  for (int64_t index = 0; index < measured_items(); ++index) {
    if (const Extent extent = dataset_.item(index).extent; extent.pixels() > 0)
      extents.push_back(extent * scale);
  }
  const Extent asked = options_.size.value_or(typical_extent(extents));
  const Extent size{ceil_div(asked.h, scale), ceil_div(asked.w, scale)};
  if (options_.size && size * scale != asked)
    warn_(fmt::format("--size must be a multiple of the scale, {}, so it is {}", scale,
                      size * scale));
  bool exceeded = false;
  for (int64_t index = 0; index < dataset_.size(); ++index)
    exceeded = exceeded || dataset_.item(index).extent.h > size.h ||
               dataset_.item(index).extent.w > size.w;
  stats_.framing = {size,
                    options_.resize.value_or(targets_of(dataset_.task).default_resize(exceeded))};
}

void Scanner::require_room_for_tiles() {
  int64_t bytes = 0;
  for (int64_t index = 0; index < dataset_.size(); ++index) {
    const Item& item = dataset_.item(index);
    for (const Side side : pictures_) {
      bytes += (item.extent * (side == Side::kTarget ? stats_.scale : 1)).pixels() *
               stats_.format.bands * (item.file(side).wide ? 2 : 1);
    }
    // Other targets are kept as their files have them.
    if (std::ranges::count(pictures_, Side::kTarget) == 0)
      bytes += item.extent.pixels() * file(Side::kTarget, index).info.pixel_bytes();
  }
  const Cache& cache = *dataset_.cache;
  if (bytes <= cache.budget()) return;
  throw InputError(
      "--resize tile takes its windows from decoded images, which need {}, but the cache in {} "
      "is limited to {}; change --cache-size or --cache-dir",
      format_bytes(bytes), cache.folder().string(), format_bytes(cache.budget()));
}

void Scanner::find_scales() {
  ItemStore store(dataset_);
  std::mutex mutex;
  WideSamples samples;
  std::array<std::vector<SampleHistogram>, 2> extremes;  // By side.
  for (const Side side : pictures_) {
    if (std::ranges::all_of(files(side),
                            [](const File& one) { return one.info.sample == Sample::kU8; }))
      continue;
    extremes[static_cast<size_t>(side)].resize(dataset_.size());
    const auto measure = [&](int64_t index, Item& item, File& one) {
      if (!item.file(side).wide) return;
      const SampleHistogram histogram = store.scan_samples(item, side);
      extremes[static_cast<size_t>(side)][index] = histogram.extremes();
      const std::lock_guard lock(mutex);
      samples.add(one.info, histogram);
    };
    pass(side, measure, true);
  }
  ImageFormat own{.bands = stats_.format.bands, .fills = stats_.format.fills};
  choose_scales(std::move(samples), options_.earlier.scaling ? own : stats_.format);
  if (options_.earlier.scaling) stats_.format.fills = own.fills;

  for (const Side side : pictures_) {
    const std::vector<SampleHistogram>& of = extremes[static_cast<size_t>(side)];
    if (of.empty()) continue;
    const auto path = [&](int64_t i) { return dataset_.item(i).file(side).path.string(); };
    for (const float fill : stats_.format.fills) {
      warn_of_first([&](int64_t i) { return of[i].has(fill); },
                    [&](int64_t i) {
                      return fmt::format(
                          "{} has the value {}, far from all others, which is taken as no data; a "
                          "GDAL_NODATA tag would say so",
                          path(i), fill);
                    });
    }
    warn_of_first([&](int64_t i) { return is_clipped(file(side, i).info, of[i], stats_.format); },
                  [&](int64_t i) {
                    if (options_.earlier.scaling)
                      return fmt::format(
                          "{} has samples beyond the scale of the run of --init, which are "
                          "clipped; name its model.safetensors to scale them anew",
                          path(i));
                    return fmt::format(
                        "{} has a few samples far beyond the rest, such as hot pixels; they are "
                        "clipped, and do not set the scale",
                        path(i));
                  });
  }
}

void Scanner::decode() {
  ItemStore store(dataset_);
  for (const Side side : pictures_) {
    const auto visit = [&](int64_t /*index*/, Item& item, File& one) {
      one.sums = store.scan_image(item, side);
    };
    pass(side, visit, true);
    warn_of_first([&](int64_t i) { return options_.bands == 0 && file(side, i).sums.translucent; },
                  [&](int64_t i) {
                    return fmt::format(
                        "{} is partly transparent, but alpha is dropped, so the network sees the "
                        "colours under it; --bands {} keeps it",
                        dataset_.item(i).file(side).path.string(), file(side, i).info.bands);
                  });
  }
}

void Scanner::choose_normalization() {
  if (options_.earlier.scaling) {
    stats_.normalization = options_.earlier.scaling->second;
    return;
  }
  if (stats_.format.bands == 3) {
    stats_.normalization = Normalization::imagenet();
    return;
  }
  for (int64_t band = 0; band < stats_.format.bands; ++band) {
    double pixels = 0;
    double sum = 0;
    double squares = 0;
    const Side side = pictures_[0];
    for (int64_t index = 0; index < measured_items(); ++index) {
      pixels += static_cast<double>(
          (dataset_.item(index).extent * (side == Side::kTarget ? stats_.scale : 1)).pixels());
      sum += file(side, index).sums.sums[band];
      squares += file(side, index).sums.squares[band];
    }
    const double mean = sum / pixels;
    const double variance = squares / pixels - mean * mean;
    stats_.normalization.mean.push_back(static_cast<float>(mean));
    stats_.normalization.deviation.push_back(
        variance > 1e-12 ? static_cast<float>(std::sqrt(variance)) : 1);  // A band may be flat.
  }
}

void Scanner::check_cache() const {
  const std::string trouble = dataset_.cache->trouble();
  if (trouble.empty()) return;
  if (stats_.framing.mode == ResizeMode::kTile)
    throw InputError(
        "--resize tile takes its windows from decoded images, but {}; change --cache-size or "
        "--cache-dir",
        trouble);
  warn_(fmt::format(
      "{}, so some images will be decoded again in every epoch; see --cache-size and --cache-dir",
      trouble));
}

}  // namespace unet::data
