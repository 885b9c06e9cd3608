#include "tests/support/images.h"

#include <tiffio.h>
#include <zlib.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
// It needs <cstdio> before it.
#include <jpeglib.h>

#include <algorithm>
#include <bit>
#include "data/decode/open.h"

namespace unet::test {
namespace {

using namespace std::string_literals;

std::string number(uint64_t value, int bytes, bool little = false) {
  std::string text;
  for (int i = 0; i < bytes; ++i)
    text += static_cast<char>(value >> 8 * (little ? i : bytes - 1 - i));
  return text;
}

std::string little(uint64_t value, int bytes) { return number(value, bytes, true); }

std::string chunk(const std::string& typed) {
  return number(typed.size() - 4, 4) + typed +
         number(crc32_z(0, reinterpret_cast<const Bytef*>(typed.data()), typed.size()), 4);
}

constexpr uint32_t kTiePointTag = 33922;

void put_foreign(TIFF* tiff, uint32_t tag, TIFFDataType type, size_t count, const void* values) {
  static std::string name = "foreign";
  const TIFFFieldInfo field{tag, TIFF_VARIABLE2, TIFF_VARIABLE2, type, FIELD_CUSTOM, 1,
                            1,   name.data()};
  TIFFMergeFieldInfo(tiff, &field, 1);
  TIFFSetField(tiff, tag, static_cast<uint32_t>(count), values);
}

void put_tags(TIFF* tiff, const TiffForm& form) {
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, static_cast<uint32_t>(form.size.h));
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<uint32_t>(form.size.w));
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, form.bands);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, form.bits);
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
               form.bits == 32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG,
               form.planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
  TIFFSetField(tiff, TIFFTAG_COMPRESSION, form.compression);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC,
               form.bands >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  if (form.compression == COMPRESSION_JPEG) {
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_YCBCR);
    TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    TIFFSetField(tiff, TIFFTAG_JPEGQUALITY, 100);
  }
  const std::vector<uint16_t> extras(form.bands - (form.bands >= 3 ? 3 : 1),
                                     form.alpha ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED);
  if (!extras.empty())
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
  if (!form.no_data.empty())
    put_foreign(tiff, 42113, TIFF_ASCII, form.no_data.size() + 1, form.no_data.c_str());
  if (!form.tie_point.empty())
    put_foreign(tiff, kTiePointTag, TIFF_DOUBLE, form.tie_point.size(), form.tie_point.data());
}

std::string stored(double value, int bits) {
  return little(bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                           : static_cast<uint32_t>(value),
                bits / 8);
}

void put_page(TIFF* tiff, const TiffForm& form, const SampleAt& sample) {
  put_tags(tiff, form);
  TIFFSetField(tiff, form.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, form.block);
  if (form.tiled) TIFFSetField(tiff, TIFFTAG_TILEWIDTH, form.block);
  const int64_t width = form.tiled ? form.block : form.size.w;
  const int64_t together = form.planar ? 1 : form.bands;
  uint32_t index = 0;
  for (int64_t plane = 0; plane < form.bands; plane += together) {
    for (int64_t top = 0; top < form.size.h; top += form.block) {
      for (int64_t left = 0; left < form.size.w; left += width) {
        const int64_t rows =
            form.tiled ? form.block : std::min<int64_t>(form.block, form.size.h - top);
        if (form.sparse && index == 0) {
          ++index;
          continue;
        }
        std::string block;
        for (int64_t i = 0; i < rows * width * together; ++i) {
          block += stored(
              sample(top + i / together / width, left + i / together % width, plane + i % together),
              form.bits);
        }
        (form.tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip)(tiff, index++, block.data(),
                                                                    std::ssize(block));
      }
    }
  }
  TIFFWriteDirectory(tiff);
}

}  // namespace

std::string png(const PngForm& form, const std::string& rows) {
  std::string filtered;
  const size_t pitch = std::max<size_t>(rows.size() / form.size.h, 1);
  for (size_t start = 0; start < rows.size(); start += pitch)
    filtered += '\0' + rows.substr(start, pitch);
  uLongf size = compressBound(filtered.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(filtered.data()), filtered.size());
  return "\x89PNG\r\n\x1a\n" +
         chunk("IHDR" + number(form.size.w, 4) + number(form.size.h, 4) + form.depth +
               form.colour_type + "\0\0\0"s) +
         (form.palette.empty() ? "" : chunk("PLTE" + form.palette)) +
         (form.exif.empty() ? "" : chunk("eXIf" + form.exif)) +
         chunk("IDAT" + packed.substr(0, size)) + chunk("IEND");
}

