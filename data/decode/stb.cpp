#include <stb_image.h>

#include <utility>

#include "core/checksum.h"
#include "core/format.h"
#include "data/decode/decoders.h"

namespace unet::data {
namespace {

// stb_image skips a PNG's checksums and makes up what a cut JPEG lacks, so a damaged file would
// train in silence.

void check_png(const EncodedFile& file, std::string_view bytes) {
  for (bytes.remove_prefix(8); bytes.size() >= 12;) {
    const size_t length = big_endian(bytes.substr(0, 4));
    if (length > bytes.size() - 12) break;
    const std::string_view chunk = bytes.substr(4, 4 + length);
    if (checksum(std::as_bytes(std::span(chunk))) != big_endian(bytes.substr(8 + length, 4)))
      file.refuse("corrupt: a checksum is wrong");
    if (chunk.starts_with("IEND")) return;
    bytes.remove_prefix(12 + length);
  }
  file.refuse("the file is truncated");
}

void check_jpeg(const EncodedFile& file, std::string_view bytes, size_t at) {
  for (at = bytes.find('\xFF', at); at < bytes.size() - 1; at = bytes.find('\xFF', at)) {
    const auto marker = static_cast<uint8_t>(bytes[at + 1]);
    if (marker == 0xD9) return;
    const bool bare = marker == 0xFF || marker <= 1 || (marker >= 0xD0 && marker <= 0xD8);
    at += bare ? 1 : 2 + big_endian(bytes.substr(at + 2, 2));
  }
  file.refuse("the file is truncated");
}

class StbReader final : public RowReader {
 public:
  StbReader(OwnedFile file, Header header)
      : RowReader(header.info), file_(std::move(file)), header_(std::move(header)) {}

 private:
  const std::byte* read_row(int64_t y) override {
    if (!pixels_) decode();
    return static_cast<const std::byte*>(pixels_.get()) + y * info().row_bytes();
  }

  void decode() {
    std::string bytes = file_->read(0, file_->size());
    if (header_.format == Header::kPng) check_png(*file_, bytes);
    if (header_.format == Header::kJpeg) check_jpeg(*file_, bytes, header_.scan_start);
    for (const Header::Patch& patch : header_.expose_indices)
      bytes.at(patch.offset) = static_cast<char>(patch.value);

    int width = 0;
    int height = 0;
    int stored_bands = 0;
    const auto load = [&](const auto& function) -> void* {
      return function(reinterpret_cast<const stbi_uc*>(bytes.data()),
                      static_cast<int>(bytes.size()), &width, &height, &stored_bands,
                      static_cast<int>(info().bands));
    };
    pixels_.reset(info().sample == Sample::kU16 ? load(stbi_load_16_from_memory)
                                                : load(stbi_load_from_memory));
    if (!pixels_ || Extent{height, width} != info().extent) {
      const char* reason = stbi_failure_reason();
      file_->refuse(
          fmt::format("corrupt: it cannot be decoded ({})", reason != nullptr ? reason : ""));
    }

    // It stretches greys of 1, 2 or 4 bits to 255, by repeating their bits.
    if (header_.format != Header::kPng || info().bits >= 8 || !info().palette.empty()) return;
    for (uint8_t& level : std::span(static_cast<uint8_t*>(pixels_.get()), info().bytes()))
      level >>= 8 - info().bits;
  }

  OwnedFile file_;
  Header header_;
  std::unique_ptr<void, decltype(&stbi_image_free)> pixels_{nullptr, stbi_image_free};
};

}  // namespace

Rows open_with_stb(OwnedFile file, Header header) {
  header.info.working_bytes = file->size() + header.info.bytes();
  file->check_limits(header.info);
  return std::make_unique<StbReader>(std::move(file), std::move(header));
}

}  // namespace unet::data
