#include "nn/ops/volume/instance_norm.h"

#include "tests/support/op_case.h"
#include "tests/support/volume_ops.h"

namespace unet::test {
namespace {

/// Each item has a mean and a deviation of its own.
OpInput unlike_items(Shape shape, double mean) {
  const Array noise = Array::normal(shape, 1);
  return {OpInput::kActivation, Array::of(shape, [&](auto n, auto z, auto yx, auto c) {
            return (noise.at(n, z, yx, c) + mean) * static_cast<double>(n + 1);
          })};
}

OpCase normed(const std::string& name, Shape x, bool leaky_relu, bool residual, double mean = 1) {
  OpCase op{
      .name = name,
      .inputs = {unlike_items(x, mean), vector_of(x.c, 2), vector_of(x.c, 3)},
      .run =
          [=](const Tensors& in) {
            return instance_norm(in[0], in[1], in[2], {residual ? in[3] : Tensor(), leaky_relu});
          },
      .reference =
          [=](const Arrays& in) {
            Array y = naive_instance_norm(in[0], in[1], in[2]);
            if (residual) y = add(y, in[3]);
            return leaky_relu ? naive_leaky_relu(y) : y;
          }};
  if (residual) op.inputs.push_back(activation(x, 4));
  return op;
}

std::vector<OpCase> cases() {
  OpCase offset = normed("far_from_zero", {2, 5, 30, 8}, false, false, 100);
  offset.fp32_tolerance = 2e-5;  // The mean itself is rounded, by 1e-5 of a deviation.
  return {normed("plain", {3, 4, 15, 11}, false, false),
          normed("leaky_relu", {3, 4, 15, 11}, true, false),
          normed("residual", {2, 3, 20, 16}, true, true),
          normed("several_parts", {2, 9, 300, 9}, true, false),
          normed("more_channels_than_a_block", {5, 2, 4, 70}, true, false),
          offset};
}

UNET_TEST_OP(InstanceNorm, cases());

class InstanceNormOn : public OnTarget {};
UNET_TEST_ON(InstanceNormOn, dtype_targets());

TEST_P(InstanceNormOn, InferenceInPlaceGivesTheSameBits) {
  const Tensor x =
      upload(context(), unlike_items({2, 3, 7, 12}, 1).values, context().activation_dtype());
  const Tensor weight = upload(context(), vector_of(12, 2).values, DType::kF32);
  const Array apart = download(instance_norm(x, weight, weight, {.leaky_relu = true}));
  const Tensor y = instance_norm(x, weight, weight, {.leaky_relu = true, .in_place = true});
  EXPECT_EQ(y.view().data, x.view().data);
  EXPECT_EQ(download(y).values, apart.values);
}

}  // namespace
}  // namespace unet::test
