#include "nn/ops/linear.h"

#include "nn/losses/distance.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

OpCase linear_case(const std::string& name, Shape x, int64_t outputs, bool bias = true) {
  std::vector<OpInput> inputs{activation(x, 1),
                              {OpInput::kFilter, Array::normal({outputs, 1, 1, x.c}, 2)}};
  if (bias) inputs.push_back(vector_of(outputs, 3));
  return {name, inputs,
          [=](const Tensors& in) { return linear(in[0], in[1], bias ? in[2] : Tensor(), outputs); },
          [=](const Arrays& in) {
            return Array::of(x.with_channels(outputs), [&](auto n, auto y, auto s, auto k) {
              double sum = bias ? in[2].values[k] : 0;
              for (int64_t c = 0; c < x.c; ++c) sum += in[0].at(n, y, s, c) * in[1].at(k, 0, 0, c);
              return sum;
            });
          }};
}

// The last two have several of the CPU's tiles, or blocks of depth, in each of the three products.
UNET_TEST_OP(Linear, (std::vector{linear_case("odd", {2, 3, 5, 11}, 7),
                                  linear_case("one_row", {1, 1, 1, 8}, 16, false),
                                  linear_case("wide", {2, 1, 7, 131}, 530),
                                  linear_case("many_rows", {3, 1, 45, 9}, 20)}));

OpCase error_case(const std::string& name, size_t inputs) {
  std::vector<OpInput> both{activation({2, 1, 5, 11}, 1), activation({2, 1, 5, 11}, 2)};
  both.resize(inputs);
  return {
      name, both,
      [=](const Tensors& in) { return squared_error(in[0], inputs > 1 ? in[1] : Tensor(), 0.25F); },
      [=](const Arrays& in) {
        const Array difference = inputs > 1 ? add(in[0], in[1], -1) : in[0];
        return Array{Shape::vector(1), {0.25 * dot(difference, difference)}};
      }};
}

UNET_TEST_OP(SquaredError, (std::vector{error_case("from_zero", 1), error_case("between", 2)}));

}  // namespace
}  // namespace unet::test
