#include "data/image/canvas.h"

#include <algorithm>
#include <utility>

#include "data/image/reduce.h"

namespace unet::data {
namespace {

void pick(const std::byte* row, const std::vector<int64_t>& columns, int64_t pixel_bytes,
          std::byte* to) {
  if (pixel_bytes == 1) {
    for (const int64_t x : columns) *to++ = row[x];
  } else {
    for (const int64_t x : columns) to = std::copy_n(row + x * pixel_bytes, pixel_bytes, to);
  }
}

RasterInfo with_extent(RasterInfo info, Extent extent) {
  info.extent = extent;
  return info;
}

class Scaled final : public RowReader {
 public:
  Scaled(Rows source, Extent extent)
      : RowReader(with_extent(source->info(), extent)),
        source_(std::move(source)),
        row_(info().row_bytes()) {
    for (int64_t x = 0; x < extent.w; ++x)
      columns_.push_back(nearest(x, source_->info().extent.w, extent.w));
  }

 private:
  const std::byte* read_row(int64_t y) override {
    const int64_t height = source_->info().extent.h;
    const int64_t wanted = nearest(y, height, info().extent.h);
    // The last row draws the rest through, to be checked.
    for (const int64_t end = y + 1 == info().extent.h ? height : wanted + 1; taken_ < end;
         ++taken_) {
      const std::byte* row = source_->next_row();
      if (taken_ == wanted) pick(row, columns_, info().pixel_bytes(), row_.data());
    }
    return row_.data();
  }

  Rows source_;
  std::vector<int64_t> columns_;
  std::vector<std::byte> row_;
  int64_t taken_ = 0;
};

}  // namespace

Canvas::Axis Canvas::Axis::of(int64_t image, int64_t start, int64_t length, int64_t size) {
  const int64_t room_before = start - std::min<int64_t>(image - length, 0);
  const int64_t room_after = std::max(image, length) - start - length;
  return {image, start, length, size, room_before * size / length, room_after * size / length};
}

std::vector<int64_t> Canvas::Axis::centres() const {
  std::vector<int64_t> positions;
  positions.reserve(reduced_length());
  // Counted from whole windows further back, since division rounds towards zero.
  const int64_t back = ceil_div(before, size);
  for (int64_t d = -before; d < size + after; ++d) {
    positions.push_back(
        mirrored(start - back * length + nearest(d + back * size, length, size), image));
  }
  return positions;
}

Canvas::Canvas(Extent image, const Framing& framing) : image_(image), framing_(framing) {
  const Rect window = framing.window(image);
  reduced_ = is_far_larger(window, framing.size);
  rows_ = Axis::of(image.h, window.top, window.h, framing.size.h);
  columns_ = Axis::of(image.w, window.left, window.w, framing.size.w);
}

Canvas Canvas::enlarged(int64_t scale) const {
  Canvas large = *this;
  large.image_ = image_ * scale;
  for (Axis* axis : {&large.rows_, &large.columns_}) {
    for (int64_t* length :
         {&axis->image, &axis->start, &axis->length, &axis->size, &axis->before, &axis->after})
      *length *= scale;
  }
  return large;
}

Extent Canvas::extent() const {
  return reduced_ ? Extent{rows_.reduced_length(), columns_.reduced_length()} : image_;
}

Rect Canvas::centre() const {
  return reduced_ ? Rect{rows_.before, columns_.before, rows_.size, columns_.size}
                  : framing_.window(image_);
}

Rect Canvas::window(double down, double across) const {
  if (!reduced_) return framing_.window(image_, down, across);
  const auto offset = [](double share, const Axis& axis) {
    return static_cast<int64_t>(share * static_cast<double>(axis.before + axis.after));
  };
  return {offset(down, rows_), offset(across, columns_), rows_.size, columns_.size};
}

Rows Canvas::fit_levels(Rows levels) const {
  return reduced_ ? rows_of(reduce(*levels, rows_, columns_)) : std::move(levels);
}

Rows Canvas::fit_mask(Rows mask) const {
  mask = scaled(std::move(mask), image_);
  if (!reduced_) return mask;

  std::vector<std::vector<int64_t>> feeds(image_.h);
  int64_t y = 0;
  for (const int64_t source : rows_.centres()) feeds[source].push_back(y++);
  const std::vector<int64_t> columns = columns_.centres();
  Raster result{with_extent(mask->info(), extent())};
  for (const std::vector<int64_t>& fed : feeds) {
    const std::byte* row = mask->next_row();
    for (const int64_t to : fed) pick(row, columns, result.info.pixel_bytes(), result.row(to));
  }
  return rows_of(std::move(result));
}

Rows scaled(Rows source, Extent extent) {
  if (source->info().extent == extent) return source;
  return std::make_unique<Scaled>(std::move(source), extent);
}

}  // namespace unet::data
