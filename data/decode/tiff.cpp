#include "data/decode/tiff.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>
#include <utility>

#include "core/format.h"
#include "data/decode/decoders.h"
#include "data/decode/stored_number.h"
#include "data/decode/tiff_handle.h"
#include "data/decode/tiff_planes.h"

namespace unet::data {
namespace {

/// Up to this, a planar file's strips for all bands are decoded at once.
constexpr int64_t kMaxStripBytes = int64_t{4} << 20;

/// How the pixels lie in the file.
struct Storage {
  enum Unit : uint8_t {
    kScanline,  ///< Of strips with the bands side by side. One strip may be the whole image.
    kPlaneRow,  ///< The same with each band in strips of its own.
    kStrip,     ///< Of such a band, if it is small.
    kTile,
    kWholeRgba,  ///< For the colour spaces that only libtiff's simplest interface converts.
  };

  Unit unit = kScanline;
  Extent block;
  int64_t planes = 1;
  StoredNumber number;
  bool inks = false;
};

class TiffReader final : public RowReader {
 public:
  TiffReader(OwnedFile file, std::unique_ptr<TiffHandle> tiff, RasterInfo info,
             const Storage& storage)
      : RowReader(std::move(info)),
        file_(std::move(file)),
        tiff_(std::move(tiff)),
        storage_(storage) {
    if (storage.unit == Storage::kPlaneRow) planes_.emplace(*file_, *tiff_, storage.planes);
  }

 private:
  const std::byte* read_row(int64_t y) override {
    if (y % storage_.block.h == 0) read_blocks(y);
    return &rows_[y % storage_.block.h * info().row_bytes()];
  }

  /// Decodes the row of blocks that starts at `top`.
  void read_blocks(int64_t top) {
    TIFF* tiff = tiff_->get();
    const Extent extent = info().extent;
    const int64_t rows = std::min(storage_.block.h, extent.h - top);
    rows_.resize(rows * info().row_bytes());
    if (storage_.unit == Storage::kWholeRgba) {
      check(TIFFReadRGBAImageOriented(tiff, extent.w, extent.h,
                                      reinterpret_cast<uint32_t*>(rows_.data()),
                                      tiff_->field<uint16_t>(TIFFTAG_ORIENTATION), 1) == 1);
      return;
    }
    const int64_t samples = info().bands / storage_.planes;
    const int64_t pitch = ceil_div(storage_.block.w * samples * storage_.number.bits, 8);
    block_.resize(storage_.block.h * pitch);
    for (int64_t plane = 0; plane < storage_.planes; ++plane) {
      for (int64_t left = 0; left < extent.w; left += storage_.block.w) {
        const bool stored = read_block(top, left, plane, rows * pitch);
        const int64_t count = std::min(storage_.block.w, extent.w - left) * samples;
        for (int64_t y = 0; y < rows; ++y) {
          std::byte* const place = &rows_[y * info().row_bytes() + left * info().pixel_bytes() +
                                          plane * size_of(info().sample)];
          if (stored) {
            storage_.number.unpack(&block_[y * pitch], count, place, storage_.planes);
          } else {
            fill_with_no_data(count, place);
          }
        }
      }
    }
  }

  /// As GDAL does, with zeros if there is no such value that the samples can hold.
  void fill_with_no_data(int64_t count, std::byte* place) const {
    const float value = info().no_data.value_or(0);
    const auto fill = [&]<class T>(T sample) {
      for (int64_t i = 0; i < count; ++i) reinterpret_cast<T*>(place)[i * storage_.planes] = sample;
    };
    if (info().sample == Sample::kF32) return fill(value);
    const float whole = value >= 0 && value < std::ldexp(1.0F, info().bits) ? value : 0;
    if (info().sample == Sample::kU16) return fill(static_cast<uint16_t>(whole));
    fill(static_cast<uint8_t>(whole));
  }

  /// False if the file leaves it out, as a sparse one does with what is empty.
  bool read_block(int64_t top, int64_t left, int64_t plane, int64_t wanted) {
    TIFF* tiff = tiff_->get();
    const bool tiled = storage_.unit == Storage::kTile;
    const uint32_t index =
        tiled ? TIFFComputeTile(tiff, left, top, 0, plane) : TIFFComputeStrip(tiff, top, plane);
    if (TIFFGetStrileByteCount(tiff, index) == 0) return false;
    if (planes_) {
      planes_->read(top, plane, block_);
    } else if (storage_.unit == Storage::kScanline) {
      check(TIFFScanlineSize(tiff) == wanted && TIFFReadScanline(tiff, block_.data(), top) == 1);
    } else {
      check((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, index, block_.data(),
                                                                 std::ssize(block_)) >= wanted);
    }
    return true;
  }

