#include "data/decode/header.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <string_view>

#include "core/format.h"
#include "data/decode/exif.h"

namespace unet::data {
namespace {

constexpr int64_t kPaletteSize = 256;
constexpr int64_t kMaxExifBytes = int64_t{1} << 24;

/// Takes `count` entries of `pitch` bytes, each of which starts with its colour.
void read_palette(const EncodedFile& file, int64_t offset, int64_t count, int64_t pitch,
                  Header& header) {
  if (count < 1 || count > kPaletteSize) file.refuse("corrupt: its palette has no sensible size");
  const std::string table = file.bytes(offset, count * pitch);
  header.info.bands = 1;
  header.info.palette.assign(kPaletteSize, {});
  for (int64_t index = 0; index < count; ++index) {
    for (int64_t band = 0; band < 3; ++band) {
      header.info.palette[index][header.format == Header::kBmp ? 2 - band : band] =
          table[index * pitch + band];
      header.expose_indices.push_back({offset + index * pitch + band, static_cast<uint8_t>(index)});
    }
  }
}

/// Checks the size against the limits and the file. At best, a byte of it holds `bits_a_byte` of
/// the pixels' bits.
void check_size(const EncodedFile& file, const RasterInfo& info, int64_t pixel_bits,
                int64_t bits_a_byte) {
  file.check_limits(info);
  file.check_room(info.extent, info.extent.pixels() * pixel_bits / bits_a_byte);
}

void read_ihdr(const EncodedFile& file, std::string_view fields, Header& header) {
  RasterInfo& info = header.info;
  const uint32_t type = big_endian(fields.substr(9, 1));
  info.extent = {big_endian(fields.substr(4, 4)), big_endian(fields.substr(0, 4))};
  info.bits = static_cast<uint8_t>(fields[8]);
  info.sample = info.bits == 16 ? Sample::kU16 : Sample::kU8;
  info.alpha = (type & 4) != 0;
  info.bands = ((type & 3) == 2 ? 3 : 1) + int{info.alpha};
  header.in_passes = fields[12] != 0;
  if (info.bits > 16 || !std::has_single_bit(static_cast<unsigned>(info.bits)) ||
      (type == 3 && info.bits > 8)) {
    file.refuse(fmt::format("corrupt: a PNG cannot have {} bits a sample", info.bits));
  }
  check_size(file, info, info.bits * info.bands, 8 * kBestDeflateRatio);
}

}  // namespace

Header read_png_header(const EncodedFile& file) {
  Header header{Header::kPng};
  const std::string first = file.bytes(8, 8 + 13);
  if (first.substr(4, 4) != "IHDR") file.refuse("corrupt: it has no header");
  read_ihdr(file, std::string_view(first).substr(8), header);
  const bool indexed = first[8 + 9] == 3;

  // To the end, since EXIF data may follow the pixels.
  for (int64_t at = 8;;) {
    const std::string frame = file.bytes(at, 12);
    const int64_t length = big_endian(frame.substr(0, 4));
    const std::string type = frame.substr(4, 4);
    if (type == "IEND") break;
    if (type == "PLTE" && indexed) read_palette(file, at + 8, length / 3, 3, header);
    if (type == "eXIf")
      header.orientation = exif_orientation(file.bytes(at + 8, std::min(length, kMaxExifBytes)));
    at += 12 + length;
  }
  if (indexed && header.info.palette.empty()) file.refuse("corrupt: it lacks its palette");
  return header;
}

Header read_jpeg_header(const EncodedFile& file) {
  Header header{Header::kJpeg, {.lossy = true}};
  bool has_exif = false;
  for (int64_t at = 2; header.scan_start == 0;) {
    const std::string frame = file.bytes(at, 4);
    const uint32_t marker = big_endian(frame.substr(0, 2));
    if (marker < 0xFFC0 || marker == 0xFFFF || (marker >= 0xFFD0 && marker <= 0xFFD9)) {
      ++at;  // Filling between segments.
      continue;
    }
    const int64_t length = std::max<int64_t>(big_endian(frame.substr(2)), 2);
    if (marker == 0xFFDA) header.scan_start = at;
    if (marker == 0xFFE1 && !has_exif) {
      const std::string segment = file.bytes(at + 4, length - 2);
      has_exif = segment.starts_with("Exif");
      header.orientation = exif_orientation(segment);
    } else if (marker <= 0xFFCF && marker != 0xFFC4 && marker != 0xFFC8 && marker != 0xFFCC) {
      const std::string fields = file.bytes(at + 4, 6);
      if (fields[0] != 8)
        file.refuse(fmt::format("a JPEG of {} bits a sample cannot be decoded; save it as a PNG",
                                int{fields[0]}));
      header.info.extent = {big_endian(fields.substr(1, 2)), big_endian(fields.substr(3, 2))};
      header.info.bands = fields[5] == 1 ? 1 : 3;
      header.in_passes = (marker & 3) == 2;
    }
    at += 2 + length;
  }
  check_size(file, header.info, 1, int64_t{8} * 64);  // A block of 64 pixels takes at least a bit.
  return header;
}

Header read_bmp_header(const EncodedFile& file) {
  constexpr int64_t kFileHeader = 14;
  const auto field = [&](int64_t offset, int64_t size) -> int64_t {
    return little_endian(file.bytes(offset, size));
  };
  const int64_t start = field(10, 4);
  const int64_t length = field(kFileHeader, 4);
  const bool os2 = length == 12;
  const int64_t depth = field(os2 ? 24 : 28, 2);
  const int64_t compression = os2 ? 0 : field(30, 4);
  if (compression == 1 || compression == 2)
    file.refuse("a run-length coded BMP cannot be decoded; save it as a PNG");

  Header header{Header::kBmp};
  RasterInfo& info = header.info;
  // The height is negative if the rows run from the top.
  info.extent = os2 ? Extent{field(20, 2), field(18, 2)}
                    : Extent{std::abs(int64_t{static_cast<int32_t>(field(22, 4))}), field(18, 4)};
  info.alpha = depth == 32;
  info.bands = 3 + int{info.alpha};
  file.check_limits(info);
  file.check_room(info.extent, start +
                                   (info.extent.h - 1) * ceil_div(info.extent.w * depth, 32) * 4 +
                                   ceil_div(info.extent.w * depth, 8));
  if (depth > 8) return header;

  const int64_t pitch = os2 ? 3 : 4;
  read_palette(file, kFileHeader + length,
               std::min((start - kFileHeader - length) / pitch, int64_t{1} << depth), pitch,
               header);
  // The format has no grey, so this is how black and white are saved.
  if (depth == 1 && info.palette[0] == Colour{0, 0, 0} &&
      info.palette[1] == Colour{255, 255, 255}) {
    info.palette.clear();
    info.bits = 1;
  }
  return header;
}

Header read_gif_header(const EncodedFile& file) {
  constexpr int64_t kBestLzwRatio = 2731;  // 4096 pixels for a code of 12 bits.
  const auto field = [&](int64_t offset, int64_t size = 1) -> int64_t {
    return little_endian(file.bytes(offset, size));
  };
  Header header{Header::kGif, {.extent = {field(8, 2), field(6, 2)}}};
  check_size(file, header.info, 1, kBestLzwRatio);

  int64_t at = 13;
  const auto take_palette = [&](int64_t flags) {
    if ((flags & 0x80) == 0) return;
    const int64_t count = int64_t{2} << (flags & 7);
    read_palette(file, at, count, 3, header);
    at += 3 * count;
  };
  const auto skip_blocks = [&] {
    while (field(at) != 0) at += 1 + field(at);
    ++at;
  };
  take_palette(field(10));
  while (field(at) == '!') {
    // A transparent index is an index like any other.
    if (field(at + 1) == 0xF9) header.expose_indices.push_back({at + 3, 0});
    at += 2;
    skip_blocks();
  }
  if (field(at) != ',') file.refuse("corrupt: it has no frame");
  at += 10;
  take_palette(field(at - 1));
  if (header.info.palette.empty()) file.refuse("corrupt: it lacks its palette");
  ++at;
  skip_blocks();
  return header;
}

}  // namespace unet::data
