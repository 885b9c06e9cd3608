#pragma once

#include "nn/ops/batch_norm.h"

namespace unet {

/// A batch norm as part of an op, which says where its result goes and where that one's gradient
/// lies. The op's first inputs must be these, in this order.
class NormPass {
 public:
  enum Input : uint8_t { kX, kWeight, kBias, kResidual, kFirstOther };

  /// Checks the operands, and takes the statistics. With `silu`, there is no other finish.
  NormPass(const Op& op, const Tensor& x, const BatchNormOperands& operands, const Finish& finish,
           bool silu = false);

  /// Without a residual, the backward pass works out for itself where the ReLU let a value through,
  /// which saves reading the result twice.
  bool needs_output() const { return relu_ && has_residual_; }

  void forward(Stream& stream, ConstView residual, View y) const;
  /// `y` is absent unless needs_output().
  void backward(Backward& pass, ConstView y, ConstView dy) const;

 private:
  bool sync_;
  bool relu_;
  bool silu_;
  bool has_residual_;
  Tensor x_, weight_, bias_, statistics_;
};

}  // namespace unet
