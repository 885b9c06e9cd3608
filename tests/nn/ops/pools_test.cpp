#include "nn/ops/pools.h"
#include <gtest/gtest.h>
#include "core/tape.h"
#include "nn/ops/dropout.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

OpCase blur_case(Shape shape) {
  const auto reference = [=](const Arrays& in) {
    return Array::of(shape, [&](int64_t n, int64_t y, int64_t x, int64_t c) {
      const auto [up, left] = std::pair(std::max<int64_t>(y - 1, 0), std::max<int64_t>(x - 1, 0));
      return (in[0].at(n, up, left, c) + in[0].at(n, up, x, c) + in[0].at(n, y, left, c) +
              in[0].at(n, y, x, c)) /
             4;
    });
  };
  return {"blur_" + std::to_string(shape.h),
          {activation(shape, 1)},
          [](const Tensors& in) { return blur(in[0]); },
          reference};
}

OpCase halve_case(Shape shape) {
  const auto reference = [=](const Arrays& in) {
    return Array::of(shape.with_extent({(shape.h + 1) / 2, (shape.w + 1) / 2}),
                     [&](int64_t n, int64_t y, int64_t x, int64_t c) {
                       const auto [down, right] = std::pair(std::min(2 * y + 1, shape.h - 1),
                                                            std::min(2 * x + 1, shape.w - 1));
                       return (in[0].at(n, 2 * y, 2 * x, c) + in[0].at(n, 2 * y, right, c) +
                               in[0].at(n, down, 2 * x, c) + in[0].at(n, down, right, c)) /
                              4;
                     });
  };
  return {"halve_" + std::to_string(shape.h),
          {activation(shape, 1)},
          [](const Tensors& in) { return halve(in[0]); },
          reference};
}

OpCase global_case() {
  const Shape shape{2, 3, 5, 16};
  // Distinct in every precision, so that the maximum has one place.
  const Array x = Array::of(shape, [](int64_t n, int64_t y, int64_t column, int64_t c) {
    return (7 * (5 * y + column) + c + n) % 15 - 20;
  });
  const auto reference = [](const Arrays& in) {
    return Array::of({2, 1, 1, 32}, [&](int64_t n, auto, auto, int64_t c) {
      double max = -1e9;
      double sum = 0;
      for (int64_t i = 0; i < 15; ++i) {
        max = std::max(max, in[0].at(n, i / 5, i % 5, c % 16));
        sum += in[0].at(n, i / 5, i % 5, c % 16);
      }
      return c < 16 ? max : sum / 15;
    });
  };
  return {"global",
          {{OpInput::kActivation, x}},
          [](const Tensors& in) { return global_pool(in[0]); },
          reference};
}

UNET_TEST_OP(Pools,
             (std::vector{blur_case({2, 5, 7, 11}), blur_case({1, 1, 1, 8}),
                          halve_case({2, 5, 8, 11}), halve_case({1, 4, 1, 3}), global_case()}));

class Dropout : public OnTarget {};
UNET_TEST_ON(Dropout, all_targets());

TEST_P(Dropout, GoesByEachImagesSeedAndPassesTheGradientWhereItKeeps) {
  const Array ones = Array::of({3, 1, 1, 2001}, [](auto...) { return 1; });
  Tensor x = upload(context(), ones, context().activation_dtype());
  x.set_gradient(std::make_shared<Gradient>(Gradient{x.shape(), x.dtype()}));
  const Tensor seeds = Tensor::empty(context(), Shape::vector(3), DType::kI64);
  seeds.write(std::vector<int64_t>{5, 6, 5});
  EXPECT_EQ(download(dropout(x, {}, {0.75F})).values, ones.values);

  const ModeScope training(context(), Mode::kTrain);
  const std::vector<double> other_layer = download(dropout(x, seeds, {0.75F, 1})).values;
  Tape tape(context());
  const Tensor y = dropout(x, seeds, {0.75F});
  tape.backward(y, upload(context(), ones, x.dtype()));
  const std::vector<double> all = download(y).values;
  EXPECT_EQ(download(x.gradient()->value).values, all);
  EXPECT_EQ(std::ranges::count(all, 0) + std::ranges::count(all, 4), 3 * 2001);
  EXPECT_NEAR(std::ranges::count(all, 4), 1500, 150);
  EXPECT_EQ(download(y.image(0)).values, download(y.image(2)).values);
  EXPECT_NE(download(y.image(0)).values, download(y.image(1)).values);
  EXPECT_NE(other_layer, all);
}

}  // namespace
}  // namespace unet::test
