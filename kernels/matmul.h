#pragma once

#include "core/stream.h"
#include "core/view.h"

namespace unet::kernels {

/// A view as one matrix for each image, whose rows are its pixels and whose columns its channels.
struct Matrices {
  ConstView view;
  bool transposed = false;

  constexpr int64_t rows() const {
    return transposed ? view.shape.c : view.shape.extent().pixels();
  }
  constexpr int64_t columns() const { return Matrices{view, !transposed}.rows(); }
};

constexpr Matrices transposed(const ConstView& view) { return {view, true}; }

struct MatrixProduct {
  Matrices a;
  Matrices b;
  float factor = 1;
  bool tf32 = false;  ///< As for a Convolution.
};

/// c = factor · a · b for each image, overwritten or added to, with sums in fp32. a and b have one
/// type, and c has that or is fp32. Its padding is written unless b is transposed.
void matmul(Stream& stream, const MatrixProduct& product, GradView c);

}  // namespace unet::kernels
