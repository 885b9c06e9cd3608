#include "nn/ops/depthwise.h"

#include "kernels/depthwise.h"
#include "tests/support/norm.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

using kernels::Window;

OpCase depthwise_case(const std::string& name, Shape x, Window window) {
  const auto reference = [=](const Arrays& in) {
    const auto [top, bottom, left, right] = window.padding;
    const Extent out{(x.h + top + bottom - window.size) / window.stride + 1,
                     (x.w + left + right - window.size) / window.stride + 1};
    Array y{x.with_extent(out)};
    for (int64_t tap = 0; tap < window.size * window.size; ++tap) {
      const Extent offset{tap / window.size - top, tap % window.size - left};
      y = Array::of(y.shape, [&](int64_t n, int64_t row, int64_t column, int64_t c) {
        const int64_t in_y = row * window.stride + offset.h;
        const int64_t in_x = column * window.stride + offset.w;
        const double input =
            Rect::all(x.extent()).contains(in_y, in_x) ? in[0].at(n, in_y, in_x, c) : 0;
        return (tap == 0 ? in[2].values[c] : y.at(n, row, column, c)) +
               input * in[1].values[tap * padded(x.c) + c];
      });
    }
    return y;
  };
  return {name,
          {activation(x, 1), vector_of(kernels::depthwise_filter_shape(window.size, x.c).c, 2),
           vector_of(x.c, 3)},
          [=](const Tensors& in) { return depthwise_conv2d(in[0], window, in[1], in[2]); },
          reference};
}

OpCase with_silu(const std::string& name, Shape x, Window window) {
  OpCase op = depthwise_case(name, x, window);
  op.run = [=](const Tensors& in) { return depthwise_conv2d(in[0], window, in[1], in[2], true); };
  op.reference = [plain = op.reference](const Arrays& in) { return naive_silu(plain(in)); };
  return op;
}

UNET_TEST_OP(Depthwise,
             (std::vector{depthwise_case("three", {2, 19, 17, 11}, Window::same(3)),
                          depthwise_case("five", {2, 6, 16, 8}, Window::same(5)),
                          depthwise_case("seven", {2, 9, 21, 19}, Window::same(7)),
                          depthwise_case("seven_on_a_smaller_map", {3, 2, 1, 8}, Window::same(7)),
                          depthwise_case("three_strided", {2, 8, 35, 11}, Window::same(3, 2)),
                          depthwise_case("five_strided", {2, 9, 18, 11}, Window::same(5, 2)),
                          with_silu("silu", {2, 5, 29, 11}, Window::same(5)),
                          depthwise_case("five_strided_wide", {1, 5, 52, 8}, Window::same(5, 2)),
                          depthwise_case("seam", {2, 8, 9, 8}, {7, 1, {0, 1, 3, 3}}),
                          depthwise_case("strided_seam", {1, 7, 9, 8}, {5, 2, {0, 2, 2, 2}})}));

}  // namespace
}  // namespace unet::test
