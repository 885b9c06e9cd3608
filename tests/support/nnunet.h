#pragma once

#include <functional>
#include <set>
#include <vector>

#include "kernels/cuda/conv.h"
#include "nn/layers/parameter_store.h"
#include "nn/models/nnunet/nnunet.h"
#include "tests/support/array.h"

namespace unet::test {

/// What nnU-Net plans for cubic voxels: 3×3×3 kernels, strides of 2, and widths from 32 up to 320.
NnUNetOptions planned_nnunet(const Index3& patch, int64_t stages);

/// Four narrow stages, with other kernels and strides along each axis. It is 2-D if the patch is.
NnUNetOptions narrow_nnunet(const Index3& patch, bool residual);

/// What cuDNN is asked for in a training pass on two patches.
std::set<kernels::cuda::ConvCall> planned_calls(const NnUNetOptions& options, Precision precision);

/// A network with its memory, for one training pass at a time.
struct NnUNetPass {
  NnUNetPass(Context& context, const NnUNetOptions& options, int64_t channels, int64_t outputs);

  /// Initial weights with noise all over, so that no norm starts as zero and no bias is idle.
  void draw_weights() const;

  /// forward_all() and its backward pass, from the gradient that `seed_of` gives each head.
  void run(const Tensor& patches, const std::function<Tensor(const Tensor& logits)>& seed_of) const;

  struct Result {
    std::vector<Array> logits;  ///< This rank's slabs.
    Array gradients;            ///< Of all parameters, summed over the ranks.
  };
  /// Its loss is a multiple of the logits' squares. Several ranks divide the patches into slabs.
  Result run(const Array& patches) const;

  NnUNet network;
  ParameterStore store;
};

}  // namespace unet::test
