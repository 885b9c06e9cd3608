#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

// One time step of an LSTM, after its products. Each view has a row for each sample, and may have
// gaps between the rows.
//
//   gates        [N, 4 · padded(H)]: the products for the input, forget, cell and output gates
//   bias         fp32 [4 · padded(H)]
//   cell states  fp32 [N, H], in every precision

/// Writes the new cell state, and the new hidden state to both `hidden` and `y`.
void lstm_cell(Stream& stream, ConstView gates, ConstView bias, ConstView old_cell, View cell,
               View hidden, View y);

/// In place, turns `gates` into their gradient, and `dcell` from the new cell state's gradient into
/// the old one's. It works the gates' activations out again, so the forward pass stores none.
void lstm_cell_backward(Stream& stream, View gates, ConstView bias, ConstView old_cell,
                        ConstView dhidden, View dcell);

}  // namespace unet::kernels
