#include "data/cache/store.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "core/error.h"
#include "core/format.h"
#include "core/packing.h"
#include "data/cache/cached_raster.h"
#include "data/decode/open.h"
#include "data/image/boundaries.h"
#include "data/image/canvas.h"
#include "data/scan/sizing.h"

namespace unet::data {

UNET_PACKED(LevelSums, sums, squares, translucent)

namespace {

/// Raise it with any change to what an entry holds.
constexpr int kEntryVersion = 2;
/// Smaller images are decoded in less than a millisecond, unless each object has a file.
constexpr int64_t kMinPixelsKept = int64_t{256} * 256;

void add_row(const RasterInfo& info, const std::byte* row, LevelSums& total) {
  const auto add = [&]<class Level>(const Level* levels) {
    constexpr double kMax = std::numeric_limits<Level>::max();
    for (int64_t band = 0; band < info.bands; ++band) {
      uint64_t sum = 0;
      uint64_t squares = 0;
      for (int64_t x = 0; x < info.extent.w; ++x) {
        const uint64_t level = levels[x * info.bands + band];
        sum += level;
        squares += level * level;
      }
      total.sums[band] += static_cast<double>(sum) / kMax;
      total.squares[band] += static_cast<double>(squares) / (kMax * kMax);
    }
  };
  if (info.sample == Sample::kU8) return add(reinterpret_cast<const uint8_t*>(row));
  add(reinterpret_cast<const uint16_t*>(row));
}

/// Notes whether a file's alpha varies.
Rows watching_alpha(Rows samples, bool& translucent) {
  const RasterInfo info = samples->info();
  return watched(std::move(samples), [info, &translucent, first = std::optional<float>()](
                                         const std::byte* row) mutable {
    with_type(info.sample, [&]<class T>(T) {
      const T* alpha = reinterpret_cast<const T*>(row) + info.bands - 1;
      if (!first) first = *alpha;
      for (int64_t x = 0; x < info.extent.w; ++x)
        translucent = translucent || alpha[x * info.bands] != *first;
    });
  });
}

}  // namespace

std::string ItemStore::key(const Item& item, const ItemFile& file, const std::string& what) const {
  if ((item.extent * scale_).pixels() <= kMinPixelsKept && framing_.mode != ResizeMode::kTile &&
      boundary_ == 0)
    return "";
  return fmt::format("{} {} {} {:08x} {} {}", kEntryVersion,
                     std::filesystem::absolute(file.path).lexically_normal().string(), file.stamp,
                     file.checksum, joined(file.pages), what);
}

std::string ItemStore::canvas_key(const Item& item, Side side) const {
  const Extent extent = item.extent * scale_of(side);
  if (!canvas(item, side).reduced()) return fmt::format("{}", extent);
  return fmt::format("{} {} {} {}", extent, name_of(framing_.mode), framing_.size, scale_of(side));
}

ItemStore::Obtained ItemStore::obtain(const EntrySpec& spec, const Rect& part) {
  const auto find = [&]() -> std::optional<Obtained> {
    std::optional<Cache::Entry> entry = cache_.find(spec.key);
    if (!entry) return std::nullopt;
    if (spec.file.has_changed()) {
      cache_.warn(
          fmt::format("{} has changed or gone; the run goes on with its copy in the cache, but "
                      "--resume will need the file as it was",
                      spec.file.path.string()));
    }
    const CachedRaster kept(std::move(*entry));
    return part.h > 0 ? Obtained{.part = kept.read(part)} : Obtained{.notes = kept.notes()};
  };
  std::unique_lock<std::mutex> lock;
  if (!spec.key.empty()) {
    if (auto found = find()) return std::move(*found);
    lock = std::unique_lock(making_[std::hash<std::string>()(spec.key) % making_.size()]);
    if (auto found = find()) return std::move(*found);
  }

  const Rows rows = spec.open();
  std::optional<CachedRasterWriter> writer;
  if (!spec.key.empty()) writer.emplace(cache_, spec.key, rows->info());
  RasterInfo info = rows->info();
  info.extent = part.extent();
  Obtained made{{info}};
  for (int64_t y = 0; y < rows->info().extent.h; ++y) {
    const std::byte* row = rows->next_row();
    if (writer) writer->add_row(row);
    if (part.contains(y, part.left))
      std::copy_n(row + part.left * info.pixel_bytes(), info.row_bytes(),
                  made.part.row(y - part.top));
  }
  spec.file.require_unchanged();
  made.notes = spec.notes();
  if (writer) writer->commit(made.notes);
  return made;
}

ItemStore::Obtained ItemStore::obtain_levels(const Item& item, Side side, const Rect& part) {
  const ItemFile& file = item.file(side);
  std::string what = fmt::format("levels {} {}", canvas_key(item, side), format_.bands);
  for (int64_t band = 0; file.wide && band < format_.bands; ++band) {
    const auto [min, max] = format_.floats ? format_.floats_of(band) : ImageFormat::Range{};
    what += fmt::format(" {} {} {} {}", format_.bits_of(band), min, max, joined(format_.fills));
  }
  LevelSums total;
  const auto open = [&] {
    Rows samples = open_image(file.path, file.pages);
    if (const RasterInfo& stored = samples->info();
        stored.alpha && bands_read(stored, format_) < stored.bands)
      samples = watching_alpha(std::move(samples), total.translucent);
    Rows levels = to_levels(std::move(samples), format_, file.path);
    const Extent extent = item.extent * scale_of(side);
    if (fits_images_) levels = fitted(std::move(levels), extent, scale_ - 1);
    const RasterInfo info = levels->info();
    if (info.extent != extent || (info.sample == Sample::kU16) != file.wide)
      throw InputError("{}: the file has changed its size or depth since the run began",
                       file.path.string());
    if (info.bands != 3) {
      total.sums.resize(info.bands);
      total.squares.resize(info.bands);
      levels = watched(std::move(levels),
                       [&total, info](const std::byte* row) { add_row(info, row, total); });
    }
    return canvas(item, side).fit_levels(std::move(levels));
  };
  return obtain({file, key(item, file, what), open, [&] { return to_packed(total); }}, part);
}

Rows ItemStore::open_target(const Item& item, Overlap& overlap) const {
  if (!item.drawn) return open_mask(item.target.path, item.target.pages);
  if (drawn_classes_ > 0) return draw_class_bits(item, drawn_classes_);
  if (boundary_ == 0) return draw_labels(item, &overlap);
  return with_boundaries(draw_objects(item), framing_, item.drawn->classes().background(),
                         boundary_);
}

ItemStore::Obtained ItemStore::obtain_mask(const Item& item, const Rect& part) {
  // The histogram depends on the framing even if the canvas does not; all tiles' are alike.
  std::string what = fmt::format("mask {} {} {}", item.extent, name_of(framing_.mode),
                                 framing_.mode == ResizeMode::kTile ? Extent{} : framing_.size);
  // One file may have the shapes of all images, and an image's own says where they lie.
  if (item.drawn)
    what += fmt::format(" {} {} {:08x} {} {:08x}", drawn_classes_, boundary_, item.target.checksum,
                        item.image.path.string(), item.image.checksum);
  MaskHistogram histogram;
  const auto open = [&] {
    Rows mask = open_target(item, histogram.overlap);
    return Canvas(item.extent, framing_)
        .fit_mask(with_histogram(std::move(mask), item.mask_path(), item.extent, framing_,
                                 histogram, drawn_classes_ > 0));
  };
  const ItemFile& file = item.target.path.empty() ? item.image : item.target;
  return obtain({file, key(item, file, what), open, [&] { return histogram.serialize(); }}, part);
}

SampleHistogram ItemStore::scan_samples(const Item& item, Side side) {
  const ItemFile& file = item.file(side);
  SampleHistogram histogram;
  const auto open = [&] {
    histogram = SampleHistogram::of(*open_image(file.path, file.pages), format_);
    return rows_of({});
  };
  const EntrySpec spec{file, key(item, file, fmt::format("samples {}", format_.bands)), open,
                       [&] { return histogram.serialize(); }};
  return SampleHistogram::parse(obtain(spec, {}).notes);
}

LevelSums ItemStore::scan_image(const Item& item, Side side) {
  return from_packed<LevelSums>(obtain_levels(item, side, {}).notes);
}
MaskHistogram ItemStore::scan_mask(const Item& item) {
  return MaskHistogram::parse(obtain_mask(item, {}).notes);
}

Raster ItemStore::read_levels(const Item& item, Side side, const Rect& part) {
  return obtain_levels(item, side, part).part;
}
Raster ItemStore::read_mask(const Item& item, const Rect& part) {
  return obtain_mask(item, part).part;
}

}  // namespace unet::data
