#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/tensor.h"
#include "kernels/cuda/conv.h"

namespace unet::bench {

inline constexpr int64_t kClasses = 12;

/// Queues the work that is timed. What it holds is freed before the next one is made.
using Job = std::function<void()>;

/// Registers benchmarks on one device, and shows each one's rate beside the device's measured peak.
class Suite {
 public:
  /// `images` is the U-Net's input, from which all shapes follow.
  Suite(Context& context, Shape images);

  Context& context() const { return context_; }
  /// A map at 1 / `reduction` of the images' size.
  Shape map(int64_t reduction, int64_t channels) const {
    return {images_.n, ceil_div(images_.h, reduction), ceil_div(images_.w, reduction), channels};
  }

  /// Of small random values, since a card runs faster on constants; and able to take a gradient.
  Tensor tensor(Shape shape, DType dtype) const;
  Tensor tensor(Shape shape) const { return tensor(shape, context_.activation_dtype()); }

  /// Work is in FLOPs if the device counts any, and otherwise in bytes. `items` are also shown a
  /// second.
  void add(const std::string& name, const std::function<Job()>& prepare, int64_t items = 0) const;

 private:
  Context& context_;
  Shape images_;
  double peak_flops_;
  double peak_bytes_;
};

struct Operand {
  Shape shape;
  std::optional<DType> dtype;  ///< The activations', if absent.
};
using Inputs = std::vector<Tensor>;

/// Its forward pass, and both passes.
void add_op(const Suite& suite, const std::string& name, const std::vector<Operand>& operands,
            const std::function<Tensor(const Inputs&)>& op);
/// The three passes of that call's convolution.
void add_convolution(const Suite& suite, const std::string& name,
                     const kernels::cuda::ConvCall& call);

/// Each convolution of ResNet-34's U-Net, in its three passes.
void add_convolutions(const Suite& suite);
/// Every other kernel, at the largest shape that it gets there.
void add_kernels(const Suite& suite);
/// The loader, and the whole step.
void add_training(const Suite& suite);
/// nnU-Net's convolutions, other ops and whole network, on two cubes of up to 128³.
void add_volumes(const Suite& suite);
/// By size. Every rank runs it.
void add_all_reduce(Context& context);

}  // namespace unet::bench
