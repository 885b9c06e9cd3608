#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

struct Distance {
  bool squared = false;
  float factor = 1;
};

/// The pixels that count, if not all do: those whose labels are not ignored, and their fp64 count.
struct Counted {
  ConstView labels;
  ConstView count;
};

/// loss = factor · Σ |a − b| / count, or the same of the squares.
void distance(Stream& stream, const Distance& how, ConstView a, ConstView b, const Counted& counted,
              View loss);
void distance_backward(Stream& stream, const Distance& how, ConstView a, ConstView b,
                       const Counted& counted, ConstView dloss, GradView da);

/// y = factor · (x + xᵀ) for each image's square matrix, from fp32 to the activations' type.
void symmetrize(Stream& stream, ConstView x, float factor, View y);

}  // namespace unet::kernels
