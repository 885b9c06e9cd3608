#include "data/png.h"

#include <png.h>

#include <string>

#include "core/error.h"
#include "core/file.h"

namespace unet::data {
namespace {

void encode(const std::filesystem::path& path, const Image& image, png_uint_32 format,
            const void* palette) {
  png_image header{.version = PNG_IMAGE_VERSION,
                   .width = static_cast<png_uint_32>(image.extent.w),
                   .height = static_cast<png_uint_32>(image.extent.h),
                   .format = format,
                   .colormap_entries = palette != nullptr ? 256U : 0U};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&header, bytes.data(), &size, 0, image.pixels.data(), 0, palette) ==
      0) {
    throw Error("{}: cannot encode it: {}", path.string(), header.message);
  }
  bytes.resize(size);
  write_file(path, bytes);
}

}  // namespace

void write_png(const std::filesystem::path& path, const Image& image) {
  encode(path, image, image.bands == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB, nullptr);
}

void write_label_png(const std::filesystem::path& path, const Image& labels) {
  std::array<std::array<uint8_t, 3>, 256> palette{};
  for (int i = 0; i < 256; ++i) palette[i] = class_colour(i);
  encode(path, labels, PNG_FORMAT_RGB_COLORMAP, palette.data());
}

std::array<uint8_t, 3> class_colour(int index) {
  // The index's bits are dealt to red, green and blue in turn, from their top bits down.
  std::array<uint8_t, 3> colour{};
  for (int bit = 0; bit < 8; ++bit) colour[bit % 3] |= (index >> bit & 1) << (7 - bit / 3);
  return colour;
}

}  // namespace unet::data
