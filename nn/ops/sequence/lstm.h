#pragma once

#include "core/tensor.h"

namespace unet {

/// Each [N, 1, 1, H]. The cell state is fp32 in every precision. Undefined ones stand for zeros.
struct LstmState {
  Tensor hidden;
  Tensor cell;
};

/// PyTorch's, with the rows of each of the four gates padded by themselves.
struct LstmWeights {
  Tensor weight_ih;  ///< [4 · padded(H), 1, 1, C]
  Tensor weight_hh;  ///< [4 · padded(H), 1, 1, H]
  Tensor bias_ih;    ///< fp32 [4 · padded(H)]
  Tensor bias_hh;
};

struct LstmResult {
  Tensor output;    ///< [N, 1, T, H]
  LstmState state;  ///< After the last time step.
};

/// One layer over x: [N, 1, T, C]. Gradients pass through both states, in and out. It keeps its own
/// copy of `state`, which may be overwritten before the backward pass.
LstmResult lstm(const Tensor& x, const LstmWeights& weights, const LstmState& state = {});

}  // namespace unet
