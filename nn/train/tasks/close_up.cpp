#include "nn/train/tasks/close_up.h"

#include <algorithm>
#include <array>

#include "core/image/labels.h"
#include "data/load/loader.h"
#include "nn/infer/output_rows.h"

namespace unet {
namespace {

constexpr int64_t kWindowSide = 96;  // In the network's pixels.
constexpr int64_t kShownSide = 288;
constexpr int64_t kCellSide = 16;

/// This rank's rows of one image. A region is a number for a pixel's classes, 0 for none.
class Regions {
 public:
  Regions(const data::Batch& batch, const Tensor& logits, const ModelInfo& model)
      : model_(model),
        labels_(batch.labels.read<uint8_t>()),
        predicted_(OutputRows{0, logits.extent(), logits, {logits.extent()}}.labels(
            {model.output().is_multilabel() ? Decode::kSigmoid : Decode::kArgmax})),
        bits_(model.output().is_multilabel() ? batch.targets.read<uint8_t>()
                                             : std::vector<uint8_t>()) {}

  /// The true one and the predicted one. Ignored pixels have neither.
  std::array<int, 2> at(int64_t pixel) const {
    if (labels_[pixel] == kIgnoredLabel) return {};
    if (bits_.empty()) return {of_label(labels_[pixel]), of_label(predicted_[pixel])};
    constexpr int kPrime = 65521;
    const int64_t classes = model_.outputs();
    std::array<int, 2> regions{};
    for (int64_t c = 0; c < classes; ++c) {
      if (model_.classes[c].ignored) continue;
      const int truth =
          bits_[pixel * ceil_div(classes, kPackSize) + c / kPackSize] >> c % kPackSize & 1;
      regions = {(2 * regions[0] + truth) % kPrime,
                 (2 * regions[1] + (predicted_[pixel * classes + c] & 1)) % kPrime};
    }
    return regions;
  }

 private:
  /// Without their boundaries, objects that touch show apart.
  int of_label(int label) const {
    const bool is_boundary = model_.output().has_boundary() && label == model_.outputs() - 1;
    return label == background_ || is_boundary ? 0 : label + 1;
  }

  const ModelInfo& model_;
  uint8_t background_ = background_of(model_.classes);
  std::vector<uint8_t> labels_, predicted_, bits_;
};

/// Over the ranks that share the image.
void add_up(std::vector<float>& values, const Tensor& image) {
  if (!image.partition()) return;
  Context& context = image.context();
  values.resize(padded(std::ssize(values)));
  const Tensor sums = Tensor::empty(context, Shape::vector(std::ssize(values)), DType::kF32);
  sums.write(values);
  context.communicator().all_reduce(context.stream(), sums.mutable_view());
  values = sums.read<float>();
}

/// Round the cell with the most errors in and about it; if there are none, with the most objects.
Rect choose_window(const Regions& regions, Interval rows, Extent size, const Tensor& image) {
  constexpr float kObjectWeight = 1.0F / 4096;
  const Extent cells{ceil_div(size.h, kCellSide), ceil_div(size.w, kCellSide)};
  std::vector<float> weights(cells.pixels());
  for (int64_t y = rows.first, pixel = 0; y < rows.end; ++y) {
    for (int64_t x = 0; x < size.w; ++x) {
      const auto [truth, guess] = regions.at(pixel++);
      weights[y / kCellSide * cells.w + x / kCellSide] += truth != guess ? 1
                                                          : truth != 0   ? kObjectWeight
                                                                         : 0;
    }
  }
  add_up(weights, image);

  std::pair<float, int64_t> best{-1, 0};
  for (int64_t cell = 0; cell < cells.pixels(); ++cell) {
    const Rect around = Rect{cell / cells.w - 1, cell % cells.w - 1, 3, 3}.within(cells);
    float sum = weights[cell];
    for (int64_t i = 0; i < around.h * around.w; ++i)
      sum += weights[(around.top + i / around.w) * cells.w + around.left + i % around.w];
    if (sum > best.first) best = {sum, cell};
  }
  const Extent window{std::min(size.h, kWindowSide), std::min(size.w, kWindowSide)};
  const auto start = [](int64_t cell, int64_t length, int64_t whole) {
    return std::clamp<int64_t>(cell * kCellSide + (kCellSide - length) / 2, 0, whole - length);
  };
  return {start(best.second / cells.w, window.h, size.h),
          start(best.second % cells.w, window.w, size.w), window.h, window.w};
}

/// A window's pixel: red, green, blue, and its two regions.
constexpr int64_t kValues = 5;

data::Raster draw(const std::vector<float>& window, Extent size) {
  const int64_t zoom = kShownSide / std::max(size.h, size.w);
  const Extent shown = size * zoom;
  const auto at = [&](int64_t y, int64_t x) {
    return &window[(std::min(y / zoom, size.h - 1) * size.w + std::min(x / zoom, size.w - 1)) *
                   kValues];
  };
  data::Raster picture{{shown, 3}};
  for (int64_t y = 0; y < shown.h; ++y) {
    for (int64_t x = 0; x < shown.w; ++x) {
      const float* own = at(y, x);
      const auto is_edge = [&](int64_t i) {
        return own[i] != at(y + 1, x)[i] || own[i] != at(y, x + 1)[i];
      };
      const data::Colour* outline = is_edge(3)   ? (is_edge(4) ? &kSharedOutline : &kTrueOutline)
                                    : is_edge(4) ? &kPredictedOutline
                                                 : nullptr;
      for (int64_t band = 0; band < 3; ++band)
        picture.row(y)[3 * x + band] = static_cast<std::byte>(
            outline != nullptr ? (*outline)[band] : static_cast<uint8_t>(own[band]));
    }
  }
  return picture;
}

}  // namespace

data::Raster close_up(const data::Batch& batch, const Tensor& logits, const ModelInfo& model) {
  const Tensor& image = batch.images;
  const Extent size = model.framing.size;
  const Interval rows = image.rows();
  const Regions regions(batch, logits, model);
  const Rect window = choose_window(regions, rows, size, image);

  std::vector<float> values(window.extent().pixels() * kValues);
  const Interval own = Interval{window.top, window.top + window.h}.within(rows);
  for (int64_t y = own.first; y < own.end; ++y) {
    const int64_t first = (y - rows.first) * size.w + window.left;
    const data::Raster row = data::picture_of(
        image.slice(first * image.view().pitch, image.shape().with_extent({1, window.w})), 0,
        model.normalization);
    for (int64_t x = 0; x < window.w; ++x) {
      float* const to = &values[((y - window.top) * window.w + x) * kValues];
      std::ranges::copy(row.samples<uint8_t>().subspan(3 * x, 3), to);
      std::ranges::copy(regions.at(first + x), to + 3);
    }
  }
  add_up(values, image);
  return draw(values, window.extent());
}

}  // namespace unet
