#include <cmath>

#include "nn/ops/batch_norm.h"
#include "nn/ops/bias.h"
#include "tests/support/norm.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

/// Inputs: x, weight, bias, running mean, running variance, and perhaps a residual.
BatchNormOperands operands(const Tensors& in) {
  return {in[1], in[2], in[3], in[4],
          Tensor::zeros(in[0].context(), Shape::vector(1), DType::kI64)};
}

OpCase plain(const std::string& name, Shape x, Mode mode = Mode::kTrain) {
  const Shape channels = Shape::vector(x.c);
  return {.name = name,
          .inputs = {{OpInput::kActivation, Array::normal(x, 1, 2, 1)},
                     vector_of(x.c, 2),
                     vector_of(x.c, 3),
                     {OpInput::kConstant, Array::normal(channels, 4)},
                     {OpInput::kConstant, Array::normal(channels, 5, 0.2, 2)}},
          .run = [](const Tensors& in) { return batch_norm(in[0], operands(in)); },
          .reference =
              [=](const Arrays& in) {
                return naive_norm(
                    in[0], mode == Mode::kEvaluate ? Moments{in[3], in[4]} : naive_moments(in[0]),
                    in[1], in[2]);
              },
          .mode = mode,
          .fp32_tolerance = 5e-6};  // Runs of squares are summed in fp32.
}

OpCase finished(const std::string& name, Shape x, bool fused) {
  OpCase op = plain(name, x);
  op.inputs.push_back(activation(x, 6));
  op.run = [=](const Tensors& in) {
    return fused ? batch_norm(in[0], operands(in), {in[5], true})
                 : relu(unet::add(batch_norm(in[0], operands(in)), in[5]));
  };
  op.reference = [norm = op.reference](const Arrays& in) { return add(norm(in), in[5]); };
  op.relu = true;
  return op;
}

OpCase with_silu(const std::string& name, Shape x) {
  OpCase op = plain(name, x);
  op.run = [](const Tensors& in) {
    return batch_norm_activated(in[0], operands(in), Activation::kSilu);
  };
  op.reference = [norm = op.reference](const Arrays& in) { return naive_silu(norm(in)); };
  return op;
}

UNET_TEST_OP(BatchNorm,
             (std::vector{plain("odd", {3, 7, 5, 13}), plain("wide", {2, 3, 3, 300}),
                          plain("many_pixels", {2, 70, 61, 9}),
                          plain("evaluation", {2, 4, 5, 11}, Mode::kEvaluate),
                          plain("repeated", {2, 4, 5, 11}, Mode::kRepeat),
                          with_silu("silu", {2, 6, 5, 20}), finished("fused", {2, 6, 5, 20}, true),
                          finished("unfused", {2, 6, 5, 20}, false)}));

class BatchNormState : public OnTarget {
 protected:
  BatchNormOperands fresh(int64_t channels) const {
    const auto filled = [&](double value) {
      return upload(context(), Array::normal(Shape::vector(channels), 0, 0, value), DType::kF32);
    };
    return {filled(1), filled(0), filled(0), filled(1),
            Tensor::zeros(context(), Shape::vector(1), DType::kI64)};
  }

  Tensor pass(const Array& x, const BatchNormOperands& state, Mode mode) const {
    const ModeScope scope(context(), mode);
    return batch_norm(upload(context(), x, DType::kF32), state);
  }
};
UNET_TEST_ON(BatchNormState, fp32_targets());

TEST_P(BatchNormState, RunningStatisticsChangeOnceAStep) {
  const Array x = Array::normal({2, 3, 2, 5}, 1, 3, 4).rounded(DType::kF32);
  const BatchNormOperands state = fresh(5);
  const Array first = download(pass(x, state, Mode::kTrain));
  EXPECT_EQ(download(pass(x, state, Mode::kRepeat)).values, first.values);
  pass(x, state, Mode::kEvaluate);

  const Moments batch = naive_moments(x);
  const Shape shape = batch.mean.shape;
  EXPECT_LT(relative_error(download(state.running_mean), add({shape}, batch.mean, 0.1)), 1e-6);
  EXPECT_LT(relative_error(download(state.running_variance),
                           add(Array::normal(shape, 0, 0, 0.9), batch.variance, 0.1 * 12 / 11)),
            1e-6);
  EXPECT_EQ(state.batches.read<int64_t>()[0], 1);
}

TEST_P(BatchNormState, KeepsTheVarianceUnderAHugeMean) {
  const Array x = Array::normal({2, 40, 40, 3}, 1, 1, 1e4).rounded(DType::kF32);
  const BatchNormOperands state = fresh(3);
  const Array want = naive_norm(x, naive_moments(x), download(state.weight), download(state.bias));
  // The mean itself is rounded to fp32, by up to 5e-4. Plain sums of squares would be off by 100%.
  EXPECT_LT(relative_error(download(pass(x, state, Mode::kTrain)), want), 2e-4);
}

}  // namespace

}  // namespace unet::test