  void check(bool done) const {
    const std::string error = tiff_->take_error();
    if (!done || !error.empty())
      file_->refuse(fmt::format("truncated or corrupt: it cannot be decoded ({})", error));
  }

  OwnedFile file_;
  std::unique_ptr<TiffHandle> tiff_;
  Storage storage_;
  std::optional<TiffPlanes> planes_;
  std::vector<std::byte> block_;
  std::vector<std::byte> rows_;
};

void read_colour_map(const EncodedFile& file, const TiffHandle& tiff, RasterInfo& info) {
  std::array<const uint16_t*, 3> map{};
  if (info.sample != Sample::kU8 || info.bands != 1 ||
      TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]) != 1) {
    file.refuse("it cannot be decoded: a palette needs one band of up to 8 bits");
  }
  info.palette.resize(256);
  for (int index = 0; index < 1 << info.bits; ++index) {
    for (size_t band = 0; band < 3; ++band) info.palette[index][band] = map[band][index] >> 8;
  }
}

void read_colours(const EncodedFile& file, const TiffHandle& tiff, RasterInfo& info,
                  Storage& storage) {
  const auto compression = tiff.field<uint16_t>(TIFFTAG_COMPRESSION);
  const auto photometric = tiff.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  info.lossy = compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG;
  info.white_is_zero = photometric == PHOTOMETRIC_MINISWHITE && info.bands == 1;
  storage.inks =
      photometric == PHOTOMETRIC_SEPARATED && info.bands >= 4 && info.sample != Sample::kF32;

  // The extra samples are the last bands.
  uint16_t extras = 0;
  const uint16_t* kinds = nullptr;
  TIFFGetFieldDefaulted(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  info.alpha = (info.bands == 2 || info.bands == 4) && extras > 0 &&
               kinds[extras - 1] != EXTRASAMPLE_UNSPECIFIED;

  if (photometric == PHOTOMETRIC_PALETTE) {
    read_colour_map(file, tiff, info);
  } else if (photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG &&
             storage.planes == 1) {
    TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  } else if (photometric > PHOTOMETRIC_SEPARATED) {
    storage = {Storage::kWholeRgba, info.extent};
    info = {.extent = info.extent, .bands = 4, .alpha = true, .lossy = info.lossy};
  }
}

Storage read_storage(const EncodedFile& file, const TiffHandle& tiff, RasterInfo& info) {
  const auto format = tiff.field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
  Storage storage{.block = {1, info.extent.w},
                  .planes = tiff.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE
                                ? info.bands
                                : 1,
                  .number = {.bits = tiff.field<uint16_t>(TIFFTAG_BITSPERSAMPLE)}};
  if (format == SAMPLEFORMAT_INT) storage.number.kind = StoredNumber::kSigned;
  if (format == SAMPLEFORMAT_IEEEFP) storage.number.kind = StoredNumber::kFloat;
  if (format > SAMPLEFORMAT_VOID || !storage.number.is_supported()) {
    file.refuse(fmt::format("it cannot be decoded: its samples have {} bits of format {}",
                            storage.number.bits, format));
  }
  info.sample = storage.number.sample();
  info.bits = storage.number.kind == StoredNumber::kFloat ? 0 : storage.number.bits;

  if (TIFFIsTiled(tiff.get()) != 0) {
    storage.unit = Storage::kTile;
    storage.block = {tiff.field<uint32_t>(TIFFTAG_TILELENGTH),
                     tiff.field<uint32_t>(TIFFTAG_TILEWIDTH)};
  } else if (storage.planes > 1) {
    const int64_t rows =
        std::min<int64_t>(tiff.field<uint32_t>(TIFFTAG_ROWSPERSTRIP), info.extent.h);
    const bool whole =
        rows * info.row_bytes() <= kMaxStripBytes || !TiffPlanes::can_read(tiff, storage.planes);
    storage.unit = whole ? Storage::kStrip : Storage::kPlaneRow;
    storage.block.h = whole ? rows : 1;
  }
  file.check_limits({.extent = storage.block});
  return storage;
}

/// Refuses a file whose strips or tiles are not all in it, and returns the bytes of the largest.
int64_t check_blocks(const EncodedFile& file, const TiffHandle& tiff, Extent extent) {
  TIFF* handle = tiff.get();
  const bool tiled = TIFFIsTiled(handle) != 0;
  const int64_t blocks = tiled ? TIFFNumberOfTiles(handle) : TIFFNumberOfStrips(handle);
  file.check_room(extent, blocks);

  const auto compression = tiff.field<uint16_t>(TIFFTAG_COMPRESSION);
  if (TIFFIsCODECConfigured(compression) == 0)
    file.refuse(
        fmt::format("it cannot be decoded: libtiff lacks its compression, number {}", compression));
  const auto size = static_cast<uint64_t>(file.size());
  uint64_t largest = 0;
  int64_t stored = 0;
  for (int64_t index = 0; index < blocks; ++index) {
    const uint64_t bytes = TIFFGetStrileByteCount(handle, index);
    const bool cut = bytes > size || TIFFGetStrileOffset(handle, index) > size - bytes;
    if (cut || (bytes == 0 && tiff.mended())) file.check_room(extent, file.size() + 1);
    largest = std::max(largest, bytes);
    stored += int{bytes > 0};
  }
  // Zstandard reaches 32,768 to 1, and no other compression of many-valued pixels comes near.
  constexpr int64_t kBestRatio = 1 << 15;
  file.check_room(extent,
                  std::max<int64_t>(stored, 1) *
                      ((tiled ? TIFFTileSize(handle) : TIFFStripSize(handle)) / kBestRatio));
  return static_cast<int64_t>(largest);
}

bool is_sparse(const TiffHandle& tiff) {
  TIFF* handle = tiff.get();
  const uint32_t blocks =
      TIFFIsTiled(handle) != 0 ? TIFFNumberOfTiles(handle) : TIFFNumberOfStrips(handle);
  for (uint32_t index = 0; index < blocks; ++index) {
    if (TIFFGetStrileByteCount(handle, index) == 0) return true;
  }
  return false;
}

Rows without_inks(Rows rows) {
  const RasterInfo in = rows->info();
  RasterInfo out = in;
  out.bands = 3;
  out.alpha = false;
  return converted(std::move(rows), out, [in](const std::byte* from, std::byte* to) {
    const auto convert = [&]<class T>(const T* inks, T* levels) {
      const uint32_t max = (1U << in.bits) - 1;
      for (int64_t x = 0; x < in.extent.w; ++x, inks += in.bands) {
        for (int band = 0; band < 3; ++band)
          *levels++ = under_inks(max - inks[band], max - inks[3], max);
      }
    };
    if (in.sample == Sample::kU8)
      return convert(reinterpret_cast<const uint8_t*>(from), reinterpret_cast<uint8_t*>(to));
    convert(reinterpret_cast<const uint16_t*>(from), reinterpret_cast<uint16_t*>(to));
  });
}

}  // namespace

