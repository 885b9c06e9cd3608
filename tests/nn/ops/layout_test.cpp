#include <algorithm>
#include <cmath>

#include "nn/ops/concat.h"
#include "nn/ops/pixel_shuffle.h"
#include "nn/ops/resize_nearest.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

// The ops that only move values.

OpCase shuffle_case(const std::string& name, Shape x) {
  return {name,
          {activation(x, 1)},
          [](const Tensors& in) { return pixel_shuffle(in[0]); },
          [=](const Arrays& in) {
            return Array::of({x.n, 2 * x.h, 2 * x.w, x.c / 4}, [&](auto n, auto y, auto s, auto c) {
              return in[0].at(n, y / 2, s / 2, 4 * c + 2 * (y % 2) + s % 2);
            });
          }};
}

UNET_TEST_OP(PixelShuffle, (std::vector{shuffle_case("whole_packs", {2, 3, 4, 64}),
                                        shuffle_case("odd", {2, 3, 5, 44}),
                                        shuffle_case("one_channel", {1, 1, 3, 4})}));

int64_t nearest(int64_t d, int64_t in, int64_t out) {
  const float scale = static_cast<float>(in) / static_cast<float>(out);
  return std::min(static_cast<int64_t>(std::floor(static_cast<float>(d) * scale)), in - 1);
}

OpCase resize_case(const std::string& name, Shape x, Extent size) {
  return {name,
          {activation(x, 1)},
          [=](const Tensors& in) { return resize_nearest(in[0], size); },
          [=](const Arrays& in) {
            return Array::of(x.with_extent(size), [&](auto n, auto y, auto s, auto c) {
              return in[0].at(n, nearest(y, x.h, size.h), nearest(s, x.w, size.w), c);
            });
          }};
}

UNET_TEST_OP(ResizeNearest,
             (std::vector{resize_case("crop", {2, 8, 6, 11}, {7, 5}),
                          resize_case("up", {1, 3, 4, 9}, {10, 9}),
                          resize_case("down", {1, 13, 11, 3}, {4, 5}),
                          resize_case("fp32_rounding", {1, 6002, 1, 1}, {6001, 1})}));

TEST(ResizeNearest, ReadsTheLastTwoRowsOneFurtherOnAt6001AsPyTorchDoes) {
  const auto context = Target{}.open();
  const Array rows = Array::of({1, 6002, 1, 1},
                               [](auto, int64_t y, auto, auto) { return static_cast<double>(y); });
  const Array got = download(resize_nearest(upload(*context, rows, DType::kF32), {6001, 1}));
  EXPECT_EQ(std::vector(got.values.end() - 3, got.values.end()),
            (std::vector<double>{5998, 6000, 6001}));
}

OpCase concat_case(const std::string& name, int64_t a, int64_t b) {
  return {name,
          {activation({2, 3, 5, a}, 1), activation({2, 3, 5, b}, 2)},
          [](const Tensors& in) { return concat(in[0], in[1]); },
          [=](const Arrays& in) {
            return Array::of({2, 3, 5, a + b}, [&](auto n, auto y, auto s, auto c) {
              return c < a ? in[0].at(n, y, s, c) : in[1].at(n, y, s, c - a);
            });
          }};
}

UNET_TEST_OP(Concat,
             (std::vector{concat_case("whole_packs", 16, 24), concat_case("image", 96, 3),
                          concat_case("unaligned", 13, 22), concat_case("in_one_pack", 2, 3)}));

}  // namespace

}  // namespace unet::test
