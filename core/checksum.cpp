#include "core/checksum.h"

#include <zlib.h>

#include <algorithm>
#include <vector>

namespace unet {

uint32_t checksum(std::span<const std::byte> bytes, uint32_t so_far) {
  if (bytes.empty()) return so_far;  // zlib takes a null pointer as a request for the first value.
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

uint32_t checksum(const InputFile& file, int64_t bytes, uint32_t so_far) {
  std::vector<std::byte> buffer(std::min<int64_t>(bytes, 1 << 20));
  for (int64_t offset = 0; offset < bytes; offset += std::ssize(buffer)) {
    const auto piece = std::span(buffer).first(std::min(std::ssize(buffer), bytes - offset));
    file.read(offset, piece);
    so_far = checksum(piece, so_far);
  }
  return so_far;
}

}  // namespace unet
