#include "data/scan/scan.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <mutex>

#include <array>
#include "core/error.h"
#include "core/format.h"
#include "core/image/labels.h"
#include "core/thread_pool.h"
#include "data/cache/store.h"
#include "data/decode/open.h"
#include "data/scan/class_counts.h"
#include "data/scan/sizing.h"

namespace unet::data {
namespace {

/// Fewer threads decode if their decoders would hold more than this together.
constexpr int64_t kDecodingBytes = int64_t{5} << 29;

/// The passes over a set's files. Each needs what the one before has found for the whole set.
class Scanner {
 public:
  Scanner(Dataset& dataset, const DataOptions& options, int threads, const Notice& warn,
          const ScanProgress& progress)
      : dataset_(dataset),
        stats_(dataset.stats),
        options_(options),
        threads_(threads),
        warn_(warn),
        progress_(progress),
        files_{std::vector<File>(dataset.size()), std::vector<File>(dataset.size())} {
    if (!dataset.makes_inputs) pictures_.push_back(Side::kInput);
    if (dataset.task == Task::kRestore) pictures_.push_back(Side::kTarget);
  }

  void run() {
    read_headers();
    choose_format();
    if (dataset_.task == Task::kRestore) choose_scale();
    choose_framing();
    if (stats_.framing.mode == ResizeMode::kTile) require_room_for_tiles();
    find_ranges();
    decode();
    conclude();
    choose_normalization();
    check_cache();
  }

 private:
  /// What is known of one.
  struct File {
    RasterInfo info;
    std::string fault;
    LevelSums sums;
    MaskHistogram histogram;

    bool sound() const { return fault.empty() && info.extent.pixels() > 0; }
  };

  std::vector<File>& files(Side side) { return files_[static_cast<size_t>(side)]; }
  File& file(Side side, int64_t index) { return files(side)[index]; }
  bool has_masks() const { return dataset_.task == Task::kSegment; }