Rows open_tiff_page(OwnedFile file, std::unique_ptr<TiffHandle> tiff, int& orientation) {
  orientation = tiff->field<uint16_t>(TIFFTAG_ORIENTATION, 1);

  RasterInfo info{.extent = {tiff->field<uint32_t>(TIFFTAG_IMAGELENGTH),
                             tiff->field<uint32_t>(TIFFTAG_IMAGEWIDTH)},
                  .bands = tiff->field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL)};
  file->check_limits(info);
  Storage storage = read_storage(*file, *tiff, info);
  read_colours(*file, *tiff, info, storage);
  int64_t encoded = check_blocks(*file, *tiff, info.extent);
  if (storage.unit == Storage::kPlaneRow)
    encoded = TiffPlanes::working_bytes(*tiff, storage.planes, encoded);
  info.working_bytes = encoded + std::min(storage.block.h, info.extent.h) * info.row_bytes();
  if (storage.unit != Storage::kWholeRgba)
    info.working_bytes +=
        storage.block.pixels() * (info.bands / storage.planes) * ceil_div(storage.number.bits, 8);
  file->check_limits(info);

  const std::string no_data = tiff->foreign_field(kNoDataTag, TIFF_ASCII);
  char* end = nullptr;
  if (const double value = std::strtod(no_data.c_str(), &end); end != no_data.c_str()) {
    // The lowest float, printed with too few digits, may round to below itself.
    constexpr double kMax = std::numeric_limits<float>::max();
    info.no_data = static_cast<float>(std::clamp(value, -kMax, kMax));
  } else if (is_sparse(*tiff)) {
    info.no_data = storage.number.kind == StoredNumber::kFloat ? NAN : 0;
  }
  for (const GeoField& field : kGeoFields) {
    std::string bytes = tiff->foreign_field(field.tag, field.type);
    const auto count = static_cast<uint32_t>(bytes.size() / TIFFDataWidth(field.type));
    if (count > 0) info.georeference.push_back({field.tag, count, std::move(bytes)});
  }

  tiff->take_error();  // Of tags that are not needed.
  Rows rows =
      std::make_unique<TiffReader>(std::move(file), std::move(tiff), std::move(info), storage);
  return storage.inks ? without_inks(std::move(rows)) : std::move(rows);
}

}  // namespace unet::data
