#include "nn/ops/sequence/lstm.h"

#include <cmath>

#include "core/op.h"
#include "kernels/cast.h"
#include "nn/ops/sequence/slicing.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

enum Input : uint8_t { kX, kWeightIh, kWeightHh, kBiasIh, kBiasHh, kHidden, kCell };

/// [4 · padded(hidden), 1, 1, columns], with zeros in each gate's padding.
Array gate_rows(int64_t hidden, int64_t columns, uint64_t seed) {
  const Array all = Array::normal({4 * padded(hidden), 1, 1, columns}, seed, 0.4);
  return Array::of(all.shape, [&](auto k, auto, auto, auto c) {
    return k % padded(hidden) < hidden ? all.at(k, 0, 0, c) : 0;
  });
}

/// The fp32 cell state as an activation, so that it can be joined with the rest.
Tensor as_activation(const Tensor& cell) {
  const Op op("as_activation", {cell}, Op::Takes::kFp32Too);
  Tensor y = op.output(cell.shape(), op.context().activation_dtype());
  kernels::cast(op.stream(), cell.view(), y.mutable_view());
  op.on_backward(y, [](Backward& pass) {
    kernels::accumulate(pass.stream(), pass.output_grad(), pass.input_grad(0));
  });
  return y;
}

/// The outputs, followed in time by the final hidden and cell states.
Array naive_lstm(const Arrays& in) {
  const Shape x = in[kX].shape;
  const int64_t hidden = in[kWeightHh].shape.c;
  const auto sigmoid = [](double value) { return 1 / (1 + std::exp(-value)); };
  Array out{{x.n, 1, x.w + 2, hidden}};
  for (int64_t n = 0; n < x.n; ++n) {
    for (int64_t t = 0; t < x.w; ++t) {
      const auto first = [&](Input state, int64_t j) {
        return in.size() > state ? in[state].at(n, 0, 0, j) : 0;
      };
      const auto gate = [&](int64_t k) {
        double sum = in[kBiasIh].values[k] + in[kBiasHh].values[k];
        for (int64_t c = 0; c < x.c; ++c)
          sum += in[kWeightIh].at(k, 0, 0, c) * in[kX].at(n, 0, t, c);
        for (int64_t c = 0; c < hidden; ++c)
          sum +=
              in[kWeightHh].at(k, 0, 0, c) * (t > 0 ? out.at(n, 0, t - 1, c) : first(kHidden, c));
        return sum;
      };
      for (int64_t j = 0, block = padded(hidden); j < hidden; ++j) {
        double& cell = out.at(n, 0, x.w + 1, j);
        cell = sigmoid(gate(block + j)) * (t > 0 ? cell : first(kCell, j)) +
               sigmoid(gate(j)) * std::tanh(gate(2 * block + j));
        out.at(n, 0, x.w, j) = out.at(n, 0, t, j) = sigmoid(gate(3 * block + j)) * std::tanh(cell);
      }
    }
  }
  return out;
}

enum class Uses : uint8_t { kOutput, kAll, kCell };

OpCase lstm_case(const std::string& name, Shape x, int64_t hidden, bool with_state, Uses uses) {
  const auto bias = [&](uint64_t seed) {
    return OpInput{OpInput::kVector,
                   {Shape::vector(4 * padded(hidden)), gate_rows(hidden, 1, seed).values}};
  };
  std::vector<OpInput> inputs{activation(x, 1),
                              {OpInput::kFilter, gate_rows(hidden, x.c, 2)},
                              {OpInput::kFilter, gate_rows(hidden, hidden, 3)},
                              bias(4),
                              bias(5)};
  if (with_state) {
    inputs.push_back(activation({x.n, 1, 1, hidden}, 6));
    inputs.push_back({OpInput::kVector, Array::normal({x.n, 1, 1, hidden}, 7)});
  }
  const auto run = [=](const Tensors& in) {
    const auto [output, state] =
        lstm(in[kX], {in[kWeightIh], in[kWeightHh], in[kBiasIh], in[kBiasHh]},
             with_state ? LstmState{in[kHidden], in[kCell]} : LstmState{});
    if (uses == Uses::kOutput) return output;
    const Tensor cell = as_activation(state.cell);
    return uses == Uses::kCell ? cell : cat({output, state.hidden, cell}, Axis::kTime);
  };
  const Interval used = uses == Uses::kCell ? Interval{x.w + 1, x.w + 2}
                                            : Interval{0, x.w + (uses == Uses::kAll ? 2 : 0)};
  const auto reference = [=](const Arrays& in) {
    const Array all = naive_lstm(in);
    return Array::of({x.n, 1, used.size(), hidden},
                     [&](auto n, auto, auto t, auto c) { return all.at(n, 0, used.first + t, c); });
  };
  return {name, inputs, run, reference};
}

UNET_TEST_OP(Lstm, (std::vector{lstm_case("from_zeros", {3, 1, 4, 5}, 11, false, Uses::kOutput),
                                lstm_case("both_states", {2, 1, 5, 9}, 6, true, Uses::kAll),
                                lstm_case("one_step", {1, 1, 1, 8}, 8, true, Uses::kAll),
                                lstm_case("only_the_cell", {2, 1, 3, 4}, 3, true, Uses::kCell)}));

}  // namespace
}  // namespace unet::test
