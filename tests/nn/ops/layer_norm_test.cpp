#include "nn/ops/layer_norm.h"

#include <cmath>

#include "tests/support/op_case.h"

namespace unet::test {
namespace {

OpCase norm_case(const std::string& name, Shape shape, double mean) {
  const auto reference = [=](const Arrays& in) {
    return Array::of(shape, [&](int64_t n, int64_t y, int64_t x, int64_t c) {
      double sum = 0;
      double squares = 0;
      for (int64_t i = 0; i < shape.c; ++i) sum += in[0].at(n, y, x, i) / shape.c;
      for (int64_t i = 0; i < shape.c; ++i)
        squares += std::pow(in[0].at(n, y, x, i) - sum, 2) / shape.c;
      return (in[0].at(n, y, x, c) - sum) / std::sqrt(squares + 1e-6) * in[1].values[c] +
             in[2].values[c];
    });
  };
  // With a deviation of 0.003, the epsilon shows.
  return {.name = name,
          .inputs = {{OpInput::kActivation, Array::normal(shape, 1, mean == 0 ? 0.003 : 1, mean)},
                     vector_of(shape.c, 2),
                     vector_of(shape.c, 3)},
          .run = [](const Tensors& in) { return layer_norm(in[0], in[1], in[2]); },
          .reference = reference,
          .fp32_tolerance = 1e-5};  // The mean is rounded at its own size.
}

UNET_TEST_OP(LayerNorm, (std::vector{norm_case("small_values", {2, 5, 7, 40}, 0),
                                     norm_case("padded_with_a_large_mean", {3, 4, 3, 11}, 20)}));

}  // namespace
}  // namespace unet::test
