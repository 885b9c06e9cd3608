#include "data/survey.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <mutex>

#include "core/error.h"
#include "core/format.h"
#include "core/labels.h"
#include "core/thread_pool.h"
#include "data/decode/open.h"
#include "data/store.h"

namespace unet::data {
namespace {

constexpr int64_t kDefaultPixels = int64_t{512} * 512;
/// Fewer threads decode if their decoders would hold more than this together.
constexpr int64_t kDecodingBytes = int64_t{5} << 29;

/// The size of the median image, shrunk if need be.
Extent typical_extent(const std::vector<Item>& items) {
  std::vector<Extent> extents;
  for (const Item& item : items) {
    if (item.extent.pixels() > 0) extents.push_back(item.extent);
  }
  if (extents.empty()) return {1, 1};  // All are about to be refused.
  std::ranges::stable_sort(extents, {}, &Extent::pixels);
  const Extent median = extents[extents.size() / 2];
  const double factor = std::min(
      std::sqrt(static_cast<double>(kDefaultPixels) / static_cast<double>(median.pixels())), 1.0);
  const auto shrunk = [&](int64_t side) {
    return std::max<int64_t>(std::llround(static_cast<double>(side) * factor), 1);
  };
  return {shrunk(median.h), shrunk(median.w)};
}

/// The passes over a set's files. Each needs what the one before has found for the whole set.
class Surveyor {
 public:
  Surveyor(Dataset& dataset, const DataOptions& options, int threads, const Notice& warn,
           const SurveyProgress& progress)
      : dataset_(dataset),
        survey_(dataset.survey),
        options_(options),
        threads_(threads),
        warn_(warn),
        progress_(progress),
        files_(dataset.size()) {}

  void run() {
    read_headers();
    choose_format();
    survey_.framing = {options_.size.value_or(typical_extent(dataset_.train)), options_.resize};
    if (options_.resize == ResizeMode::kTile) require_room_for_tiles();
    find_scales();
    decode();
    choose_classes();
    count_classes();
    choose_normalization();
    check_cache();
  }

 private:
  /// What is known of one item's files.
  struct Files {
    RasterInfo image;
    RasterInfo mask;
    std::string image_fault;
    std::string mask_fault;
    LevelSums sums;
    MaskCensus census;
  };

  /// Visits the items whose file of that kind is still sound, and notes what it throws against that
  /// file.
  void pass(std::string Files::*fault, const std::function<void(Item&, Files&)>& visit,
            bool shown = false) {
    std::mutex mutex;
    int64_t done = 0;
    ThreadPool(threads_).for_each(dataset_.size(), [&](int64_t index, int /*thread*/) {
      try {
        if ((files_[index].*fault).empty()) visit(dataset_.item(index), files_[index]);
      } catch (const InputError& error) {
        files_[index].*fault = error.what();
      }
      if (const std::lock_guard lock(mutex); shown && progress_) progress_(++done, dataset_.size());
    });
  }

  void read_headers() {
    const auto header = [](const Rows& rows) {
      RasterInfo info = rows->info();
      info.georeference = {};
      if (!info.palette.empty())
        info.palette = std::vector<Colour>(1);  // Here it only matters that there is one.
      return info;
    };
    pass(&Files::image_fault, [&](Item& item, Files& files) {
      files.image = header(open_image(item.image.path));
      item.extent = files.image.extent;
      item.wide = files.image.sample != Sample::kU8;
    });
    pass(&Files::mask_fault, [&](Item& item, Files& files) {
      files.mask = header(open_mask(item.mask.path));
      if (!files.image_fault.empty()) item.extent = files.mask.extent;
      require_same_aspect(item.extent, files.mask.extent, item.mask.path);
    });

    int64_t most_working = 1;
    for (const Files& files : files_)
      most_working = std::max({most_working, files.image.working_bytes, files.mask.working_bytes});
    threads_ = static_cast<int>(std::clamp<int64_t>(kDecodingBytes / most_working, 1, threads_));
    warn_of_first(
        [](const Files& files) {
          return files.mask_fault.empty() && files.mask.extent != files.image.extent;
        },
        [](const Item& item, const Files& files) {
          return fmt::format("{} is {} but its image is {}; such masks are scaled to fit",
                             item.mask.path.string(), files.mask.extent, item.extent);
        });
  }

