#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

// What lies between attention's matrix products, for one block of its outputs. scores: fp32 [rows,
// columns], with any padding; each column is one output pixel, and its softmax runs down the rows.

/// ln Σ exp of each column: fp32 [columns].
void column_log_sums(Stream& stream, ConstView scores, View log_sums);

/// shares = exp(scores − log_sums), in the activations' type.
void column_shares(Stream& stream, ConstView scores, ConstView log_sums, View shares);

/// Turns the shares, in place, into the scores' gradient: shares · (dshares − Σ y · dy), where y
/// and dy are [columns, C] and dshares is like the scores.
void column_shares_backward(Stream& stream, ConstView dshares, ConstView y, ConstView dy,
                            View shares);

}  // namespace unet::kernels
