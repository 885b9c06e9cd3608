#include <algorithm>

#include "core/random.h"
#include "core/tape.h"
#include "nn/ops/max_pool.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

using kernels::Window;

OpCase pool_case(const std::string& name, Shape shape, Window window) {
  // Each channel's values differ even in bf16, and most are below the zero that padding would hold.
  const Array x = Array::of(shape, [&](int64_t n, int64_t y, int64_t s, int64_t c) {
    const std::vector<int64_t> order = Random(c).permutation(shape.pixels());
    return static_cast<double>(10 - order[(n * shape.h + y) * shape.w + s]) / 64;
  });
  const auto reference = [=](const Arrays& in) {
    return Array::of(
        shape.with_extent(window.output(shape.extent())), [&](auto n, auto y, auto s, auto c) {
          double best = -1e300;
          for (int64_t i = 0; i < window.size * window.size; ++i) {
            const int64_t row = y * window.stride - window.padding.top + i / window.size;
            const int64_t column = s * window.stride - window.padding.left + i % window.size;
            if (row >= 0 && row < shape.h && column >= 0 && column < shape.w) {
              best = std::max(best, in[0].at(n, row, column, c));
            }
          }
          return best;
        });
  };
  return {name,
          {{OpInput::kActivation, x}},
          [=](const Tensors& in) { return max_pool(in[0], window); },
          reference};
}

UNET_TEST_OP(MaxPool, (std::vector{pool_case("even", {2, 8, 6, 16}, Window::same(3, 2)),
                                   pool_case("odd", {2, 9, 7, 11}, Window::same(3, 2)),
                                   pool_case("shard", {1, 8, 7, 3}, {3, 2, {0, 1, 1, 1}}),
                                   pool_case("drops_a_row", {1, 7, 5, 9}, {2, 2, {}}),
                                   pool_case("one_pixel", {2, 1, 1, 5}, Window::same(3, 2))}));

class MaxPoolTie : public OnTarget {};
UNET_TEST_ON(MaxPoolTie, fp32_targets());

TEST_P(MaxPoolTie, GoesToTheFirstPositionAsInPyTorch) {
  Tensor x = upload(context(), {{1, 2, 2, 1}, {0, 3, 3, 3}}, DType::kF32);
  x.set_gradient(std::make_shared<Gradient>(Gradient{x.shape()}));
  Tape tape(context());
  tape.backward(max_pool(x, {2, 2, {}}), upload(context(), {{1, 1, 1, 1}, {5}}, DType::kF32));
  EXPECT_EQ(download(x.gradient()->value).values, (std::vector<double>{0, 5, 0, 0}));
}

}  // namespace

}  // namespace unet::test
