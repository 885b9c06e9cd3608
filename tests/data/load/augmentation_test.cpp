#include "data/load/augmentation.h"
#include <gtest/gtest.h>
#include <cmath>
#include <cstring>
#include <numbers>
#include <set>
#include "core/image/normalization.h"
#include "data/targets/targets.h"
#include "kernels/augment.h"
#include "tests/support/array.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

using data::AugmentationDraw;

std::array<double, 2> source_of(const kernels::Augmentation& change, double x, double y) {
  const auto row = [&](size_t i) {
    return change.map[3 * i] * x + change.map[3 * i + 1] * y + change.map[3 * i + 2];
  };
  return {row(0) / row(2), row(1) / row(2)};
}

auto near(double x, double y) {
  return ElementsAre(testing::DoubleNear(x, 1e-3), testing::DoubleNear(y, 1e-3));
}

TEST(Augmentation, EachChangeMovesPixelsAsFastaiDoes) {
  const auto source = [](const AugmentationDraw& draw, double x, double y) {
    return source_of(draw.compose({101, 201}), x, y);
  };
  EXPECT_THAT(source({}, 7, 9), near(7, 9));
  EXPECT_THAT(source({.flip_x = true}, 7, 9), near(193, 9));
  EXPECT_THAT(source({.flip_y = true}, 7, 9), near(7, 91));
  // fastai corrects a turn by the ratio of the sides, not of the spans between the corners'
  // centres.
  EXPECT_THAT(source({.degrees = 30}, 140, 50),
              near(100 + 20 * std::numbers::sqrt3, 50 - 10 * 201.0 / 101));
  EXPECT_THAT(source({.zoom = 1.25, .zoom_x = 1, .zoom_y = -1}, 0, 100), near(40, 80));
  // The corner (1, −1) samples from (1 · (1 + b), −1 · (1 − a)).
  EXPECT_THAT(source({.warp_a = 0.2, .warp_b = 0.1}, 200, 0), near(210, 10));
}

TEST(Augmentation, DrawsHaveFastaisChancesAndRanges) {
  constexpr int kDraws = 2000;
  double flips = 0;
  double turns = 0;
  double widest = 0;
  std::set<std::array<bool, 3>> symmetries;
  for (int i = 0; i < kDraws; ++i) {
    const AugmentationDraw draw =
        AugmentationDraw::of(data::mask_targets().default_augmentations(), Random(i));
    flips += draw.flip_x ? 1 : 0;
    turns += draw.degrees != 0 ? 1 : 0;
    widest = std::max(widest, std::abs(draw.degrees));
    ASSERT_FALSE(draw.flip_y || draw.transpose);
    ASSERT_NEAR(draw.zoom, 1.05, 0.0501);
    ASSERT_NEAR(draw.warp_a, 0, 0.2);
    ASSERT_NEAR(draw.brightness, 0.5, 0.1);
    ASSERT_NEAR(draw.contrast, 1.025, 0.225);
    const AugmentationDraw turned = AugmentationDraw::of({0b10}, Random(i));
    symmetries.insert({turned.flip_x, turned.flip_y, turned.transpose});
    ASSERT_EQ(turned.degrees, 0);
  }
  EXPECT_NEAR(flips / kDraws, 0.5, 0.04);
  EXPECT_NEAR(turns / kDraws, 0.75, 0.04);
  EXPECT_NEAR(widest, 9.95, 0.05);
  EXPECT_EQ(symmetries.size(), 8U);
}

class Augment : public OnTarget {};
UNET_TEST_ON(Augment, all_targets());

TEST_P(Augment, ResamplesImageAndLabelsAlikeWithMirroredBorders) {
  const Shape shape{3, 13, 19, 3};
  // Bilinear sampling is exact on a plane.
  const auto plane = [](double y, double x, int64_t c) {
    return 0.1 + 0.02 * y + 0.01 * x + 0.1 * static_cast<double>(c);
  };
  const Array levels =
      Array::of(shape, [&](auto, double y, double x, int64_t c) { return plane(y, x, c); });
  const Array labels = Array::of(shape.with_channels(1),
                                 [](auto, int64_t y, int64_t x, auto) { return 19 * y + x; });
  const std::vector<AugmentationDraw> draws{
      {},
      {.flip_x = true, .degrees = 9, .zoom = 1.03, .warp_a = 0.17, .warp_b = -0.11},
      {.flip_y = true, .degrees = -7, .brightness = 0.58, .contrast = 0.85}};
  std::vector<kernels::PackedItem> table(3);
  for (size_t n = 0; n < 3; ++n) table[n].augmentation = draws[n].compose(shape.extent());
  // The three share one mask, which follows the table.
  std::vector<uint8_t> bytes(3 * sizeof table[0]);
  for (kernels::PackedItem& item : table) {
    item.mask = std::ssize(bytes);
    item.extent = shape.extent();
    item.window = item.scored = Rect::all(item.extent);
  }
  std::memcpy(bytes.data(), table.data(), bytes.size());
  bytes.insert(bytes.end(), labels.values.begin(), labels.values.begin() + shape.extent().pixels());
  const Tensor packed = Tensor::empty(context(), Shape::vector(std::ssize(bytes)), DType::kU8);
  packed.write(bytes);

  const Normalization normalization = Normalization::imagenet();
  const Tensor y = Tensor::empty(context(), shape, context().activation_dtype());
  const Tensor y_labels = Tensor::empty(context(), labels.shape, DType::kU8);
  kernels::augment(stream(), packed.view(), upload(context(), levels, DType::kF32).view(),
                   normalization.on(context()).view(), y.mutable_view());
  kernels::augment_masks(stream(), packed.view(), y_labels.mutable_view());

  const auto from = [&](int64_t n, double row, double column) {
    const auto [x, down] = source_of(table[n].augmentation, column, row);
    return std::pair(12 - std::abs(12 - std::abs(down)), 18 - std::abs(18 - std::abs(x)));
  };
  const Array want = Array::of(shape, [&](int64_t n, double row, double column, int64_t c) {
    const auto [down, x] = from(n, row, column);
    const auto odds = [](double p) { return p / (1 - p); };
    const double lit =
        std::pow(odds(plane(down, x, c)) * odds(draws[n].brightness), draws[n].contrast);
    return (lit / (1 + lit) - normalization.mean[c]) / normalization.deviation[c];
  });
  const Array want_labels = Array::of(labels.shape, [&](int64_t n, double row, double column,
                                                        auto) {
    return 19 * std::round(from(n, row, column).first) + std::round(from(n, row, column).second);
  });
  EXPECT_LT(relative_error(download(y), want), 1e-5 + GetParam().rounding());
  EXPECT_EQ(download(y_labels).values, want_labels.values);
}

}  // namespace
}  // namespace unet::test
