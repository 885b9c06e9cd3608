#include "data/scan/sizing.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include "core/error.h"
#include "core/format.h"
#include "data/image/reduce.h"

namespace unet::data {
namespace {

constexpr int64_t kDefaultPixels = int64_t{512} * 512;

class Cropped final : public RowReader {
 public:
  Cropped(Rows source, RasterInfo info) : RowReader(std::move(info)), source_(std::move(source)) {}

 private:
  const std::byte* read_row(int64_t y) override {
    const std::byte* row = source_->next_row();
    if (y + 1 < info().extent.h) return row;
    // The rest is drawn through, to be checked.
    last_.assign(row, row + info().row_bytes());
    while (++y < source_->info().extent.h) source_->next_row();
    return last_.data();
  }

  Rows source_;
  std::vector<std::byte> last_;
};

}  // namespace

Extent typical_extent(std::vector<Extent> extents) {
  if (extents.empty()) return {1, 1};
  std::ranges::stable_sort(extents, {}, &Extent::pixels);
  const Extent median = extents[extents.size() / 2];
  const double factor = std::min(
      std::sqrt(static_cast<double>(kDefaultPixels) / static_cast<double>(median.pixels())), 1.0);
  const auto shrunk = [&](int64_t side) {
    return std::max<int64_t>(std::llround(static_cast<double>(side) * factor), 1);
  };
  return {shrunk(median.h), shrunk(median.w)};
}

int64_t scale_between(Extent input, Extent target) {
  return std::max<int64_t>(std::llround(std::sqrt(static_cast<double>(target.pixels()) /
                                                  static_cast<double>(input.pixels()))),
                           1);
}

Extent input_extent(Extent input, Extent target, int64_t scale) {
  const Extent max = target / scale;
  const bool near =
      std::abs(target.h - input.h * scale) < scale && std::abs(target.w - input.w * scale) < scale;
  return near ? Extent{std::min(input.h, max.h), std::min(input.w, max.w)} : max;
}

Rows fitted(Rows levels, Extent extent, int64_t slack) {
  RasterInfo info = levels->info();
  const Extent stored = std::exchange(info.extent, extent);
  if (stored == extent) return levels;
  const auto [min, max] = std::minmax({stored.h - extent.h, stored.w - extent.w});
  if (min >= 0 && max <= slack) return std::make_unique<Cropped>(std::move(levels), info);
  return rows_of(resample(*levels, Rect::all(stored), extent, Filter::bicubic()));
}

bool has_same_aspect(Extent image, Extent mask) {
  return std::abs(image.h * mask.w - image.w * mask.h) <=
         std::max({image.h, image.w, mask.h, mask.w});
}

void require_same_aspect(Extent image, Extent mask, const std::filesystem::path& path) {
  if (has_same_aspect(image, mask)) return;
  throw InputError("{}: its size, {}, has another aspect ratio than its image's, {}", path.string(),
                   mask, image);
}

}  // namespace unet::data
