#include "nn/ops/layer_scale.h"

#include "tests/support/op_case.h"

namespace unet::test {
namespace {

OpCase scale_case(Shape shape) {
  return {"plain",
          {activation(shape, 1), vector_of(shape.c, 2), activation(shape, 3)},
          [](const Tensors& in) { return layer_scale(in[0], in[1], in[2]); },
          [=](const Arrays& in) {
            return Array::of(shape, [&](auto n, auto y, auto x, auto c) {
              return in[0].at(n, y, x, c) * in[1].values[c] + in[2].at(n, y, x, c);
            });
          }};
}

UNET_TEST_OP(LayerScale, std::vector{scale_case({2, 5, 7, 11})});

}  // namespace
}  // namespace unet::test
