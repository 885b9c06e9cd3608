#include "data/encode/geotiff.h"

#include <algorithm>
#include <optional>

#include "core/error.h"
#include "core/file.h"
#include "data/decode/tiff_handle.h"

namespace unet::data {
namespace {

class GeoTiffWriter final : public RowWriter {
 public:
  GeoTiffWriter(const std::filesystem::path& path, const RasterInfo& info)
      : path_(path), file_(path.parent_path()), row_(info.row_bytes()), height_(info.extent.h) {
    const bool big = info.bytes() > int64_t{1} << 31;
    TIFF* tiff = tiff_.emplace(file_.draft(), big ? "w8" : "w").get();
    check(tiff != nullptr);
    const auto set = [&](uint32_t tag, auto... values) {
      check(TIFFSetField(tiff, tag, values...) == 1);
    };
    set(TIFFTAG_IMAGELENGTH, static_cast<uint32_t>(info.extent.h));
    set(TIFFTAG_IMAGEWIDTH, static_cast<uint32_t>(info.extent.w));
    set(TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(info.bands));
    set(TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * size_of(info.sample)));
    set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    set(TIFFTAG_ROWSPERSTRIP, uint32_t{16});
    set(TIFFTAG_PHOTOMETRIC, info.bands == 3        ? PHOTOMETRIC_RGB
                             : info.palette.empty() ? PHOTOMETRIC_MINISBLACK
                                                    : PHOTOMETRIC_PALETTE);
    if (const std::vector<uint16_t> extras(info.bands == 3 ? 0 : info.bands - 1,
                                           EXTRASAMPLE_UNSPECIFIED);
        !extras.empty())
      set(TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
    if (!info.palette.empty()) {
      std::array<std::array<uint16_t, 256>, 3> map{};
      for (size_t i = 0; i < 3 * info.palette.size(); ++i)
        map[i % 3][i / 3] = 257 * info.palette[i / 3][i % 3];
      set(TIFFTAG_COLORMAP, map[0].data(), map[1].data(), map[2].data());
    }
    for (const GeoTag& geo : info.georeference) {
      static std::string name = "georeference";  // libtiff keeps the pointer.
      const TIFFFieldInfo field{geo.tag,
                                TIFF_VARIABLE2,
                                TIFF_VARIABLE2,
                                std::ranges::find(kGeoFields, geo.tag, &GeoField::tag)->type,
                                FIELD_CUSTOM,
                                1,
                                1,
                                name.data()};
      check(TIFFMergeFieldInfo(tiff, &field, 1) == 0);
      set(geo.tag, geo.count, geo.bytes.data());
    }
  }

  void write_row(const std::byte* row) override {
    std::copy_n(row, row_.size(), row_.begin());  // libtiff may change it.
    check(TIFFWriteScanline(tiff_->get(), row_.data(), written_++) == 1);
    if (written_ < height_) return;
    check(TIFFFlush(tiff_->get()) == 1);
    tiff_.reset();
    file_.commit(path_.filename());
  }

 private:
  void check(bool done) {
    if (!done) throw Error("cannot write {}: {}", path_.string(), tiff_->take_error());
  }

  std::filesystem::path path_;
  AtomicFile file_;
  std::optional<TiffHandle> tiff_;
  std::vector<std::byte> row_;
  int64_t height_;
  int64_t written_ = 0;
};

}  // namespace

std::unique_ptr<RowWriter> geotiff_writer(const std::filesystem::path& path,
                                          const RasterInfo& info) {
  return std::make_unique<GeoTiffWriter>(path, info);
}

}  // namespace unet::data