  /// Visits the items whose file on that side has no fault yet, and notes what it throws against
  /// that file.
  void pass(Side side, const std::function<void(int64_t, Item&, File&)>& visit,
            bool shown = false) {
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

  /// One warning stands for all the items that it is about.
  void warn_of_first(const std::function<bool(int64_t)>& concerns,
                     const std::function<std::string(int64_t)>& text) const {
    std::vector<int64_t> items;
    for (int64_t index = 0; index < dataset_.size(); ++index) {
      if (concerns(index)) items.push_back(index);
    }
    if (!items.empty())
      warn_(text(items[0]) + (items.size() > 1 ? fmt::format(" ({} files)", items.size()) : ""));
  }

  bool is_sound_pair(int64_t index) {
    return file(Side::kInput, index).sound() && file(Side::kTarget, index).sound();
  }

  void read_headers() {
    const auto header = [](const Rows& rows) {
      RasterInfo info = rows->info();
      info.georeference = {};
      // Here it only matters that there is one.
      if (!info.palette.empty()) info.palette = std::vector<Colour>(1);
      return info;
    };
    for (const Side side : pictures_) {
      pass(side, [&](int64_t /*index*/, Item& item, File& one) {
        one.info = header(open_image(item.file(side).path));
        item.file(side).wide = one.info.sample != Sample::kU8;
        if (dataset_.makes_inputs) item.image.wide = item.target.wide;
        if (side == Side::kInput) item.extent = one.info.extent;
      });
    }
    if (dataset_.task != Task::kClassify) {
      pass(Side::kTarget, [&](int64_t index, Item& item, File& one) {
        if (has_masks()) one.info = header(open_mask(item.target.path));
        if (!file(Side::kInput, index).sound()) item.extent = one.info.extent;
        require_same_aspect(item.extent, one.info.extent, item.target.path);
      });
    }

    int64_t max_working = 1;
    for (const std::vector<File>& side : files_) {
      for (const File& one : side) max_working = std::max(max_working, one.info.working_bytes);
    }
    threads_ = static_cast<int>(std::clamp<int64_t>(kDecodingBytes / max_working, 1, threads_));
    if (!has_masks()) return;
    warn_of_first(
        [&](int64_t i) {
          return is_sound_pair(i) && file(Side::kTarget, i).info.extent != dataset_.item(i).extent;
        },
        [&](int64_t i) {
          return fmt::format("{} is {} but its image is {}; such masks are scaled to fit",
                             dataset_.item(i).target.path.string(),
                             file(Side::kTarget, i).info.extent, dataset_.item(i).extent);
        });
  }

  void choose_format() {
    std::vector<RasterInfo> sound;
    for (const Side side : pictures_) {
      for (const File& one : files(side)) {
        if (one.sound()) sound.push_back(one.info);
      }
    }
    stats_.format = choose_bands(sound, options_.bands);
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

  void choose_scale() {
    const auto stored = [&](Side side, int64_t index) { return file(side, index).info.extent; };
    std::vector<int64_t> scales;
    for (int64_t i = 0; i < dataset_.size(); ++i) {
      if (is_sound_pair(i))
        scales.push_back(scale_between(stored(Side::kInput, i), stored(Side::kTarget, i)));
    }
    std::ranges::sort(scales);
    const int64_t scale = stats_.scale =
        scales.empty() ? std::max<int64_t>(options_.scale, 1) : scales[scales.size() / 2];
    if (scale > kMaxScale || (options_.scale > 0 && options_.scale != scale)) {
      throw InputError("the targets, such as {}, are {} times the size of their inputs, but {}",
                       dataset_.train[0].target.path.string(), scale,
                       options_.scale > 0 ? fmt::format("--scale is {}", options_.scale)
                                          : fmt::format("the limit is {}", kMaxScale));
    }

    pass(Side::kTarget, [&](int64_t index, Item& item, File& one) {
      item.extent = input_extent(stored(Side::kInput, index), one.info.extent, scale);
      if (item.extent.pixels() > 0) return;
      item.extent = {1, 1};
      throw InputError("{}: it is {}, too few pixels for a scale of {}", item.target.path.string(),
                       one.info.extent, scale);
    });
    warn_of_first(
        [&](int64_t i) {
          const Extent input = stored(Side::kInput, i);
          const Extent taken = dataset_.item(i).extent;
          return is_sound_pair(i) &&
                 std::max(std::abs(input.h - taken.h), std::abs(input.w - taken.w)) > 1;
        },
        [&](int64_t i) {
          return fmt::format(
              "{} is {} but its target is {}; such inputs are resampled to a scale of {}",
              dataset_.item(i).image.path.string(), stored(Side::kInput, i),
              stored(Side::kTarget, i), scale);
        });
  }

  void choose_framing() {
    const int64_t scale = stats_.scale;
    std::vector<Extent> extents;
    for (const Item& item : dataset_.train) {
      if (item.extent.pixels() > 0) extents.push_back(item.extent * scale);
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
    stats_.framing = {size, options_.resize.value_or(dataset_.task == Task::kRestore && exceeded
                                                         ? ResizeMode::kTile
                                                         : ResizeMode::kSquish)};
  }

  void require_room_for_tiles() {
    int64_t bytes = 0;
    for (int64_t index = 0; index < dataset_.size(); ++index) {
      const Item& item = dataset_.item(index);
      for (const Side side : pictures_) {
        bytes += (item.extent * (side == Side::kTarget ? stats_.scale : 1)).pixels() *
                 stats_.format.bands * (item.file(side).wide ? 2 : 1);
      }
      if (has_masks())
        bytes += item.extent.pixels() * file(Side::kTarget, index).info.pixel_bytes();
    }
    const Cache& cache = *dataset_.cache;
    if (bytes <= cache.budget()) return;
    throw InputError(
        "--resize tile takes its windows from decoded images, which need {}, but the cache in {} "
        "is limited to {}; change --cache-size or --cache-dir",
        format_bytes(bytes), cache.folder().string(), format_bytes(cache.budget()));
  }

  void find_ranges() {
    Store store(dataset_);
    std::mutex mutex;
    std::vector<RasterInfo> infos;
    std::vector<SampleRange> ranges;
    for (const Side side : pictures_) {
      if (std::ranges::all_of(files(side),
                              [](const File& one) { return one.info.sample == Sample::kU8; }))
        continue;
      const auto measure = [&](int64_t /*index*/, Item& item, File& one) {
        if (!item.file(side).wide) return;
        const SampleRange range = store.scan_range(item, side);
        const std::lock_guard lock(mutex);
        ranges.push_back(range);
        infos.push_back(one.info);
      };
      pass(side, measure, true);
    }
    choose_scales(infos, ranges, stats_.format);
  }

  void decode() {
    Store store(dataset_);
    for (const Side side : pictures_)
      pass(
          side,
          [&](int64_t /*index*/, Item& item, File& one) {
            one.sums = store.scan_image(item, side);
          },
          true);
    if (has_masks())
      pass(
          Side::kTarget,
          [&](int64_t /*index*/, Item& item, File& one) { one.histogram = store.scan_mask(item); },
          true);
  }

  /// Chooses the classes, or throws every fault.
  void conclude() {
    std::vector<std::string> faults = dataset_.faults;
    std::vector<ScannedMask> masks;
    for (int64_t index = 0; index < dataset_.size(); ++index) {
      for (const std::vector<File>& side : files_) {
        if (!side[index].fault.empty()) faults.push_back(side[index].fault);
      }
      if (File& mask = file(Side::kTarget, index); has_masks() && mask.sound())
        masks.push_back({dataset_.item(index).target.path, std::move(mask.histogram)});
    }
    if (!masks.empty())
      stats_.labelling = choose_labelling(masks, dataset_.codes, options_.ignore, faults, warn_);
    if (!faults.empty()) throw BadFiles(std::move(faults));
    if (has_masks()) count_pixels(dataset_, masks, warn_);
    if (dataset_.task == Task::kClassify) count_images(dataset_, warn_);
  }

  void choose_normalization() {
    if (stats_.format.bands == 3) {
      stats_.normalization = Normalization::imagenet();
      return;
    }
    for (int64_t band = 0; band < stats_.format.bands; ++band) {
      double pixels = 0;
      double sum = 0;
      double squares = 0;
      const Side side = pictures_[0];
      for (int64_t index = 0; index < std::ssize(dataset_.train); ++index) {
        pixels += static_cast<double>(
            (dataset_.train[index].extent * (side == Side::kTarget ? stats_.scale : 1)).pixels());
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

  void check_cache() const {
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

  Dataset& dataset_;
  DatasetStats& stats_;
  const DataOptions& options_;
  int threads_;
  const Notice& warn_;
  const ScanProgress& progress_;
  std::array<std::vector<File>, 2> files_;  // By side.
  std::vector<Side> pictures_;              // The sides that have images to read.
};

}  // namespace

void scan_files(Dataset& dataset, const DataOptions& options, int threads, const Notice& warn,
                const ScanProgress& progress) {
  Scanner(dataset, options, threads, warn, progress).run();
}

void require_same_aspect(Extent image, Extent mask, const std::filesystem::path& path) {
  if (std::abs(image.h * mask.w - image.w * mask.h) <= std::max({image.h, image.w, mask.h, mask.w}))
    return;
  throw InputError("{}: its size, {}, has another aspect ratio than its image's, {}", path.string(),
                   mask, image);
}

}  // namespace unet::data
