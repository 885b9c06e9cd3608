#include "nn/infer/tiles.h"

#include <algorithm>
#include "core/image/framing.h"
#include "kernels/blend.h"

namespace unet {
namespace {

class TiledPrediction {
 public:
  TiledPrediction(const ModelRunner& runner, const RowSource& image, Extent tile)
      : runner_(runner),
        context_(runner.context()),
        image_(image),
        scale_(runner.info().scale),
        tile_{std::min(tile.h, image.extent.h), std::min(tile.w, image.extent.w)},
        ring_(Tensor::zeros(context_,
                            {1, tile_.h * scale_, image.extent.w * scale_, runner.info().outputs()},
                            DType::kF32)) {}

  void run(int64_t batch_size, const RowSink& sink) const {
    const std::vector<int64_t> tops = tile_starts(image_.extent.h, tile_.h);
    const std::vector<int64_t> lefts = tile_starts(image_.extent.w, tile_.w);
    for (size_t row = 0; row < tops.size(); ++row) {
      const Reachable strip(context_, image_.rows({tops[row], tops[row] + tile_.h}));
      for (int64_t first = 0; first < std::ssize(lefts); first += batch_size)
        add_tiles(strip.samples, tops[row],
                  std::span(lefts).subspan(first, std::min(batch_size, std::ssize(lefts) - first)));
      emit(tops[row] * scale_, (row + 1 < tops.size() ? tops[row + 1] : image_.extent.h) * scale_,
           sink);
    }
  }

 private:
  void add_tiles(const Samples& strip, int64_t top, std::span<const int64_t> lefts) const {
    std::vector<Frame> frames;
    for (const int64_t left : lefts) frames.push_back({strip, {0, left, tile_.h, tile_.w}});
    const Tensor logits = runner_.logits(frames, tile_);
    const auto axis = [&](int64_t length, int64_t tile) {
      return kernels::TileAxis{length * scale_, tile * scale_, tile_step(tile) * scale_};
    };
    for (int64_t n = 0; n < std::ssize(lefts); ++n) {
      kernels::blend(context_.stream(), logits.view().image(n), axis(image_.extent.h, tile_.h),
                     axis(image_.extent.w, tile_.w), top * scale_, lefts[n] * scale_,
                     ring_.mutable_view());
    }
  }

  /// Hands over rows that no later tile reaches, and clears their place in the ring.
  void emit(int64_t top, int64_t end, const RowSink& sink) const {
    const auto [height, width] = ring_.extent();
    while (top < end) {
      const int64_t place = top % height;
      const Extent extent{
          std::min({end - top, height - place, rows_at_once(width, ring_.channels())}), width};
      const Tensor rows =
          ring_.slice(place * width * ring_.view().pitch, ring_.shape().with_extent(extent));
      sink({top, extent, rows, {extent}, runner_.normalization()});
      context_.stream().zero(rows.mutable_view());
      top += extent.h;
    }
  }

  const ModelRunner& runner_;
  Context& context_;
  const RowSource& image_;
  int64_t scale_;
  Extent tile_;
  Tensor ring_;
};

}  // namespace

RowSource RowSource::sliding(Shape image, Sample type, std::function<const std::byte*()> next_row) {
  const int64_t row_bytes = image.w * image.c * size_of(type);
  return {image.extent(), [=, next_row = std::move(next_row), held = std::vector<std::byte>(),
                           top = int64_t{0}](Interval rows) mutable {
            held.erase(held.begin(),
                       held.begin() + (rows.first - std::exchange(top, rows.first)) * row_bytes);
            while (std::ssize(held) < rows.size() * row_bytes) {
              const std::byte* row = next_row();
              held.insert(held.end(), row, row + row_bytes);
            }
            return Samples::interleaved(held.data(), type, image.with_height(rows.size()));
          }};
}

void predict_in_tiles(const ModelRunner& runner, const RowSource& image, Extent tile,
                      int64_t batch_size, const RowSink& sink) {
  TiledPrediction(runner, image, tile).run(batch_size, sink);
}

}  // namespace unet
