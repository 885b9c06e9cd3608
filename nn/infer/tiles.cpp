#include "nn/infer/tiles.h"

#include <algorithm>
#include "core/framing.h"
#include "kernels/blend.h"
#include "kernels/cast.h"

namespace unet {
namespace {

class TiledPrediction {
 public:
  TiledPrediction(const Predictor& predictor, const RowSource& image, Extent tile)
      : predictor_(predictor),
        context_(predictor.context()),
        image_(image),
        scale_(predictor.info().scale),
        tile_{std::min(tile.h, image.extent.h), std::min(tile.w, image.extent.w)},
        row_bytes_(image.extent.w * predictor.info().normalization.bands() * (image.wide ? 2 : 1)),
        tops_(tile_starts(image.extent.h, tile_.h)),
        lefts_(tile_starts(image.extent.w, tile_.w)),
        down_(blend_weights(scaled(tops_), tile_.h * scale_)),
        across_(blend_weights(scaled(lefts_), tile_.w * scale_)),
        ring_(Tensor::zeros(
            context_,
            {1, tile_.h * scale_, image.extent.w * scale_, predictor.info().network().outputs},
            DType::kF32)) {}

  void run(int64_t batch_size, const BandSink& sink) {
    for (size_t row = 0; row < tops_.size(); ++row) {
      slide_strip(row == 0 ? 0 : tops_[row] - tops_[row - 1]);
      for (int64_t first = 0; first < std::ssize(lefts_); first += batch_size)
        add_tiles(row, first, std::min(batch_size, std::ssize(lefts_) - first));
      emit(tops_[row] * scale_,
           (row + 1 < tops_.size() ? tops_[row + 1] : image_.extent.h) * scale_, sink);
    }
  }

 private:
  std::vector<int64_t> scaled(std::vector<int64_t> starts) const {
    for (int64_t& start : starts) start *= scale_;
    return starts;
  }

  void slide_strip(int64_t rows) {
    strip_.erase(strip_.begin(), strip_.begin() + rows * row_bytes_);
    while (std::ssize(strip_) < tile_.h * row_bytes_) {
      const std::byte* row = image_.next_row();
      strip_.insert(strip_.end(), row, row + row_bytes_);
    }
  }

  void add_tiles(size_t row, int64_t first, int64_t count) const {
    // Each tile's weights are those down it, and then those across.
    const Shape weights_shape = Shape::vector((tile_.h + tile_.w) * scale_);
    const int64_t pitch = padded(weights_shape.c);
    std::vector<float> all_weights(count * pitch);
    std::vector<Frame> frames;
    for (int64_t n = 0; n < count; ++n) {
      std::ranges::copy(across_[first + n],
                        std::ranges::copy(down_[row], all_weights.begin() + n * pitch).out);
      frames.push_back({strip_.data(),
                        {tile_.h, image_.extent.w},
                        row_bytes_,
                        image_.wide,
                        {0, lefts_[first + n], tile_.h, tile_.w}});
    }
    const Tensor weights =
        Tensor::empty(context_, Shape::matrix(count, weights_shape.c), DType::kF32);
    weights.write(all_weights);

    const Tensor logits = predictor_.logits(frames, tile_);
    const Tensor wide = Tensor::empty(context_, logits.shape().with_batch(1), DType::kF32);
    for (int64_t n = 0; n < count; ++n) {
      kernels::cast(context_.stream(), logits.view().image(n), wide.mutable_view());
      kernels::blend(context_.stream(), wide.view(), weights.view().part(n, weights_shape),
                     tops_[row] * scale_, lefts_[first + n] * scale_, ring_.mutable_view());
    }
  }

  /// Hands over rows that no later tile reaches, and clears their place in the ring.
  void emit(int64_t top, int64_t end, const BandSink& sink) const {
    const auto [height, width] = ring_.extent();
    while (top < end) {
      const int64_t place = top % height;
      const Extent extent{std::min({end - top, height - place, band_rows(width, ring_.channels())}),
                          width};
      const Tensor rows =
          ring_.slice(place * width * ring_.view().pitch, ring_.shape().with_extent(extent));
      sink({top, extent, rows, {extent}});
      context_.stream().zero(rows.mutable_view());
      top += extent.h;
    }
  }

  const Predictor& predictor_;
  Context& context_;
  const RowSource& image_;
  int64_t scale_;
  Extent tile_;
  int64_t row_bytes_;
  std::vector<int64_t> tops_, lefts_;
  std::vector<std::vector<float>> down_, across_;
  std::vector<std::byte> strip_;  // The levels under one row of tiles.
  Tensor ring_;
};

}  // namespace

std::vector<std::vector<float>> blend_weights(const std::vector<int64_t>& starts, int64_t tile) {
  // Squared, since a network's errors crowd into the last few pixels.
  const auto raw = [tile](int64_t i) {
    const double depth = static_cast<double>(std::min(i, tile - 1 - i)) + 0.5;
    return depth * depth;
  };
  std::vector<double> totals(starts.back() + tile);
  for (const int64_t start : starts) {
    for (int64_t i = 0; i < tile; ++i) totals[start + i] += raw(i);
  }
  std::vector<std::vector<float>> weights(starts.size(), std::vector<float>(tile));
  for (size_t t = 0; t < starts.size(); ++t) {
    for (int64_t i = 0; i < tile; ++i)
      weights[t][i] = static_cast<float>(raw(i) / totals[starts[t] + i]);
  }
  return weights;
}

void predict_in_tiles(const Predictor& predictor, const RowSource& image, Extent tile,
                      int64_t batch_size, const BandSink& sink) {
  TiledPrediction(predictor, image, tile).run(batch_size, sink);
}

}  // namespace unet
