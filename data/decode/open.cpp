#include "data/decode/open.h"

#include <string_view>
#include <utility>

#include "data/decode/decoders.h"
#include "data/decode/exif.h"

namespace unet::data {
namespace {

using namespace std::string_view_literals;

Rows open_stored(const std::filesystem::path& path, int& orientation) {
  auto file = std::make_unique<const EncodedFile>(path);
  if (file->size() == 0) file->refuse("the file is empty");
  const std::string start = file->read(0, std::min<int64_t>(file->size(), 8));
  const auto open = [&](Header (*read_header)(const EncodedFile&),
                        Rows (*decoder)(OwnedFile, Header)) {
    Header header = read_header(*file);
    orientation = header.orientation;
    return decoder(std::move(file), std::move(header));
  };

  if (start == "\x89PNG\r\n\x1a\n") return open(read_png_header, open_png);
  if (start.starts_with("\xFF\xD8\xFF")) return open(read_jpeg_header, open_jpeg);
  if (start.starts_with("BM")) return open(read_bmp_header, open_with_stb);
  if (start.starts_with("GIF8")) return open(read_gif_header, open_with_stb);
  for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (start.starts_with(signature)) return open_tiff(std::move(file), orientation);
  }
  file->refuse("corrupt, or not a PNG, JPEG, BMP, GIF or TIFF");
}

}  // namespace

Rows open_image(const std::filesystem::path& path) {
  int orientation = 1;
  Rows rows = open_stored(path, orientation);
  if (orientation == 1) return rows;
  rows = upright(std::move(rows), orientation);
  EncodedFile(path).check_limits(rows->info());
  return rows;
}

}  // namespace unet::data
