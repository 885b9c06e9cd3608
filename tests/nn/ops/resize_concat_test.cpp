#include "nn/ops/resize_concat.h"

#include "tests/support/op_case.h"

namespace unet::test {
namespace {

OpCase join_case(const std::string& name, Shape deep, Shape skip) {
  return {name,
          {activation(deep, 1), activation(skip, 2)},
          [](const Tensors& in) { return resize_concat(in[0], in[1]); },
          [=](const Arrays& in) {
            return Array::of(
                skip.with_channels(deep.c + skip.c), [&](auto n, auto y, auto x, auto c) {
                  return c < deep.c ? in[0].at(n, y * deep.h / skip.h, x * deep.w / skip.w, c)
                                    : in[1].at(n, y, x, c - deep.c);
                });
          }};
}

UNET_TEST_OP(ResizeConcat, (std::vector{join_case("doubled", {2, 3, 4, 16}, {2, 6, 8, 11}),
                                        join_case("odd", {2, 3, 4, 8}, {2, 7, 7, 8}),
                                        join_case("inside_a_pack", {2, 3, 4, 5}, {2, 6, 7, 8})}));

}  // namespace
}  // namespace unet::test
