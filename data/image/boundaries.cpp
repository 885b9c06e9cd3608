#include "data/image/boundaries.h"

#include <algorithm>
#include <cmath>

#include <deque>
#include <utility>

#include "core/image/labels.h"

namespace unet::data {
namespace {

constexpr double kRimWidth = 2;  // In the network's pixels.

class BoundaryRows final : public RowReader {
 public:
  BoundaryRows(Rows objects, const Framing& framing, uint8_t background, uint8_t boundary)
      : RowReader({objects->info().extent}),
        objects_(std::move(objects)),
        background_(background),
        boundary_(boundary),
        labels_(info().extent.w) {
    const Extent seen =
        framing.mode == ResizeMode::kTile ? framing.size : framing.window(info().extent).extent();
    const auto radius = [](int64_t pixels, int64_t size) {
      return std::max(kRimWidth * static_cast<double>(pixels) / static_cast<double>(size), 1.0);
    };
    const double down = radius(seen.h, framing.size.h);
    const double across = radius(seen.w, framing.size.w);
    for (int64_t dy = 0; static_cast<double>(dy) <= down; ++dy) {
      const double share = static_cast<double>(dy) / down;
      half_widths_.push_back(static_cast<int32_t>(across * std::sqrt(1 - share * share)));
    }
  }

 private:
  struct Row {
    std::vector<uint32_t> pixels;
    std::vector<int32_t> room;  ///< How far each pixel's run goes on to both sides.
  };

  Row next_source_row() {
    const int64_t width = info().extent.w;
    const auto* pixels = reinterpret_cast<const uint32_t*>(objects_->next_row());
    Row row{{pixels, pixels + width}, std::vector<int32_t>(width)};
    for (int64_t first = 0, end = 1; first < width; first = end++) {
      while (end < width && pixels[end] == pixels[first]) ++end;
      for (int64_t x = first; x < end; ++x)
        row.room[x] = static_cast<int32_t>(
            std::min(first == 0 ? INT32_MAX : x - first, end == width ? INT32_MAX : end - 1 - x));
    }
    return row;
  }

  const std::byte* read_row(int64_t y) override {
    const int64_t reach = std::ssize(half_widths_) - 1;
    for (; top_ < y - reach; ++top_) held_.pop_front();
    while (top_ + std::ssize(held_) < std::min(y + reach + 1, info().extent.h))
      held_.push_back(next_source_row());

    const std::vector<uint32_t>& own = held_[y - top_].pixels;
    std::ranges::transform(own, labels_.begin(),
                           [](uint32_t pixel) { return static_cast<uint8_t>(pixel); });
    for (int64_t other = top_; const Row& row : held_) {
      const int32_t half_width = half_widths_[std::abs(other++ - y)];
      for (size_t x = 0; x < own.size(); ++x) {
        const bool is_object = own[x] != background_ && own[x] != kIgnoredLabel;
        if (is_object && (row.pixels[x] != own[x] || row.room[x] < half_width))
          labels_[x] = boundary_;
      }
    }
    return reinterpret_cast<const std::byte*>(labels_.data());
  }

  Rows objects_;
  uint8_t background_;
  uint8_t boundary_;
  std::vector<int32_t> half_widths_;  // Of an ellipse, by the distance from its middle row.
  std::deque<Row> held_;              // The rows from top_ on.
  int64_t top_ = 0;
  std::vector<uint8_t> labels_;
};

}  // namespace

Rows with_boundaries(Rows objects, const Framing& framing, uint8_t background, uint8_t boundary) {
  return std::make_unique<BoundaryRows>(std::move(objects), framing, background, boundary);
}

}  // namespace unet::data