  /// One warning stands for all the items that it is about.
  void warn_of_first(const std::function<bool(const Files&)>& concerns,
                     const std::function<std::string(const Item&, const Files&)>& text) const {
    const auto sound_and_concerned = [&](const Files& files) {
      return files.image_fault.empty() && concerns(files);
    };
    const auto first = std::ranges::find_if(files_, sound_and_concerned);
    if (first == files_.end()) return;
    const int64_t count = std::ranges::count_if(files_, sound_and_concerned);
    warn_(text(dataset_.item(first - files_.begin()), *first) +
          (count > 1 ? fmt::format(" ({} files)", count) : ""));
  }

  void choose_format() {
    std::vector<RasterInfo> sound;
    for (const Files& files : files_) {
      if (files.image_fault.empty()) sound.push_back(files.image);
    }
    survey_.format = choose_bands(sound, options_.bands);
    pass(&Files::image_fault, [&](Item& item, Files& files) {
      if (const auto fault = band_fault(files.image, survey_.format))
        throw InputError("{}: {}", item.image.path.string(), *fault);
    });
    warn_of_first(
        [&](const Files& files) {
          return options_.bands == 0 && files.image.bands == 4 && !files.image.alpha;
        },
        [](const Item& item, const Files&) {
          return fmt::format("{} has a fourth band, which is left out; --bands 4 keeps it",
                             item.image.path.string());
        });
  }

  void require_room_for_tiles() const {
    int64_t bytes = 0;
    for (int64_t index = 0; index < dataset_.size(); ++index) {
      const Item& item = dataset_.item(index);
      bytes += item.extent.pixels() *
               (survey_.format.bands * (item.wide ? 2 : 1) + files_[index].mask.pixel_bytes());
    }
    const Cache& cache = *dataset_.cache;
    if (bytes <= cache.budget()) return;
    throw InputError(
        "--resize tile takes its windows from decoded images, which need {}, but the cache in {} "
        "is limited to {}; change --cache-size or --cache-dir",
        format_bytes(bytes), cache.folder().string(), format_bytes(cache.budget()));
  }

  void find_scales() {
    Store store(*dataset_.cache, survey_.format, survey_.framing);
    std::vector<RasterInfo> infos(files_.size());
    std::vector<SampleRange> ranges(files_.size());
    const bool any_wide = std::ranges::any_of(
        files_, [](const Files& files) { return files.image.sample != Sample::kU8; });
    if (!any_wide) return;
    pass(
        &Files::image_fault,
        [&](Item& item, Files& files) {
          if (!item.wide) return;
          ranges[&files - files_.data()] = store.survey_range(item);
          infos[&files - files_.data()] = files.image;
        },
        true);
    choose_scales(infos, ranges, survey_.format);
  }

  void decode() {
    Store store(*dataset_.cache, survey_.format, survey_.framing);
    pass(
        &Files::image_fault,
        [&](Item& item, Files& files) { files.sums = store.survey_image(item); }, true);
    pass(
        &Files::mask_fault,
        [&](Item& item, Files& files) { files.census = store.survey_mask(item); }, true);
  }

  void choose_classes() {
    std::vector<std::string> faults = dataset_.faults;
    for (int64_t index = 0; index < dataset_.size(); ++index) {
      Files& files = files_[index];
      if (!files.image_fault.empty()) faults.push_back(files.image_fault);
      if (!files.mask_fault.empty()) faults.push_back(files.mask_fault);
      if (files.mask_fault.empty())
        masks_.push_back({dataset_.item(index).mask.path, std::move(files.census)});
    }
    if (!masks_.empty())
      survey_.labelling = choose_labelling(masks_, dataset_.codes, options_.ignore, faults, warn_);
    if (!faults.empty()) throw BadFiles(std::move(faults));
  }