std::string jpeg(const JpegForm& form, const std::string& samples) {
  jpeg_compress_struct encoder{};
  jpeg_error_mgr errors{};
  encoder.err = jpeg_std_error(&errors);
  jpeg_create_compress(&encoder);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&encoder, &bytes, &size);
  encoder.image_height = form.size.h;
  encoder.image_width = form.size.w;
  encoder.input_components = form.bands;
  encoder.in_color_space = form.bands == 1 ? JCS_GRAYSCALE : form.bands == 3 ? JCS_RGB : JCS_CMYK;
  jpeg_set_defaults(&encoder);
  jpeg_set_quality(&encoder, 95, TRUE);
  if (form.progressive) jpeg_simple_progression(&encoder);
  jpeg_start_compress(&encoder, TRUE);
  if (const std::string block = "Exif\0\0"s + form.exif; !form.exif.empty())
    jpeg_write_marker(&encoder, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(block.data()),
                      block.size());
  std::vector<JSAMPLE> copy(samples.begin(), samples.end());
  for (int64_t y = 0; y < form.size.h; ++y) {
    JSAMPROW row = &copy[y * form.size.w * form.bands];
    jpeg_write_scanlines(&encoder, &row, 1);
  }
  jpeg_finish_compress(&encoder);
  jpeg_destroy_compress(&encoder);
  std::string file(reinterpret_cast<const char*>(bytes), size);
  std::free(bytes);
  return file;
}

std::string bmp(Extent size, const std::string& palette, const std::string& indices) {
  std::string table;
  for (size_t i = 0; i < palette.size(); i += 3)
    table += {palette[i + 2], palette[i + 1], palette[i], 0};
  std::string rows;
  for (int64_t y = size.h - 1; y >= 0; --y)
    rows += indices.substr(y * size.w, size.w) + std::string(round_up(size.w, 4) - size.w, 0);
  const size_t start = 54 + table.size();
  return "BM" + little(start + rows.size(), 8) + little(start, 4) + little(40, 4) +
         little(size.w, 4) + little(size.h, 4) + little(1, 2) + little(8, 2) + std::string(16, 0) +
         little(palette.size() / 3, 8) + table + rows;
}

std::string gif(Extent size, const std::string& palette, const std::string& indices) {
  // With 7-bit pixels and a clear code before each, every code is one byte.
  std::string blocks;
  for (const char index : indices) blocks += {2, '\x80', index};
  const std::string sides = little(size.w, 2) + little(size.h, 2);
  return "GIF89a" + sides + "\x86\0\0"s + palette + std::string(384 - palette.size(), 0) +
         ",\0\0\0\0"s + sides + "\0\x07"s + blocks + "\x01\x81\0;"s;
}

std::string exif(int orientation, bool little_endian) {
  const auto put = [&](uint64_t value, int bytes) { return number(value, bytes, little_endian); };
  const auto entry = [&](int tag, int value) {
    return put(tag, 2) + put(3, 2) + put(1, 4) + put(value, 2) + put(0, 2);
  };
  return (little_endian ? "II" : "MM") + put(42, 2) + put(8, 4) + put(2, 2) + entry(0x100, 3) +
         entry(0x112, orientation) + put(0, 4);
}

void write_tiff(const std::filesystem::path& path, const TiffForm& form, const SampleAt& sample) {
  create_directories(path.parent_path());
  TIFF* tiff = TIFFOpen(path.c_str(), form.mode);
  if (tiff == nullptr) throw std::runtime_error("cannot write " + path.string());
  if (form.thumbnail_first) {
    TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE);
    put_page(tiff, {{2, 2}}, sample);
  }
  put_page(tiff, form, sample);
  TIFFClose(tiff);
}

std::vector<double> tie_point_of(const std::filesystem::path& tiff) {
  const TIFFErrorHandler warn = TIFFSetWarningHandler(nullptr);  // It does not know the tag.
  TIFF* file = TIFFOpen(tiff.c_str(), "r");
  TIFFSetWarningHandler(warn);
  if (file == nullptr) return {};
  uint32_t count = 0;
  const double* values = nullptr;
  TIFFGetField(file, kTiePointTag, &count, &values);
  std::vector<double> point(values, values + count);
  TIFFClose(file);
  return point;
}

std::vector<int> samples_of(const std::filesystem::path& path) {
  const data::Raster image = data::read_image(path);
  return data::with_type(image.info.sample, [&]<class T>(T) {
    return std::vector<int>(image.samples<T>().begin(), image.samples<T>().end());
  });
}

}  // namespace unet::test
