#include "data/image/raster.h"

#include <utility>

namespace unet::data {
namespace {

class Converted final : public RowReader {
 public:
  Converted(Rows source, RasterInfo info, std::function<void(const std::byte*, std::byte*)> convert)
      : RowReader(std::move(info)), source_(std::move(source)), convert_(std::move(convert)) {}

 private:
  const std::byte* read_row(int64_t /*y*/) override {
    const std::byte* in = source_->next_row();
    row_.resize(info().row_bytes());
    convert_(in, row_.data());
    return row_.data();
  }

  Rows source_;
  std::function<void(const std::byte*, std::byte*)> convert_;
  std::vector<std::byte> row_;
};

class Watched final : public RowReader {
 public:
  Watched(Rows source, std::function<void(const std::byte*)> watch)
      : RowReader(source->info()), source_(std::move(source)), watch_(std::move(watch)) {}

 private:
  const std::byte* read_row(int64_t /*y*/) override {
    const std::byte* row = source_->next_row();
    watch_(row);
    return row;
  }

  Rows source_;
  std::function<void(const std::byte*)> watch_;
};

class InMemory final : public RowReader {
 public:
  explicit InMemory(Raster raster) : RowReader(raster.info), raster_(std::move(raster)) {}

 private:
  const std::byte* read_row(int64_t y) override { return raster_.row(y); }

  Raster raster_;
};

}  // namespace

Rows converted(Rows source, RasterInfo info,
               std::function<void(const std::byte*, std::byte*)> convert) {
  return std::make_unique<Converted>(std::move(source), std::move(info), std::move(convert));
}

Rows watched(Rows source, std::function<void(const std::byte*)> watch) {
  return std::make_unique<Watched>(std::move(source), std::move(watch));
}

Raster Raster::read(RowReader& rows) {
  // It grows as rows arrive, so a header's false claim touches no memory.
  Raster raster{rows.info(), {}};
  raster.pixels.reserve(raster.info.bytes());
  for (int64_t y = 0; y < raster.info.extent.h; ++y) {
    const std::byte* row = rows.next_row();
    raster.pixels.insert(raster.pixels.end(), row, row + raster.info.row_bytes());
  }
  return raster;
}

Raster Raster::of(Extent extent, int64_t bands, std::span<const uint8_t> samples) {
  const auto bytes = std::as_bytes(samples);
  return {{.extent = extent, .bands = bands}, {bytes.begin(), bytes.end()}};
}

Rows rows_of(Raster raster) { return std::make_unique<InMemory>(std::move(raster)); }

}  // namespace unet::data
