#include "data/decode/encoded_file.h"

#include <algorithm>

#include "core/error.h"
#include "core/format.h"

namespace unet::data {

void EncodedFile::refuse(std::string_view cause) const {
  throw InputError("{}: {}", path().string(), cause);
}

std::string EncodedFile::bytes(int64_t offset, int64_t count) const {
  if (offset + count > size()) refuse("the file is truncated");
  return read(offset, count);
}

bool EncodedFile::try_read(int64_t offset, std::span<std::byte> to) const noexcept {
  try {
    read(offset, to);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

void EncodedFile::check_limits(const RasterInfo& info) const {
  const Extent extent = info.extent;
  if (std::min({extent.h, extent.w, info.bands}) <= 0)
    refuse("corrupt: its header gives it no pixels");
  if (std::max(extent.h, extent.w) > kMaxImageSide || extent.pixels() > kMaxPixels) {
    refuse(fmt::format("its header claims {} pixels; the limits are {} a side and {} in all",
                       extent, kMaxImageSide, kMaxPixels));
  }
  if (info.bands > kMaxBands)
    refuse(fmt::format("its header claims {} bands, and the limit is {}", info.bands, kMaxBands));
  if (const int64_t working = std::max(info.working_bytes, info.row_bytes());
      working > kMaxWorkingBytes) {
    refuse(
        fmt::format("its header claims {} pixels, in a form that needs {} of memory at once, and "
                    "the limit is 2 GiB; "
                    "an upright TIFF in tiles needs next to none",
                    extent, format_bytes(working)));
  }
}

void EncodedFile::check_room(Extent extent, int64_t min_bytes) const {
  if (min_bytes <= size()) return;
  refuse(fmt::format("truncated, or its header claims more pixels ({}) than it holds", extent));
}

uint32_t big_endian(std::string_view bytes) {
  uint32_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

uint32_t little_endian(std::string_view bytes) {
  return big_endian(std::string(bytes.rbegin(), bytes.rend()));
}

}  // namespace unet::data
