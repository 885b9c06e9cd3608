#include <gtest/gtest.h>
#include <cmath>
#include "core/random.h"
#include "kernels/blend.h"
#include "nn/infer/predictor.h"
#include "nn/infer/tiles.h"
#include "nn/models/unet/unet.h"
#include "nn/weights/state.h"
#include "tests/support/array.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

class Infer : public OnTarget {
 protected:
  static constexpr Extent kImage{75, 101};
  static constexpr Shape kShape{1, kImage.h, kImage.w, 3};

  Infer() : levels(kImage.pixels() * 3) {
    for (size_t i = 0; i < levels.size(); ++i)
      levels[i] = static_cast<std::byte>(Random(1).bits(i));
  }

  /// With random weights.
  std::unique_ptr<ModelRunner> runner_of(bool vertical_flips = false, bool flips = false) const {
    const ModelInfo info{.architecture = "tiny",
                         .classes = {{"a"}, {"b"}, {"c"}},
                         .framing = {{32, 32}},
                         .vertical_flips = vertical_flips};
    const UNet network(info.network());
    const ParameterStore store(context(), network, ParameterStore::Use::kInference);
    load_state(store, 3);
    save_model(folder / "model", store, info, 0);
    auto runner = std::make_unique<ModelRunner>(context(), info, ModelRunner::Options{flips});
    runner->load(SafetensorsReader(folder / "model"));
    return runner;
  }
  static Array logits_of(const ModelRunner& runner, const std::vector<std::byte>& image,
                         const Rect& window) {
    const Frame frame{Samples::interleaved(image.data(), Sample::kU8, kShape), window};
    return download(runner.logits({&frame, 1}, window.extent()));
  }
  double tolerance() const { return 1e-5 + 8 * GetParam().rounding(); }

  TempFolder folder;
  std::vector<std::byte> levels;
};
UNET_TEST_ON(Infer, all_targets());

TEST_P(Infer, TilesGiveTheWeightedMeanOfTheirLogits) {
  const auto runner = runner_of();
  constexpr Extent kTile{32, 48};
  Array sums{{1, kImage.h, kImage.w, 3}};
  Array weights = sums;
  for (const int64_t top : {0, 24, 43}) {
    for (const int64_t left : {0, 32, 53}) {
      const Array tile = logits_of(*runner, levels, {top, left, kTile.h, kTile.w});
      for (int64_t i = 0; i < std::ssize(tile.values); ++i) {
        const auto [y, x] = std::pair(i / 3 / kTile.w, i / 3 % kTile.w);
        const double weight = std::pow((16 - std::abs(static_cast<double>(y) - 15.5)) *
                                           (24 - std::abs(static_cast<double>(x) - 23.5)),
                                       2);
        sums.at(0, top + y, left + x, i % 3) += weight * tile.values[i];
        weights.at(0, top + y, left + x, i % 3) += weight;
      }
    }
  }
  for (size_t i = 0; i < sums.values.size(); ++i) sums.values[i] /= weights.values[i];

  Array got{sums.shape, {}};
  int64_t rows = 0;
  predict_in_tiles(
      *runner,
      RowSource::sliding(kShape, Sample::kU8, [&] { return &levels[rows++ * kImage.w * 3]; }),
      kTile, 2, [&](const OutputRows& output) {
        EXPECT_EQ(output.top * kImage.w * 3, std::ssize(got.values));
        EXPECT_LE(rows, output.top + kTile.h);
        std::ranges::copy(download(output.logits).values, std::back_inserter(got.values));
      });
  ASSERT_EQ(got.values.size(), sums.values.size());
  EXPECT_LT(relative_error(got, sums), tolerance());
}

TEST_P(Infer, FlipsAverageTheMirroredPredictions) {
  for (const bool vertical_flips : {false, true}) {
    const auto plain = runner_of(vertical_flips);
    const int views = vertical_flips ? 4 : 2;
    Array want{{1, kImage.h, kImage.w, 3}};
    for (int view = 0; view < views; ++view) {
      const auto mirror = [&](int64_t i) {
        const auto [y, x] = std::pair(i / 3 / kImage.w, i / 3 % kImage.w);
        return 3 * ((view >= 2 ? kImage.h - 1 - y : y) * kImage.w +
                    (view % 2 == 1 ? kImage.w - 1 - x : x)) +
               i % 3;
      };
      std::vector<std::byte> flipped(levels.size());
      for (int64_t i = 0; i < std::ssize(levels); ++i) flipped[i] = levels[mirror(i)];
      const Array one = logits_of(*plain, flipped, Rect::all(kImage));
      for (int64_t i = 0; i < std::ssize(levels); ++i)
        want.values[i] += one.values[mirror(i)] / views;
    }
    const auto flipping = runner_of(vertical_flips, true);
    EXPECT_LT(relative_error(logits_of(*flipping, levels, Rect::all(kImage)), want), tolerance());
  }
}

TEST_P(Infer, RowsShowTheImagesPartOfAPaddedWindow) {
  // Over 8 columns, class 1 leads by 3, 3, 2.5, 1.5, 0.5, −0.5, −1 and −1.
  const Tensor logits =
      upload(context(), {{1, 1, 2, 2}, {0, 3, 1, 0}}, context().activation_dtype());
  int bands = 0;
  stretch_into_rows(logits, {0, -3, 1, 8}, {1, 3}, [&](const OutputRows& output) {
    ++bands;
    EXPECT_THAT(output.labels(), ElementsAre(1, 1, 0));
    EXPECT_THAT(output.probabilities(),
                testing::Pointwise(testing::FloatNear(1e-4),
                                   std::vector{0.1824, 0.3775, 0.6225, 0.8176, 0.6225, 0.3775}));
  });
  EXPECT_EQ(bands, 1);
}

TEST(Framing, ACropModelSeesTheWholeImageAtItsScale) {
  EXPECT_EQ(Predictor::framing_of({.framing = {{100, 200}, ResizeMode::kCrop}}, {1000, 500}).size,
            (Extent{400, 200}));
  EXPECT_EQ(Predictor::framing_of({.framing = {{100, 200}, ResizeMode::kPad}}, {1000, 500}).size,
            (Extent{100, 200}));
}

}  // namespace
}  // namespace unet::test
