#pragma once

#include <tiffio.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>

#include "core/immovable.h"

namespace unet::data {

inline constexpr uint32_t kNoDataTag = 42113;  // GDAL's.

/// GeoTIFF's tags, and that of rational polynomial coefficients, with their types.
struct GeoField {
  uint32_t tag;
  TIFFDataType type;
};
inline constexpr std::array<GeoField, 7> kGeoFields{{{33550, TIFF_DOUBLE},
                                                     {33922, TIFF_DOUBLE},
                                                     {34264, TIFF_DOUBLE},
                                                     {34735, TIFF_SHORT},
                                                     {34736, TIFF_DOUBLE},
                                                     {34737, TIFF_ASCII},
                                                     {50844, TIFF_DOUBLE}}};

/// An open TIFF, whose messages are kept and not printed.
class TiffHandle : Immovable {
 public:
  TiffHandle(const std::filesystem::path& path, const char* mode);
  ~TiffHandle();

  /// Null if it could not be opened.
  TIFF* get() const { return tiff_; }

  /// The first since the last call; empty if there was none. JPEG's warnings count, as it goes on
  /// by making pixels up.
  std::string take_error();
  /// Whether libtiff has had to mend the table of strips or tiles.
  bool mended() const { return mended_; }

  /// A tag of one value, or its default, or `fallback`.
  template <class T>
  T field(uint32_t tag, T fallback = {}) const {
    TIFFGetFieldDefaulted(tiff_, tag, &fallback);
    return fallback;
  }

  /// The bytes of a tag that libtiff may not know; empty if it is absent or of another type.
  std::string foreign_field(uint32_t tag, TIFFDataType type) const;

 private:
  static int on_error(TIFF* tiff, void* self, const char* module, const char* format,
                      va_list arguments);
  static int on_warning(TIFF* tiff, void* self, const char* module, const char* format,
                        va_list arguments);

  std::string error_;
  bool mended_ = false;
  TIFF* tiff_ = nullptr;
};

}  // namespace unet::data
