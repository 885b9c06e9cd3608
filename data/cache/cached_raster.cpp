#include "data/cache/cached_raster.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace unet::data {
namespace {

constexpr Extent kBlock{64, 256};

/// All of a RasterInfo that matters once it has been decoded.
struct Preamble {
  Extent extent;
  int64_t bands;
  int64_t sample;
  int64_t bits;
  int64_t alpha;
  int64_t colours;
  double no_data;  ///< NaN if it has none.
  std::array<Colour, 256> palette;
};
constexpr int64_t kPreambleBytes = sizeof(Preamble);

/// The block at a pixel, cut to the image.
Rect block_at(int64_t y, int64_t x, Extent image) {
  return Rect{y - y % kBlock.h, x - x % kBlock.w, kBlock.h, kBlock.w}.within(image);
}

/// In pixels, from the start of its row of blocks.
int64_t offset_in_band(const Rect& block, int64_t y) {
  return block.left * block.h + (y - block.top) * block.w;
}

}  // namespace

CachedRasterWriter::CachedRasterWriter(Cache& cache, const std::string& key, const RasterInfo& info)
    : info_(info), draft_(cache, key, kPreambleBytes + info.bytes()) {
  Preamble preamble{info.extent,
                    info.bands,
                    static_cast<int64_t>(info.sample),
                    info.bits,
                    info.alpha,
                    std::ssize(info.palette),
                    info.no_data.value_or(NAN)};
  std::ranges::copy(info.palette, preamble.palette.begin());
  draft_.write(std::as_bytes(std::span(&preamble, 1)));
}

void CachedRasterWriter::add_row(const std::byte* row) {
  if (!draft_.alive()) return;
  const int64_t y = rows_++;
  const int64_t pixel = info_.pixel_bytes();
  blocks_.resize(block_at(y, 0, info_.extent).h * info_.row_bytes());
  for (int64_t x = 0; x < info_.extent.w; x += kBlock.w) {
    const Rect block = block_at(y, x, info_.extent);
    std::copy_n(row + x * pixel, block.w * pixel, &blocks_[offset_in_band(block, y) * pixel]);
  }
  if (rows_ % kBlock.h == 0 || rows_ == info_.extent.h) draft_.write(blocks_);
}

void CachedRasterWriter::commit(const std::string& notes) {
  draft_.write(std::as_bytes(std::span(notes)));
  draft_.commit();
}

CachedRaster::CachedRaster(Cache::Entry entry) : entry_(std::move(entry)) {
  Preamble preamble{};
  entry_.read(0, std::as_writable_bytes(std::span(&preamble, 1)));
  info_ = {.extent = preamble.extent,
           .bands = preamble.bands,
           .sample = static_cast<Sample>(preamble.sample),
           .bits = static_cast<int>(preamble.bits),
           .alpha = preamble.alpha != 0,
           .palette = {preamble.palette.begin(), preamble.palette.begin() + preamble.colours}};
  if (!std::isnan(preamble.no_data)) info_.no_data = static_cast<float>(preamble.no_data);
}

Raster CachedRaster::read(const Rect& part) const {
  RasterInfo info = info_;
  info.extent = part.extent();
  Raster result{info};
  const int64_t pixel = info.pixel_bytes();
  std::vector<std::byte> blocks;
  for (int64_t y = part.top; y < part.top + part.h;) {
    // The blocks that a row of them has in the part lie together.
    const Rect first = block_at(y, part.left, info_.extent);
    const Rect last = block_at(y, part.left + part.w - 1, info_.extent);
    const int64_t skipped = offset_in_band(first, first.top);
    blocks.resize((last.left + last.w - first.left) * first.h * pixel);
    entry_.read(kPreambleBytes + first.top * info_.row_bytes() + skipped * pixel, blocks);

    for (; y < std::min(first.top + first.h, part.top + part.h); ++y) {
      for (int64_t x = part.left; x < part.left + part.w;) {
        const Rect block = block_at(y, x, info_.extent);
        const int64_t count = std::min(block.left + block.w, part.left + part.w) - x;
        std::copy_n(&blocks[(offset_in_band(block, y) + x - block.left - skipped) * pixel],
                    count * pixel, result.row(y - part.top) + (x - part.left) * pixel);
        x += count;
      }
    }
  }
  return result;
}

std::string CachedRaster::notes() const {
  const int64_t start = kPreambleBytes + info_.bytes();
  std::string notes(entry_.size() - start, '\0');
  entry_.read(start, std::as_writable_bytes(std::span(notes)));
  return notes;
}

}  // namespace unet::data
