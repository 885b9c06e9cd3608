#include "data/decode/tiff_planes.h"

#include <fmt/core.h>

#include <algorithm>

namespace unet::data {
namespace {

bool is_raw(const TiffHandle& tiff) {
  return tiff.field<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_NONE &&
         tiff.field<uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
}

}  // namespace

bool TiffPlanes::can_read(const TiffHandle& tiff, int64_t planes) {
  return is_raw(tiff) || planes <= kMaxCompressed;
}

int64_t TiffPlanes::working_bytes(const TiffHandle& tiff, int64_t planes, int64_t largest) {
  return is_raw(tiff) ? 0 : planes * largest;
}

TiffPlanes::TiffPlanes(const EncodedFile& file, const TiffHandle& tiff, int64_t planes)
    : file_(file), tiff_(tiff) {
  for (int64_t plane = 0; plane < planes && !is_raw(tiff); ++plane) {
    TiffHandle& own = *decoders_.emplace_back(std::make_unique<TiffHandle>(file.path(), "rm"));
    if (own.get() == nullptr ||
        TIFFSetSubDirectory(own.get(), TIFFCurrentDirOffset(tiff.get())) != 1)
      file.refuse(fmt::format("it cannot be opened for each band ({})", own.take_error()));
    own.take_error();  // Of tags that are not needed.
  }
}

void TiffPlanes::read(int64_t y, int64_t plane, std::span<std::byte> row) const {
  if (!decoders_.empty()) {
    TiffHandle& own = *decoders_[plane];
    const bool done = TIFFScanlineSize(own.get()) == std::ssize(row) &&
                      TIFFReadScanline(own.get(), row.data(), y, plane) == 1;
    if (const std::string error = own.take_error(); !done || !error.empty())
      file_.refuse(fmt::format("truncated or corrupt: it cannot be decoded ({})", error));
    return;
  }
  const uint32_t strip = TIFFComputeStrip(tiff_.get(), y, plane);
  const uint64_t start = y % tiff_.field<uint32_t>(TIFFTAG_ROWSPERSTRIP) * row.size();
  if (start + row.size() > TIFFGetStrileByteCount(tiff_.get(), strip))
    file_.refuse("truncated or corrupt: a strip is too short for its rows");
  file_.read(static_cast<int64_t>(TIFFGetStrileOffset(tiff_.get(), strip) + start), row);

  const size_t bits = tiff_.field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
  if (TIFFIsByteSwapped(tiff_.get()) == 0 || bits % 8 != 0) return;
  for (size_t at = 0; at < row.size(); at += bits / 8)
    std::ranges::reverse(row.subspan(at, bits / 8));
}

}  // namespace unet::data
