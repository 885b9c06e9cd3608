#include "data/scan/mask_histogram.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "core/error.h"
#include "core/image/labels.h"
#include "core/packing.h"
#include "data/image/canvas.h"

namespace unet::data {

UNET_PACKED(MaskPixel, value, grey, colour, one_bit)
UNET_PACKED(PatchCounts, all, seen, objects, erased, solid)
UNET_PACKED(Overlap, labelled, overlapped)
UNET_PACKED(MaskHistogram::Use, pixel, pixels, fills_square, survives, places, patches, pieces)
UNET_PACKED(MaskHistogram, colours, alphas, rgb, palette, lossy, overlap)

namespace {

constexpr int64_t kSquare = 8;
constexpr size_t kMaxValues = 1024;

/// Which of a mask's pixels the network sees, and how many to remember.
struct Sampling {
  std::vector<bool> rows;
  std::vector<int32_t> columns_before;  ///< The sampled ones left of each.
  std::vector<int32_t> rows_before;
  size_t max_places = 0;

  Sampling(Extent mask, Extent image, const Framing& framing)
      : rows(mask.h), columns_before(mask.w + 1), rows_before(mask.h + 1) {
    const Canvas canvas(image, framing);
    for (const int64_t y : canvas.rows().centres()) rows[nearest(y, mask.h, image.h)] = true;
    for (const int64_t x : canvas.columns().centres())
      columns_before[nearest(x, mask.w, image.w) + 1] = 1;
    std::partial_sum(columns_before.begin(), columns_before.end(), columns_before.begin());
    for (int64_t y = 0; y < mask.h; ++y) rows_before[y + 1] = rows_before[y] + int{rows[y]};
    if (framing.mode == ResizeMode::kTile)
      max_places = 2 * std::clamp<int64_t>(image.pixels() >> 18, 8, 1024);
  }
};

/// Counts the keys of a mask's rows. It works on runs, of which masks have few.
class Tally {
 public:
  struct Entry {
    MaskKey key;
    MaskHistogram::Use use;
    int64_t place_step = 1;
    PatchCounter patches, pieces;
  };

  Tally(const Sampling& sampling, int64_t width) : sampling_(sampling), stacks_(width) {
    small_.fill(-1);
  }

  std::vector<Entry>& entries() { return entries_; }

  template <class Key>
  void add_row(const Key* keys, int64_t y) {
    const int64_t width = std::ssize(stacks_);
    for (int64_t first = 0, last = 1; first < width && entries_.size() <= kMaxValues;
         first = last++) {
      constexpr int64_t kStride = 16;
      while (last + kStride <= width &&
             std::memcmp(keys + last - 1, keys + last, kStride * sizeof(Key)) == 0)
        last += kStride;
      while (last < width && keys[last] == keys[first]) ++last;
      add_run(index_of(keys[first]), y, first, last);
    }
  }

  /// Each pixel is a label and then class bits.
  void add_class_bits(const uint8_t* row, int64_t pitch, int64_t y) {
    const int64_t width = std::ssize(stacks_);
    for (int64_t first = 0, last = 1; first < width; first = last++) {
      const std::span pixel(row + first * pitch, pitch);
      while (last < width && std::ranges::equal(pixel, std::span(row + last * pitch, pitch)))
        ++last;
      bool has_class = false;
      for (int64_t c = 0; c < kPackSize * (pitch - 1) && pixel[0] == 0; ++c) {
        if ((pixel[1 + c / kPackSize] >> c % kPackSize & 1) == 0) continue;
        add_run(index_of(c + 1), y, first, last);
        has_class = true;
      }
      if (!has_class) add_run(index_of(pixel[0]), y, first, last);
    }
  }

 private:
  /// The rows, up to `y`, in which one key has filled the eight pixels that end at a column.
  struct Stack {
    int32_t index = -1;
    int32_t height = 0;
    int64_t y = 0;
  };

  int32_t index_of(MaskKey key) {
    int32_t& index = key < small_.size() ? small_[key] : large_.try_emplace(key, -1).first->second;
    if (index < 0) {
      index = static_cast<int32_t>(entries_.size());
      entries_.push_back({key});
    }
    return index;
  }

  void add_run(int32_t index, int64_t y, int64_t first, int64_t last) {
    Entry& entry = entries_[index];
    MaskHistogram::Use& use = entry.use;
    if (sampling_.max_places > 0) keep_places(entry, y * std::ssize(stacks_) + first, last - first);
    use.pixels += last - first;
    const Interval columns{sampling_.columns_before[first], sampling_.columns_before[last]};
    const bool seen = sampling_.rows[y] && !columns.empty();
    use.survives = use.survives || seen;
    entry.patches.add(y, first, last, seen);
    if (seen) entry.pieces.add(sampling_.rows_before[y], columns.first, columns.end, true);
    for (int64_t x = first + kSquare - 1; x < last && !use.fills_square; ++x) {
      Stack& stack = stacks_[x];
      stack = {index, stack.index == index && stack.y == y - 1 ? stack.height + 1 : 1, y};
      use.fills_square = stack.height >= kSquare;
    }
  }

