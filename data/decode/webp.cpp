#include <webp/decode.h>

#include <utility>

#include "data/decode/decoders.h"
#include "data/decode/exif.h"

namespace unet::data {
namespace {

constexpr int64_t kRiffHeader = 12;
constexpr int64_t kMaxExifBytes = int64_t{1} << 24;

class WebpReader final : public RowReader {
 public:
  WebpReader(OwnedFile file, RasterInfo info)
      : RowReader(std::move(info)), file_(std::move(file)) {}

 private:
  const std::byte* read_row(int64_t y) override {
    if (y == 0) decode();
    return &pixels_[y * info().row_bytes()];
  }

  void decode() {
    const std::string bytes = file_->read(0, file_->size());
    pixels_.resize(info().bytes());
    if ((info().alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto)(
            reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(),
            reinterpret_cast<uint8_t*>(pixels_.data()), pixels_.size(),
            static_cast<int>(info().row_bytes())) == nullptr)
      file_->refuse("truncated or corrupt: it cannot be decoded");
  }

  OwnedFile file_;
  std::vector<std::byte> pixels_;
};

}  // namespace

Rows open_webp(OwnedFile file, int& orientation) {
  const std::string start = file->read(0, std::min<int64_t>(file->size(), 64));
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(reinterpret_cast<const uint8_t*>(start.data()), start.size(), &features) !=
      VP8_STATUS_OK)
    file->refuse("truncated or corrupt: it has no header");
  if (features.has_animation != 0)
    file->refuse("an animated WebP cannot be decoded; save its frames as PNGs");
  RasterInfo info{.extent = {features.height, features.width},
                  .bands = features.has_alpha != 0 ? 4 : 3,
                  .alpha = features.has_alpha != 0};
  // Lossless pixels pass through a copy of 4 bytes each.
  info.working_bytes = file->size() + info.bytes() + 4 * info.extent.pixels();
  file->check_limits(info);

  const int64_t end = 8 + int64_t{little_endian(start.substr(4, 4))};
  if (end > file->size()) file->refuse("the file is truncated");
  for (int64_t at = kRiffHeader; at + 8 <= end;) {
    const std::string frame = file->bytes(at, 8);
    const int64_t length = little_endian(frame.substr(4));
    info.lossy = info.lossy || frame.starts_with("VP8 ");
    if (frame.starts_with("EXIF"))
      orientation = exif_orientation(file->bytes(at + 8, std::min(length, kMaxExifBytes)));
    at += 8 + round_up(length, 2);
  }
  return std::make_unique<WebpReader>(std::move(file), std::move(info));
}

}  // namespace unet::data
