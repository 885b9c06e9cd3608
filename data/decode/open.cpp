#include "data/decode/open.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/error.h"
#include "data/decode/decoders.h"
#include "data/decode/exif.h"
#include "data/decode/formats.h"
#include "data/discover/files.h"

namespace unet::data {
namespace {

Format format_of(const EncodedFile& file) {
  return format_starting_with(file.read(0, std::min(file.size(), kSignatureBytes)));
}

Rows open_stored(OwnedFile file, const Pages& pages, int& orientation) {
  if (file->size() == 0) file->refuse("the file is empty");
  const auto open = [&](Header (*read_header)(const EncodedFile&),
                        Rows (*decoder)(OwnedFile, Header)) {
    Header header = read_header(*file);
    orientation = header.orientation;
    return decoder(std::move(file), std::move(header));
  };
  switch (format_of(*file)) {
    case Format::kPng: return open(read_png_header, open_png);
    case Format::kJpeg: return open(read_jpeg_header, open_jpeg);
    case Format::kBmp: return open(read_bmp_header, open_with_stb);
    case Format::kGif: return open(read_gif_header, open_with_stb);
    case Format::kTiff: return open_tiff(std::move(file), pages, orientation);
    case Format::kWebp: return open_webp(std::move(file), orientation);
    case Format::kNetpbm: return open_netpbm(std::move(file));
    case Format::kNpy: return open_npy(std::move(file));
    case Format::kOther: break;
  }
  const std::string_view name =
      foreign_format(file->path(), file->read(0, std::min(file->size(), kSignatureBytes)));
  if (name.empty())
    file->refuse("corrupt, or not a PNG, JPEG, WebP, BMP, GIF, Netpbm, .npy or TIFF");
  if (holds_volumes(name)) {
    file->refuse(
        fmt::format("it is a {} volume, where an image is expected; use a model of volumes, or "
                    "save its slices as PNG or TIFF",
                    name));
  }
  file->refuse(fmt::format("its format is {}, which is not read; convert it to PNG or TIFF", name));
}

}  // namespace

Rows open_image(const std::filesystem::path& path, const Pages& pages) {
  int orientation = 1;
  Rows rows = open_stored(std::make_unique<const EncodedFile>(path), pages, orientation);
  if (orientation == 1) return rows;
  rows = upright(std::move(rows), orientation);
  EncodedFile(path).check_limits(rows->info());
  return rows;
}

Rows open_embedded_png(const std::filesystem::path& path, std::string bytes) {
  auto file = std::make_unique<const EncodedFile>(path, std::move(bytes));
  if (format_of(*file) != Format::kPng) file->refuse("corrupt: a mask in it is no PNG");
  Header header = read_png_header(*file);
  return open_png(std::move(file), std::move(header));
}

bool has_image_content(const std::filesystem::path& path) {
  try {
    const EncodedFile file(path);
    const Format format = format_of(file);
    // A text may well start with the two letters of a BMP or a Netpbm file.
    if (format == Format::kBmp || format == Format::kNetpbm) open_image(path);
    return format != Format::kOther ||
           !foreign_format({}, file.read(0, std::min(file.size(), kSignatureBytes))).empty();
  } catch (const InputError&) {
    return false;
  }
}

Pages Stack::flattened() const {
  Pages all;
  for (const Pages& slice : slices) all.insert(all.end(), slice.begin(), slice.end());
  return all;
}

Stack read_stack(const std::filesystem::path& path) {
  if (!lower_case(path.extension()).starts_with(".tif")) return {};
  try {
    const EncodedFile file(path);
    return format_of(file) == Format::kTiff ? read_tiff_stack(file) : Stack{};
  } catch (const InputError&) {
    return {};
  }
}

Stack read_stack(const std::filesystem::path& path, const ImageFormat& format) {
  Stack stack = read_stack(path);
  if (format.pages_are_bands) stack.slices = {stack.flattened()};
  return stack;
}

}  // namespace unet::data
