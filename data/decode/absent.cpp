#include <utility>

#include "core/error.h"
#include "data/decode/decoders.h"
#include "data/encode/geotiff.h"

namespace unet::data {

// What stands in for each image library that the build lacks.

#ifndef UNET_HAS_PNG
Rows open_png(OwnedFile file, Header header) {
  return open_with_stb(std::move(file), std::move(header));
}
#endif

#ifndef UNET_HAS_JPEG
Rows open_jpeg(OwnedFile file, Header header) {
  return open_with_stb(std::move(file), std::move(header));
}
#endif

#ifndef UNET_HAS_WEBP
Rows open_webp(OwnedFile file, int& /*orientation*/) {
  file->refuse("a WebP cannot be decoded, since this libunet was built without libwebp");
}
#endif

#ifndef UNET_HAS_TIFF
Stack read_tiff_stack(const EncodedFile& /*file*/) { return {}; }

void write_tiff_stack(const std::filesystem::path& path,
                      std::span<const std::filesystem::path> /*slices*/) {
  throw Error("{}: this libunet was built without libtiff", path.string());
}

Rows open_tiff(OwnedFile file, const Pages& /*pages*/, int& /*orientation*/) {
  file->refuse("a TIFF cannot be decoded, since this libunet was built without libtiff");
}

std::unique_ptr<RowWriter> geotiff_writer(const std::filesystem::path& path,
                                          const RasterInfo& /*info*/, int64_t /*pages*/,
                                          std::string_view /*software*/) {
  throw Error("{}: this libunet was built without libtiff", path.string());
}
#endif

}  // namespace unet::data
