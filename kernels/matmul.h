#pragma once

#include "core/allocator.h"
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

/// The pixels of all images as the rows of one matrix.
template <class AnyView>
constexpr AnyView as_matrix(AnyView view) {
  view.shape = Shape::matrix(view.shape.pixels(), view.shape.c);
  return view;
}

/// The same with its padding as further columns, to match the rows of a padded filter.
template <class AnyView>
constexpr AnyView as_padded_matrix(AnyView view) {
  view.shape.c = padded(view.shape.c);
  return as_matrix(view);
}

struct MatrixProduct {
  Matrices a;
  Matrices b;
  float factor = 1;
  bool tf32 = false;  ///< As for a Convolution.
};

/// c = factor · a · b for each image, overwritten or added to, with sums in fp32. a and b have one
/// type, and c has that or is fp32. Its padding is written unless b is transposed.
void matmul(Stream& stream, const MatrixProduct& product, GradView c);

/// One matrix `b` that many others are multiplied by, as in a recurrent layer. The CPU lays it out
/// for its micro-kernel only once.
class RightOperand {
 public:
  RightOperand(Stream& stream, const Matrices& b, bool tf32);

  /// c = a · b, as by matmul().
  void multiply(ConstView a, GradView c) const;

 private:
  Stream& stream_;
  Matrices b_;
  bool tf32_;
  Buffer packed_;
};

}  // namespace unet::kernels