  void count_classes() {
    const auto& [classes, reading] = survey_.labelling;
    const Labeller labeller(classes, reading);
    survey_.class_pixels.resize(classes.size());
    survey_.train_pixels.resize(classes.size());
    survey_.places.resize(classes.size());
    std::vector<int64_t> masks_with(classes.size());
    std::vector<std::vector<int64_t>> erased_in(classes.size());

    for (int64_t item = 0; item < dataset_.size(); ++item) {
      std::map<int, bool> survives;
      for (const auto& [stored, use] : masks_[item].stored(reading)) {
        const std::optional<int> index = labeller.class_of(stored);
        if (!index) continue;
        survey_.class_pixels[*index] += use->pixels;
        if (labeller.label_of(stored) == kIgnoredLabel) continue;
        survives[*index] |= use->survives;
        if (item >= std::ssize(dataset_.train)) continue;
        survey_.train_pixels[*index] += use->pixels;
        for (const int64_t pixel : use->places) survey_.places[*index].push_back({item, pixel});
      }
      for (const auto& [index, seen] : survives) {
        ++masks_with[index];
        if (!seen && options_.resize != ResizeMode::kTile) erased_in[index].push_back(item);
      }
    }

    const std::string folder = masks_[0].path.parent_path();
    const auto counted = std::ranges::count_if(masks_with, [](int64_t count) { return count > 0; });
    if (counted == 0) throw InputError("{}: every pixel of every mask is ignored", folder);
    if (counted == 1)
      warn_(fmt::format("the masks in {}, such as {}, have only one class", folder,
                        masks_[0].path.filename().string()));
    for (size_t index = 0; index < classes.size(); ++index) {
      const std::vector<int64_t>& erased = erased_in[index];
      if (erased.empty() || 4 * std::ssize(erased) < masks_with[index]) continue;
      warn_(
          fmt::format("shrinking to {} erases the class {} from {} of the {} masks that have it, "
                      "such as {}; try a larger --size, or --resize tile",
                      survey_.framing.size, classes[index].name, erased.size(), masks_with[index],
                      masks_[erased[0]].path.string()));
    }
  }

  void choose_normalization() {
    if (survey_.format.bands == 3) {
      survey_.normalization = Normalization::imagenet();
      return;
    }
    for (int64_t band = 0; band < survey_.format.bands; ++band) {
      double pixels = 0;
      double sum = 0;
      double squares = 0;
      for (size_t index = 0; index < dataset_.train.size(); ++index) {
        pixels += static_cast<double>(dataset_.train[index].extent.pixels());
        sum += files_[index].sums.sums[band];
        squares += files_[index].sums.squares[band];
      }
      const double mean = sum / pixels;
      const double variance = squares / pixels - mean * mean;
      survey_.normalization.mean.push_back(static_cast<float>(mean));
      survey_.normalization.deviation.push_back(
          variance > 1e-12 ? static_cast<float>(std::sqrt(variance)) : 1);  // A band may be flat.
    }
  }

  void check_cache() const {
    const std::string trouble = dataset_.cache->trouble();
    if (trouble.empty()) return;
    if (options_.resize == ResizeMode::kTile)
      throw InputError(
          "--resize tile takes its windows from decoded images, but {}; change --cache-size or "
          "--cache-dir",
          trouble);
    warn_(fmt::format(
        "{}, so some images will be decoded again in every epoch; see --cache-size and --cache-dir",
        trouble));
  }

  Dataset& dataset_;
  Survey& survey_;
  const DataOptions& options_;
  int threads_;
  const Notice& warn_;
  const SurveyProgress& progress_;
  std::vector<Files> files_;
  std::vector<SurveyedMask> masks_;
};

}  // namespace

void survey_files(Dataset& dataset, const DataOptions& options, int threads, const Notice& warn,
                  const SurveyProgress& progress) {
  Surveyor(dataset, options, threads, warn, progress).run();
}

void require_same_aspect(Extent image, Extent mask, const std::filesystem::path& path) {
  if (std::abs(image.h * mask.w - image.w * mask.h) <= std::max({image.h, image.w, mask.h, mask.w}))
    return;
  throw InputError("{}: the mask's size, {}, has another aspect ratio than its image's, {}",
                   path.string(), mask, image);
}

}  // namespace unet::data
