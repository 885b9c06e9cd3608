#include <gtest/gtest.h>
#include "data/image/degrade.h"
#include "kernels/image_quality.h"
#include "kernels/upscale.h"
#include "nn/metrics/image_quality.h"
#include "tests/support/array.h"
#include "tests/support/files.h"
#include "tests/support/target.h"
#include "tools/eval/scorers.h"

namespace unet::test {
namespace {

// The expected values are scikit-image's and Pillow's for the same pixels.

constexpr Shape kShape{1, 19, 23, 3};
constexpr double kPsnr = 20.912672312821666;
constexpr double kSsim = 0.9635562305473832;

int64_t first(int64_t y, int64_t x, int64_t c) {
  return (7 * y * y + 13 * x + 50 * c + x * y) % 200;
}
int64_t second(int64_t y, int64_t x, int64_t c) {
  return first(y, x, c) + (x * x + 3 * y + c) % 41;
}

data::Raster raster(Extent size, int64_t bands, int64_t (*level)(int64_t, int64_t, int64_t)) {
  const Array values =
      Array::of({1, size.h, size.w, bands}, [&](auto, auto... place) { return level(place...); });
  return data::Raster::of(size, bands,
                          std::vector<uint8_t>(values.values.begin(), values.values.end()));
}

class Restoring : public OnTarget {};
UNET_TEST_ON(Restoring, all_targets());

TEST_P(Restoring, PsnrAndSsimAddUpOverParts) {
  const Normalization normalization = Normalization::imagenet();
  const auto levels = [&](auto level) {
    const Array normalised = Array::of(kShape, [&](auto, int64_t y, int64_t x, int64_t c) {
      return (static_cast<double>(level(y, x, c)) / 255 - normalization.mean[c]) /
             normalization.deviation[c];
    });
    Tensor result = Tensor::empty(context(), kShape, DType::kF32);
    kernels::to_levels(stream(), upload(context(), normalised, context().activation_dtype()).view(),
                       normalization.on(context()).view(), 255, result.mutable_view());
    return result;
  };
  const std::array images{levels(first), levels(second)};
  const Tensor sums = Tensor::empty(context(), kernels::image_quality_shape(3), DType::kF64);
  ImageQuality total;
  for (const Rect part : {Rect{0, 0, 19, 5}, Rect{0, 5, 19, 18}}) {
    kernels::image_quality(stream(), images[0].view(), images[1].view(), part, sums.mutable_view());
    total += ImageQuality::of(sums.read<double>());
  }
  EXPECT_NEAR(total.psnr(), kPsnr, 1e-4);
  EXPECT_NEAR(total.ssim(), kSsim, 1e-5);
}

TEST_P(Restoring, UpscalingIsPillowsBicubic) {
  const Array bytes{{1, 3, 4, 1}, {0, 255, 40, 90, 10, 20, 200, 255, 70, 0, 0, 130}};
  const Tensor y = Tensor::empty(context(), {1, 9, 12, 1}, context().activation_dtype());
  kernels::upscale(stream(),
                   upload(context(), add(Array{bytes.shape}, bytes, 1.0 / 255), DType::kF32).view(),
                   {}, y.mutable_view());
  const Array got = download(y);
  const std::vector<double> rows_0_and_4{0, 0,  85, 207, 255, 222, 105, 23,  21,  50,  73,  78,
                                         9, 10, 7,  4,   20,  72,  143, 200, 231, 246, 255, 255};
  for (int64_t i = 0; i < 24; ++i)
    EXPECT_NEAR(255 * got.at(0, i / 12 * 4, i % 12, 0), rows_0_and_4[i],
                1 + 255 * GetParam().rounding())
        << i;
}

TEST(ImageScorer, AnImageScoresTheSameInStripsOfAnyHeight) {
  const data::Raster restored = raster(kShape.extent(), 3, second);
  for (const int64_t rows : {1, 4, 19}) {
    ImageQuality got;
    const auto scorer = tools::image_scorer(data::rows_of(raster(kShape.extent(), 3, first)),
                                            [&](const ImageQuality& quality) { got = quality; });
    for (int64_t top = 0; top < kShape.h; top += rows) {
      tools::Piece piece{{std::min(rows, kShape.h - top), kShape.w}};
      piece.levels = {{piece.extent, 3}};
      std::copy_n(restored.row(top), piece.levels.pixels.size(), piece.levels.pixels.begin());
      scorer->take(piece);
    }
    EXPECT_NEAR(got.psnr(), kPsnr, 1e-4);
    EXPECT_NEAR(got.ssim(), kSsim, 1e-5);
  }
}

TEST(Degrade, ReducesAsPillowDoesAndEachStepFollowsTheSeed) {
  const auto made = [](unsigned steps, uint64_t item_seed, Extent size = {48, 48}) {
    const data::Raster input =
        data::degrade(data::rows_of(raster(size, 1, first)), 3, {steps}, Random(item_seed));
    return std::vector<float>(input.samples<uint8_t>().begin(), input.samples<uint8_t>().end());
  };
  EXPECT_THAT(made(0, 1, {6, 15}), testing::Pointwise(testing::FloatNear(1),
                                                      std::vector<float>{30, 74, 116, 136, 110, 108,
                                                                         114, 102, 100, 88}));
  EXPECT_EQ(made(0, 1), made(0, 2));
  for (const unsigned step : {1, 2, 4}) {
    EXPECT_EQ(made(step, 1), made(step, 1));
    EXPECT_NE(made(step, 1), made(step, 2));
    EXPECT_THAT(made(step, 1), testing::Pointwise(testing::FloatNear(90), made(0, 1)));
  }
}

}  // namespace
}  // namespace unet::test
