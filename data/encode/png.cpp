#include "data/encode/png.h"

#include <zlib.h>

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

#include "core/checksum.h"
#include "core/file.h"

namespace unet::data {
namespace {

std::string big_endian_bytes(uint64_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

/// Frames zlib's output as a PNG. It is ours since a build may lack libpng, and stb's writer has
/// neither palettes nor a way to take rows as they come.
class PngEncoder : Immovable {
 public:
  PngEncoder(const RasterInfo& info, std::function<void(std::string_view)> put)
      : info_(info),
        put_(std::move(put)),
        above_(info.row_bytes()),
        line_(1 + info.row_bytes()),
        packed_(1 << 16, '\0') {
    // Runs are all that masks and filtered photographs have to offer, and finding only them is
    // several times faster.
    if (deflateInit2(&zlib_, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS, 8, Z_RLE) != Z_OK)
      throw std::bad_alloc();
    const char depth = static_cast<char>(8 * size_of(info.sample));
    const char type = static_cast<char>(info.bands == 3 ? 2 : info.palette.empty() ? 0 : 3);
    put_("\x89PNG\r\n\x1a\n");
    chunk("IHDR", big_endian_bytes(info.extent.w) + big_endian_bytes(info.extent.h) +
                      std::string{depth, type, 0, 0, 0});
    if (!info.palette.empty())
      chunk("PLTE", {reinterpret_cast<const char*>(info.palette.data()), 3 * info.palette.size()});
  }
  ~PngEncoder() { deflateEnd(&zlib_); }

  /// True if it was the last.
  bool add_row(const std::byte* row) {
    constexpr uint8_t kUpFilter = 2;
    const auto* bytes = reinterpret_cast<const uint8_t*>(row);
    line_[0] = kUpFilter;
    std::transform(bytes, bytes + above_.size(), above_.begin(), line_.begin() + 1,
                   std::minus<uint8_t>());
    std::copy_n(bytes, above_.size(), above_.begin());
    for (size_t i = 1; info_.sample == Sample::kU16 && i < line_.size(); i += 2)
      std::swap(line_[i], line_[i + 1]);

    const bool last = ++rows_ == info_.extent.h;
    zlib_.next_in = line_.data();
    zlib_.avail_in = line_.size();
    do {
      zlib_.next_out = reinterpret_cast<Bytef*>(packed_.data());
      zlib_.avail_out = packed_.size();
      deflate(&zlib_, last ? Z_FINISH : Z_NO_FLUSH);
      if (zlib_.avail_out < packed_.size())
        chunk("IDAT", std::string_view(packed_).substr(0, packed_.size() - zlib_.avail_out));
    } while (zlib_.avail_out == 0);
    if (last) chunk("IEND", "");
    return last;
  }

 private:
  void chunk(std::string typed, std::string_view content) const {
    typed += content;
    put_(big_endian_bytes(content.size()) + typed +
         big_endian_bytes(checksum(std::as_bytes(std::span(typed)))));
  }

  RasterInfo info_;
  std::function<void(std::string_view)> put_;
  z_stream zlib_{};
  std::vector<uint8_t> above_;
  std::vector<uint8_t> line_;
  std::string packed_;
  int64_t rows_ = 0;
};

class PngWriter final : public RowWriter {
 public:
  PngWriter(const std::filesystem::path& path, const RasterInfo& info)
      : name_(path.filename()),
        file_(path.parent_path()),
        encoder_(info, [this](std::string_view bytes) { file_.write(bytes); }) {}

  void write_row(const std::byte* row) override {
    if (encoder_.add_row(row)) file_.commit(name_);
  }

 private:
  std::filesystem::path name_;
  AtomicFile file_;
  PngEncoder encoder_;
};

}  // namespace

std::unique_ptr<RowWriter> png_writer(const std::filesystem::path& path, const RasterInfo& info) {
  return std::make_unique<PngWriter>(path, info);
}

void write_png(const std::filesystem::path& path, const Raster& image) {
  write_file(path, encode_png(image));
}

std::string encode_png(const Raster& image) {
  std::string file;
  PngEncoder encoder(image.info, [&](std::string_view bytes) { file += bytes; });
  for (int64_t y = 0; y < image.info.extent.h; ++y) encoder.add_row(image.row(y));
  return file;
}

std::vector<Colour> class_palette() {
  // The index's bits are dealt to red, green and blue in turn, from their top bits down.
  std::vector<Colour> palette(256);
  for (int index = 0; index < 256; ++index) {
    for (int bit = 0; bit < 8; ++bit)
      palette[index][bit % 3] |= (index >> bit & 1) << (7 - bit / 3);
  }
  return palette;
}

}  // namespace unet::data
