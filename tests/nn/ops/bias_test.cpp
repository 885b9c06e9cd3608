#include <cmath>
#include <limits>

#include "nn/ops/bias.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

OpCase bias_case(const std::string& name, Shape x) {
  return {name,
          {activation(x, 1), vector_of(x.c, 2)},
          [](const Tensors& in) { return add_bias(in[0], in[1]); },
          [](const Arrays& in) {
            return Array::of(in[0].shape, [&](auto n, auto y, auto s, auto c) {
              return in[0].at(n, y, s, c) + in[1].values[c];
            });
          }};
}

std::vector<OpCase> cases() {
  const Shape odd{2, 5, 3, 11};
  return {bias_case("odd", odd),
          bias_case("wide", {1, 2, 3, 530}),
          bias_case("many_pixels", {1, 90, 101, 3}),
          {"add",
           {activation(odd, 1), activation(odd, 2)},
           [](const Tensors& in) { return unet::add(in[0], in[1]); },
           [](const Arrays& in) { return add(in[0], in[1]); }},
          {"add_to_itself",
           {activation(odd, 1)},
           [](const Tensors& in) { return unet::add(in[0], in[0]); },
           [](const Arrays& in) { return add(in[0], in[0]); }},
          {"relu",
           {activation(odd, 1)},
           [](const Tensors& in) { return relu(in[0]); },
           [](const Arrays& in) { return in[0]; },
           true}};
}

UNET_TEST_OP(Bias, cases());

class Relu : public OnTarget {};
UNET_TEST_ON(Relu, all_targets());

TEST_P(Relu, LetsNanThrough) {
  const Array x{Shape::vector(1), {std::numeric_limits<double>::quiet_NaN()}};
  EXPECT_TRUE(
      std::isnan(download(relu(upload(context(), x, context().activation_dtype()))).values[0]));
}

}  // namespace

}  // namespace unet::test
