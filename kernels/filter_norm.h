#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

// A filter as a matrix, with a row for each of its K outputs. `stored`, its gradient and `dfilter`
// are fp32 in a filter's shape, and `filter` is in the activations' type.

/// filter = gain · stored / ‖stored‖, row by row. gain: fp32 [K].
void weight_norm(Stream& stream, ConstView stored, ConstView gain, View filter);
void weight_norm_backward(Stream& stream, ConstView stored, ConstView gain, ConstView dfilter,
                          GradView dstored, GradView dgain);

/// fp32 unit vectors: u is [K], and v is as long as a row with its padding.
struct SingularVectors {
  View u;
  View v;
};

/// One step of the power iteration, v first.
void refine_singular_vectors(Stream& stream, ConstView stored, const SingularVectors& vectors);

/// filter = stored / σ, where σ = uᵀ · stored · v is also written to the scalar `sigma`.
void spectral_norm(Stream& stream, ConstView stored, const SingularVectors& vectors, View sigma,
                   View filter);
void spectral_norm_backward(Stream& stream, ConstView stored, const SingularVectors& vectors,
                            ConstView sigma, ConstView dfilter, GradView dstored);

}  // namespace unet::kernels
