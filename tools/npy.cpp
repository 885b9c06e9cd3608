#include "tools/npy.h"

#include <fmt/format.h>

#include <string>

#include "core/file.h"
#include "core/shape.h"

namespace unet::tools {

void write_npy(const std::filesystem::path& path, std::span<const int64_t> dims,
               std::span<const float> values) {
  constexpr std::string_view kMagic("\x93NUMPY\x01\x00", 8);
  constexpr int64_t kPreamble = kMagic.size() + 2;
  std::string header = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}), }}",
                                   fmt::join(dims, ", "));
  // It ends in a newline, and the data starts at a multiple of 64 bytes.
  const auto length =
      static_cast<uint16_t>(round_up(kPreamble + std::ssize(header) + 1, 64) - kPreamble);
  header.resize(length, ' ');
  header.back() = '\n';

  AtomicFile file(path.parent_path());
  file.write(kMagic);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(header);
  file.write(std::as_bytes(values));
  file.commit(path.filename());
}

}  // namespace unet::tools
