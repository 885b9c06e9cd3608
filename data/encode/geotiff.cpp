#include "data/encode/geotiff.h"

#include <algorithm>
#include <optional>

#include "core/error.h"
#include "core/file.h"
#include "data/decode/open.h"
#include "data/decode/tiff_handle.h"

namespace unet::data {
namespace {

class GeoTiffWriter final : public RowWriter {
 public:
  /// It takes the rows of so many pages, one after another.
  GeoTiffWriter(const std::filesystem::path& path, RasterInfo info, int64_t pages,
                std::string_view software = {})
      : path_(path),
        file_(path.parent_path()),
        info_(std::move(info)),
        pages_(pages),
        software_(software),
        row_(info_.row_bytes()) {
    const bool big = pages * info_.bytes() > int64_t{1} << 31;
    check(tiff_.emplace(file_.draft(), big ? "w8" : "w").get() != nullptr);
  }

  void write_row(const std::byte* row) override {
    if (written_ == 0) begin_page(info_);
    std::copy_n(row, row_.size(), row_.begin());  // libtiff may change it.
    check(TIFFWriteScanline(tiff_->get(), row_.data(), written_++) == 1);
    if (written_ < info_.extent.h) return;
    check(TIFFWriteDirectory(tiff_->get()) == 1);
    written_ = 0;
    if (--pages_ > 0) return;
    tiff_.reset();
    file_.commit(path_.filename());
  }

 private:
  void begin_page(const RasterInfo& info) {
    TIFF* tiff = tiff_->get();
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
    if (!software_.empty()) set(TIFFTAG_SOFTWARE, software_.c_str());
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
    for (const GeoTag& geo : info.georeference)
      set_foreign(geo, std::ranges::find(kGeoFields, geo.tag, &GeoField::tag)->type);
    if (info.no_data) {
      const std::string text = fmt::format("{}", *info.no_data) + '\0';
      set_foreign({kNoDataTag, static_cast<uint32_t>(text.size()), text}, TIFF_ASCII);
    }
  }

  void set_foreign(const GeoTag& geo, TIFFDataType type) {
    static std::string name = "georeference";  // libtiff keeps the pointer.
    const TIFFFieldInfo field{geo.tag, TIFF_VARIABLE2, TIFF_VARIABLE2, type, FIELD_CUSTOM, 1,
                              1,       name.data()};
    check(TIFFMergeFieldInfo(tiff_->get(), &field, 1) == 0);
    check(TIFFSetField(tiff_->get(), geo.tag, geo.count, geo.bytes.data()) == 1);
  }

  void check(bool done) {
    if (!done) throw Error("cannot write {}: {}", path_.string(), tiff_->take_error());
  }

  std::filesystem::path path_;
  AtomicFile file_;
  std::optional<TiffHandle> tiff_;
  RasterInfo info_;
  int64_t pages_;
  std::string software_;
  std::vector<std::byte> row_;
  int64_t written_ = 0;
};

}  // namespace

std::unique_ptr<RowWriter> geotiff_writer(const std::filesystem::path& path, const RasterInfo& info,
                                          int64_t pages, std::string_view software) {
  return std::make_unique<GeoTiffWriter>(path, info, pages, software);
}

void write_tiff_stack(const std::filesystem::path& path,
                      std::span<const std::filesystem::path> slices) {
  GeoTiffWriter writer(path, open_image(slices[0])->info(), std::ssize(slices));
  for (const std::filesystem::path& slice : slices) {
    const Rows rows = open_image(slice);
    for (int64_t y = 0; y < rows->info().extent.h; ++y) writer.write_row(rows->next_row());
  }
}

}  // namespace unet::data
