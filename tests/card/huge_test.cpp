#include <gtest/gtest.h>
#include "kernels/bias.h"
#include "kernels/concat.h"
#include "kernels/max_pool.h"
#include "kernels/pixel_shuffle.h"
#include "tests/card/card.h"
#include "tests/support/array.h"

namespace unet::test {
namespace {

// On the simulator it takes minutes and 9 GiB. All values are small integers, which bf16 holds
// exactly.
TEST_P(Card, OurKernelsReachPastElement2To31) {
  if (!full_size() || GetParam().precision != Precision::kBf16)
    GTEST_SKIP() << "it needs UNET_FULL_SIZE=1, and bf16";
  constexpr Shape kShape{1, 5794, 5794, 64};
  static_assert(kShape.pixels() * kShape.c > int64_t{1} << 31);
  const auto context = open();
  Stream& stream = context->stream();
  const auto last_pixel = [](const Tensor& t) {
    return t.slice((t.shape().pixels() - 1) * t.view().pitch, Shape::vector(t.channels()));
  };
  const auto by_channel = [](int64_t channels, const auto& value) {
    return Array::of(Shape::vector(channels),
                     [&](auto, auto, auto, int64_t c) { return value(c); });
  };
  const auto expect_last = [&](const Tensor& t, const auto& value) {
    EXPECT_EQ(download(last_pixel(t)).values, by_channel(t.channels(), value).values);
  };

  // Zeros but for the last pixel, and then 1 more everywhere.
  const Tensor x = Tensor::zeros(*context, kShape, DType::kBF16);
  stream.copy(upload(*context, by_channel(64, [](int64_t c) { return c; }), DType::kBF16).view(),
              last_pixel(x).mutable_view());
  {
    const Tensor sums = Tensor::empty(*context, Shape::vector(64), DType::kF32);
    kernels::bias_act_backward(stream, {}, x.mutable_view(),
                               {sums.mutable_view(), GradMode::kOverwrite});
    expect_last(sums, [](int64_t c) { return c; });
  }
  const Tensor ones = upload(*context, by_channel(64, [](int64_t) { return 1; }), DType::kF32);
  kernels::bias_act(stream, x.view(), {.bias = ones.view(), .relu = true}, x.mutable_view());
  expect_last(x, [](int64_t c) { return c + 1; });

  const Tensor space = Tensor::empty(*context, kShape, DType::kBF16);
  const Tensor pooled = space.slice(0, kShape.with_extent(kShape.extent() / 2));
  kernels::max_pool(stream, kernels::Window::same(3, 2), x.view(), pooled.mutable_view(), {});
  expect_last(pooled, [](int64_t c) { return c + 1; });

  const Tensor shuffled = space.slice(0, kShape.with_extent(kShape.extent() * 2).with_channels(16));
  kernels::pixel_shuffle(stream, x.view(), shuffled.mutable_view());
  expect_last(shuffled, [](int64_t c) { return 4 * c + 3 + 1; });

  const Tensor upper_half = space.slice(0, kShape.with_channels(32));
  kernels::concat_backward(stream, x.view(), 32, {upper_half.mutable_view(), GradMode::kOverwrite});
  expect_last(upper_half, [](int64_t c) { return 32 + c + 1; });
  kernels::concat(stream, upper_half.view(), upper_half.view(), x.mutable_view());
  expect_last(x, [](int64_t c) { return 32 + c % 32 + 1; });
}

}  // namespace
}  // namespace unet::test