  /// Every so many of the key's pixels; when they get too many, every other one of those.
  void keep_places(Entry& entry, int64_t start, int64_t length) const {
    std::vector<int64_t>& places = entry.use.places;
    for (int64_t next = 0;
         (next = std::ssize(places) * entry.place_step - entry.use.pixels) < length;) {
      places.push_back(start + next);
      if (places.size() < sampling_.max_places) continue;
      for (size_t i = 0; 2 * i < places.size(); ++i) places[i] = places[2 * i];
      places.resize(places.size() / 2);
      entry.place_step *= 2;
    }
  }

  const Sampling& sampling_;
  std::vector<Entry> entries_;
  std::array<int32_t, 256> small_{};
  std::unordered_map<MaskKey, int32_t> large_;
  std::vector<Stack> stacks_;
};

class HistogramReader final : public RowReader {
 public:
  HistogramReader(Rows mask, std::filesystem::path path, Extent image, const Framing& framing,
                  MaskHistogram& histogram, bool class_bits)
      : RowReader(mask->info()),
        mask_(std::move(mask)),
        path_(std::move(path)),
        image_(image),
        histogram_(histogram),
        class_bits_(class_bits),
        sampling_(info().extent, image, framing),
        colours_(sampling_, info().extent.w),
        alphas_(sampling_, info().extent.w),
        keys_(info().extent.w) {}

 private:
  const std::byte* read_row(int64_t y) override {
    const std::byte* row = mask_->next_row();
    if (class_bits_) {
      colours_.add_class_bits(reinterpret_cast<const uint8_t*>(row), info().bands, y);
    } else if (info().pixel_bytes() == 1) {
      colours_.add_row(reinterpret_cast<const uint8_t*>(row), y);
    } else {
      colour_keys(info(), row, keys_);
      colours_.add_row(keys_.data(), y);
    }
    if (info().alpha) {
      alpha_keys(info(), row, keys_);
      alphas_.add_row(keys_.data(), y);
    }
    if (colours_.entries().size() > kMaxValues) refuse_too_many();
    if (y + 1 == info().extent.h) finish();
    return row;
  }

  [[noreturn]] void refuse_too_many() {
    const auto solid = std::ranges::count_if(
        colours_.entries(), [](Tally::Entry& entry) { return entry.patches.finish().solid > 0; });
    throw InputError(
        "{}: the mask has over {} values or colours, and there may be at most {} classes; {}",
        path_.string(), kMaxValues, kMaxClasses,
        info().lossy ? "it is a JPEG, which blurs them, so save it as a PNG"
        : 2 * solid > std::ssize(colours_.entries())
            ? "they look like numbered objects, so give all of one class one value"
            : "it is a photograph, or its edges were blended by resizing");
  }

  void finish() {
    const RasterInfo stored = class_bits_ ? RasterInfo{} : info();
    histogram_.rgb = stored.bands >= 3;
    histogram_.palette = !stored.palette.empty();
    histogram_.lossy = stored.lossy;
    for (Tally::Entry& entry : colours_.entries())
      histogram_.colours.push_back(in_image(entry, pixel_of(stored, entry.key)));
    for (Tally::Entry& entry : alphas_.entries())
      histogram_.alphas.push_back(in_image(entry, {static_cast<int>(entry.key)}));
    if (!info().alpha) histogram_.alphas.push_back({{255}, info().extent.pixels(), true, true});
  }

  MaskHistogram::Use in_image(Tally::Entry& entry, const MaskPixel& pixel) const {
    const Extent mask = info().extent;
    MaskHistogram::Use use = entry.use;
    use.pixel = pixel;
    use.patches = entry.patches.finish();
    use.pieces = entry.pieces.finish().all;
    for (int64_t& place : use.places)
      place = nearest(place / mask.w, image_.h, mask.h) * image_.w +
              nearest(place % mask.w, image_.w, mask.w);
    return use;
  }

  Rows mask_;
  std::filesystem::path path_;
  Extent image_;
  MaskHistogram& histogram_;
  bool class_bits_;
  Sampling sampling_;
  Tally colours_;
  Tally alphas_;
  std::vector<MaskKey> keys_;
};

}  // namespace

std::string MaskHistogram::serialize() const { return to_packed(*this); }
MaskHistogram MaskHistogram::parse(const std::string& bytes) {
  return from_packed<MaskHistogram>(bytes);
}

Rows with_histogram(Rows mask, const std::filesystem::path& path, Extent image,
                    const Framing& framing, MaskHistogram& histogram, bool class_bits) {
  return std::make_unique<HistogramReader>(std::move(mask), path, image, framing, histogram,
                                           class_bits);
}

}  // namespace unet::data
