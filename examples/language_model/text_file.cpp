#include "text_file.h"

#include <unet/train.h>

namespace lm {

void tokenize_file(const std::filesystem::path& path, Tokens kind,
                   const std::function<void(const std::string&)>& take) {
  if (is_regular_file(path) && file_size(path) > kMaxFileBytes)
    throw unet::InputError("{}: it has over 1 GiB; cut it into a folder of files", path.string());
  const std::string bytes = unet::read_file(path);
  try {
    tokenize(bytes, kind, take);
  } catch (const unet::InputError& error) {
    throw unet::InputError("{}: {}", path.string(), error.what());
  }
}

std::string fingerprint(std::string_view bytes) {
  uint64_t hash = 0xCBF29CE484222325;  // FNV-1a.
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  return fmt::format("{:016x}", hash);
}

}  // namespace lm
