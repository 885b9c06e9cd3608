#include "data/decode/exif.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "data/decode/encoded_file.h"

namespace unet::data {
namespace {

RasterInfo turned(RasterInfo info, int orientation) {
  if (orientation >= 5) std::swap(info.extent.h, info.extent.w);
  info.orientation = orientation;
  info.working_bytes += info.bytes();
  info.georeference.clear();  // It speaks of the stored rows.
  return info;
}

class Upright final : public RowReader {
 public:
  Upright(Rows stored, int orientation)
      : RowReader(turned(stored->info(), orientation)),
        stored_(std::move(stored)),
        orientation_(orientation) {}

 private:
  /// Rows that are gathered together, so that those which are stored as columns share cache lines.
  static constexpr int64_t kBatch = 32;

  const std::byte* read_row(int64_t y) override {
    if (!whole_) whole_ = Raster::read(*std::exchange(stored_, nullptr));
    if (y % kBatch == 0) gather(y);
    return &batch_[y % kBatch * info().row_bytes()];
  }

  void gather(int64_t top) {
    const int64_t pixel = info().pixel_bytes();
    const Extent stored = whole_->info.extent;
    const bool from_right =
        orientation_ == 2 || orientation_ == 3 || orientation_ == 7 || orientation_ == 8;
    const bool from_bottom =
        orientation_ == 3 || orientation_ == 4 || orientation_ == 6 || orientation_ == 7;
    const std::byte* corner =
        whole_->row(from_bottom ? stored.h - 1 : 0) + (from_right ? stored.w - 1 : 0) * pixel;
    int64_t down = (from_bottom ? -stored.w : stored.w) * pixel;
    int64_t across = from_right ? -pixel : pixel;
    if (orientation_ >= 5) std::swap(down, across);

    const int64_t rows = std::min(kBatch, info().extent.h - top);
    const int64_t pitch = info().row_bytes();
    batch_.resize(rows * pitch);
    for (int64_t x = 0; x < info().extent.w; ++x) {
      for (int64_t y = 0; y < rows; ++y) {
        std::memcpy(&batch_[y * pitch + x * pixel], corner + (top + y) * down + x * across, pixel);
      }
    }
  }

  Rows stored_;
  int orientation_;
  std::optional<Raster> whole_;
  std::vector<std::byte> batch_;
};

}  // namespace

int exif_orientation(std::string_view block) {
  constexpr std::string_view kPrefix("Exif\0\0", 6);
  constexpr uint32_t kOrientationTag = 0x0112;
  constexpr uint32_t kShort = 3;
  constexpr uint32_t kLong = 4;
  constexpr size_t kEntryBytes = 12;

  if (block.starts_with(kPrefix)) block.remove_prefix(kPrefix.size());
  const bool little = block.starts_with("II");
  if (!little && !block.starts_with("MM")) return 1;
  const auto number = [&](size_t offset, size_t size) -> uint32_t {
    if (offset + size > block.size()) return 0;
    return little ? little_endian(block.substr(offset, size))
                  : big_endian(block.substr(offset, size));
  };

  // Only the first directory: the second is the thumbnail's.
  const size_t directory = number(4, 4);
  for (size_t index = 0; index < number(directory, 2); ++index) {
    const size_t entry = directory + 2 + index * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    const uint32_t type = number(entry + 2, 2);
    const uint32_t value = number(entry + 8, type == kShort ? 2 : 4);
    return (type == kShort || type == kLong) && value >= 1 && value <= 8 ? static_cast<int>(value)
                                                                         : 1;
  }
  return 1;
}

Rows upright(Rows stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  return std::make_unique<Upright>(std::move(stored), orientation);
}

}  // namespace unet::data
