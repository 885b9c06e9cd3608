#include "data/decode.h"

#include <stb_image.h>
#include <zlib.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <string>
#include <string_view>

#include "core/error.h"
#include "core/file.h"
#include "core/format.h"

namespace unet::data {
namespace {

constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";
constexpr std::string_view kJpegSignature = "\xFF\xD8\xFF";

template <class Sample>
using Decoded = std::unique_ptr<Sample[], decltype(&stbi_image_free)>;

/// A file in memory whose structure has been checked. stb_image makes up what a cut JPEG lacks and
/// skips a PNG's checksums, so a damaged file would otherwise train in silence.
class EncodedFile {
 public:
  explicit EncodedFile(const std::filesystem::path& path) : name_(path.string()) {
    const InputFile file(path);
    if (file.size() == 0) refuse("the file is empty");
    if (file.size() > std::numeric_limits<int>::max()) refuse("the file is larger than 2 GiB");
    bytes_ = file.read(0, file.size());
    if (is_jpeg()) {
      check_jpeg();
    } else if (bytes_.starts_with(kPngSignature)) {
      check_png();
    } else {
      refuse("corrupt, or neither a PNG nor a JPEG");
    }
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError("{}: {}", name_, cause);
  }

  bool is_jpeg() const { return bytes_.starts_with(kJpegSignature); }
  Extent extent() const { return extent_; }
  int depth() const { return depth_; }
  bool has_palette() const { return !palette_.empty(); }
  bool has_colour() const { return colour_; }

  /// Makes entry i of the palette the grey level i, since stb_image always applies it.
  void expose_palette_indices() {
    const size_t start = palette_.data() - bytes_.data();
    for (size_t i = 0; i < palette_.size(); ++i) bytes_[start + i] = static_cast<char>(i / 3);
  }

  template <class Sample>
  Decoded<Sample> decode(Sample* (*load)(const stbi_uc*, int, int*, int*, int*, int),
                         int bands) const {
    int width = 0;
    int height = 0;
    int stored_bands = 0;
    Decoded<Sample> samples(
        load(reinterpret_cast<const stbi_uc*>(bytes_.data()), static_cast<int>(bytes_.size()),
             &width, &height, &stored_bands, bands),
        stbi_image_free);
    if (!samples || Extent{height, width} != extent_) {
      const char* reason = stbi_failure_reason();
      refuse(fmt::format("corrupt: it cannot be decoded ({})", reason != nullptr ? reason : ""));
    }
    return samples;
  }

 private:
  /// A big-endian number.
  int64_t number(size_t offset, size_t size) const {
    if (offset + size > bytes_.size()) refuse("the file is truncated");
    int64_t value = 0;
    for (size_t i = 0; i < size; ++i) value = value << 8 | static_cast<uint8_t>(bytes_[offset + i]);
    return value;
  }

  void set_extent(Extent extent, int64_t most_pixels_a_byte) {
    if (extent.h == 0 || extent.w == 0) refuse("corrupt: its header gives it no pixels");
    if (extent.h > kMostPixels / extent.w) {
      refuse(fmt::format("its header claims {} pixels, and the limit is {}", extent, kMostPixels));
    }
    if (extent.pixels() / most_pixels_a_byte > std::ssize(bytes_)) {
      refuse(fmt::format("truncated, or its header claims more pixels ({}) than it holds", extent));
    }
    extent_ = extent;
  }

  void check_png() {
    constexpr int64_t kBestDeflateRatio = 1032;
    for (size_t at = kPngSignature.size();;) {
      const size_t length = number(at, 4);
      const size_t content = at + 8;
      const auto checksum = static_cast<uLong>(number(content + length, 4));
      const std::string_view type = std::string_view(bytes_).substr(at + 4, 4);
      if (crc32_z(0, reinterpret_cast<const Bytef*>(type.data()), length + 4) != checksum) {
        refuse("corrupt: a checksum is wrong");
      }
      if (type == "IHDR") {
        depth_ = static_cast<int>(number(content + 8, 1));
        colour_ = (number(content + 9, 1) & 3) == 2;
        indexed_ = number(content + 9, 1) == 3;
        set_extent({number(content + 4, 4), number(content, 4)}, 8 * kBestDeflateRatio);
      } else if (type == "PLTE" && indexed_) {
        palette_ = std::string_view(bytes_).substr(content, length);
      } else if (type == "IEND") {
        return;
      }
      at = content + length + 4;
    }
  }

  void check_jpeg() {
    // Segments are skipped by their length, because a thumbnail inside one has markers of its own.
    for (size_t at = 2;;) {
      at = bytes_.find('\xFF', at);
      if (at == std::string::npos) refuse("the file is truncated");
      const int64_t marker = number(at + 1, 1);
      if (marker == 0xD9) return;
      if (marker == 0xFF || marker <= 1 || (marker >= 0xD0 && marker <= 0xD8)) {
        ++at;  // Filling, a stuffed byte, or a marker with no segment.
        continue;
      }
      if (marker >= 0xC0 && marker <= 0xC2) {
        // A block of 64 pixels takes at least a bit.
        set_extent({number(at + 5, 2), number(at + 7, 2)}, int64_t{8} * 64);
        colour_ = number(at + 9, 1) > 1;
      }
      at += 2 + number(at + 2, 2);
    }
  }

  std::string name_;
  std::string bytes_;
  std::string_view palette_;
  Extent extent_;
  int depth_ = 8;
  bool colour_ = false;
  bool indexed_ = false;
};

template <class Sample>
std::vector<uint16_t> grey_levels(const EncodedFile& file, const Decoded<Sample>& samples,
                                  int bands, int divisor) {
  std::vector<uint16_t> values(file.extent().pixels());
  for (size_t i = 0; i < values.size(); ++i) {
    const Sample* pixel = &samples[i * bands];
    if (bands == 3 && (pixel[0] != pixel[1] || pixel[0] != pixel[2])) {
      file.refuse("the mask has colours; save it with class numbers, as grey levels or a palette");
    }
    values[i] = divisor == 1 ? pixel[0] : pixel[0] / divisor;
  }
  return values;
}

}  // namespace

Image decode_image(const std::filesystem::path& path) {
  const EncodedFile file(path);
  const auto samples = file.decode(stbi_load_from_memory, 3);
  return {file.extent(), 3, {samples.get(), samples.get() + 3 * file.extent().pixels()}};
}

Mask decode_mask(const std::filesystem::path& path) {
  EncodedFile file(path);
  const int bands = file.has_colour() ? 3 : 1;
  if (file.depth() == 16) {
    return {file.extent(),
            grey_levels(file, file.decode(stbi_load_16_from_memory, bands), bands, 1)};
  }
  if (file.has_palette()) file.expose_palette_indices();
  const auto samples = file.decode(stbi_load_from_memory, bands);
  // stb_image stretches greys of 1, 2 or 4 bits to 255.
  const int stretch = file.has_palette() ? 1 : 255 / ((1 << file.depth()) - 1);
  return {file.extent(), grey_levels(file, samples, bands, stretch), file.is_jpeg()};
}

}  // namespace unet::data
