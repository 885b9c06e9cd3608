// Only the hidden state's product has to go step by step. The input's product, and all gradients of
// the weights, are each one large product over all time steps.

#include "nn/ops/sequence/lstm.h"

#include <memory>

#include "core/op.h"
#include "kernels/bias.h"
#include "kernels/cast.h"
#include "kernels/conv.h"
#include "kernels/matmul.h"
#include "kernels/sequence/lstm.h"
#include "kernels/sequence/shift.h"
#include "nn/ops/linear.h"

namespace unet {
namespace {

using kernels::as_matrix;

enum LstmInput : uint8_t { kX, kWeightIh, kWeightHh, kBiasIh, kBiasHh, kHidden, kCell };

/// One time step of [N, 1, T, C], as a matrix with gaps between its N rows.
View at_time(View all, int64_t t) {
  const View rows(all.data, Shape::matrix(all.shape.n, all.shape.w * all.pitch), all.dtype);
  return rows.channels(t * all.pitch, all.shape.c);
}

View at_time(const Tensor& all, int64_t t) { return at_time(all.mutable_view(), t); }

/// What the backward pass reads.
struct LstmHistory {
  Tensor x, weight_ih, weight_hh;
  Tensor bias;         ///< The sum of the two.
  Tensor gates;        ///< Both products, without the bias.
  LstmState before;    ///< Each time step's, as [N, 1, T, H].
  LstmState from_end;  ///< The gradients of the final state, if it has any.
};

void copy_to_first_step(Stream& stream, const Tensor& state, const Tensor& all) {
  // An absent view has no pixels, so it gives zeros.
  kernels::shift(stream, as_matrix(state.view()), {}, {at_time(all, 0), GradMode::kOverwrite});
}

void run_steps(Context& context, const LstmHistory& kept, const LstmResult& result) {
  Stream& stream = context.stream();
  const bool tf32 = context.precision() == Precision::kTf32;
  kernels::matmul(stream,
                  {.a = {as_matrix(kept.x.view())},
                   .b = kernels::transposed(as_matrix(kept.weight_ih.view())),
                   .tf32 = tf32},
                  {as_matrix(kept.gates.mutable_view()), GradMode::kOverwrite});

  const kernels::RightOperand recurrent(
      stream, kernels::transposed(as_matrix(kept.weight_hh.view())), tf32);
  for (int64_t t = 0, steps = kept.x.shape().w; t < steps; ++t) {
    const View gates = at_time(kept.gates, t);
    const LstmState& next = t + 1 < steps ? kept.before : result.state;
    recurrent.multiply(at_time(kept.before.hidden, t), {gates, GradMode::kAdd});
    kernels::lstm_cell(stream, gates, kept.bias.view(), at_time(kept.before.cell, t),
                       at_time(next.cell, (t + 1) % steps), at_time(next.hidden, (t + 1) % steps),
                       at_time(result.output, t));
  }
}

/// Turns the gates into their gradients, from the last time step to the first.
void run_steps_backward(Backward& pass, const LstmHistory& kept) {
  Stream& stream = pass.stream();
  const View dy = pass.output_grad();
  const int64_t steps = dy.shape.w;
  if (kept.from_end.hidden.defined()) {
    kernels::shift(stream, as_matrix(kept.from_end.hidden.view()), {},
                   {at_time(dy, steps - 1), GradMode::kAdd});
  }
  const Tensor dcell =
      kept.from_end.cell.defined()
          ? kept.from_end.cell
          : Tensor::zeros(pass.context(), dy.shape.with_extent({1, 1}), DType::kF32);

  const kernels::RightOperand recurrent(stream, {as_matrix(kept.weight_hh.view())},
                                        pass.context().precision() == Precision::kTf32);
  for (int64_t t = steps - 1; t >= 0; --t) {
    const View gates = at_time(kept.gates, t);
    kernels::lstm_cell_backward(stream, gates, kept.bias.view(), at_time(kept.before.cell, t),
                                at_time(dy, t), at_time(dcell, 0));
    recurrent.multiply(gates, t > 0 ? GradView(at_time(dy, t - 1), GradMode::kAdd)
                                    : as_matrix(pass.input_grad(kHidden)));
  }
  kernels::accumulate(stream, dcell.view(), pass.input_grad(kCell));
}

void lstm_backward(Backward& pass, const LstmHistory& kept) {
  run_steps_backward(pass, kept);
  const View dgates = kept.gates.mutable_view();
  const GradView dx = pass.input_grad(kX);
  linear_backward(pass.context(), dgates, kept.x.view(), kept.weight_ih.view(), dx,
                  pass.input_grad(kWeightIh));
  linear_backward(pass.context(), dgates, kept.before.hidden.view(), kept.weight_hh.view(), {},
                  pass.input_grad(kWeightHh));
  if (!pass.wants(kBiasIh) && !pass.wants(kBiasHh)) return;
  const View dbias = kept.bias.mutable_view();
  kernels::bias_act_backward(pass.stream(), {}, dgates, {dbias, GradMode::kOverwrite});
  for (const LstmInput bias : {kBiasIh, kBiasHh})
    kernels::accumulate(pass.stream(), dbias, pass.input_grad(bias));
}

/// An op has one output, so each final state is recorded as a later op on that. Its backward
/// function leaves its gradient for the LSTM's own, and makes sure that this runs.
void record_final_state(LstmResult& result, Tensor LstmState::*part,
                        const std::shared_ptr<LstmHistory>& kept) {
  const Op op("lstm's final state", {result.output});
  op.on_backward(result.state.*part, [kept, part](Backward& pass) {
    kept->from_end.*part = pass.take_output_grad();
    pass.input_grad_to_add_to(0);
  });
}

}  // namespace

LstmResult lstm(const Tensor& x, const LstmWeights& weights, const LstmState& state) {
  const auto& [weight_ih, weight_hh, bias_ih, bias_hh] = weights;
  const Op op("lstm", {x, weight_ih, weight_hh, bias_ih, bias_hh, state.hidden, state.cell});
  op.require(weight_ih.defined() && weight_hh.defined() && bias_ih.defined() && bias_hh.defined(),
             "a weight or a bias is undefined");
  op.require(x.shape().h == 1 && x.shape().w > 0, "expected sequences as [N, 1, T, C], got {}",
             x.shape());
  const Shape sequence = x.shape().with_channels(weight_hh.channels());
  const Shape single = sequence.with_extent({1, 1});
  const int64_t gates = 4 * padded(sequence.c);
  op.expect("weight_ih", weight_ih, kernels::filter_shape(gates, 1, x.channels()), x.dtype());
  op.expect("weight_hh", weight_hh, kernels::filter_shape(gates, 1, sequence.c), x.dtype());
  op.expect("bias_ih", bias_ih, Shape::vector(gates), DType::kF32);
  op.expect("bias_hh", bias_hh, Shape::vector(gates), DType::kF32);
  op.expect("a hidden state", state.hidden, single, x.dtype());
  op.expect("a cell state", state.cell, single, DType::kF32);

  LstmResult result{op.output(sequence), {op.output(single), op.output(single, DType::kF32)}};
  const auto kept = std::make_shared<LstmHistory>(
      LstmHistory{.x = x.detached(),
                  .weight_ih = weight_ih.detached(),
                  .weight_hh = weight_hh.detached(),
                  .bias = op.output(bias_ih.shape(), DType::kF32),
                  .gates = op.output(sequence.with_channels(gates)),
                  .before = {op.output(sequence), op.output(sequence, DType::kF32)}});
  kernels::bias_act(op.stream(), bias_ih.view(), {bias_hh.view()}, kept->bias.mutable_view());
  copy_to_first_step(op.stream(), state.hidden, kept->before.hidden);
  copy_to_first_step(op.stream(), state.cell, kept->before.cell);
  run_steps(op.context(), *kept, result);

  op.on_backward(result.output, [kept](Backward& pass) { lstm_backward(pass, *kept); });
  record_final_state(result, &LstmState::hidden, kept);
  record_final_state(result, &LstmState::cell, kept);
  return result;
}

}  // namespace unet
