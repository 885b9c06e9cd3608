#pragma once

#include <vector>

#include "core/volume/plans.h"
#include "nn/models/network.h"
#include "nn/models/nnunet/blocks.h"

namespace unet {

/// nnU-Net's PlainConvUNet or ResidualEncoderUNet. It takes patches of its plans' size, as
/// volume_shape() has them, or a slab of each.
class NnUNet final : public Network {
 public:
  NnUNet(NnUNetOptions options, int64_t channels, int64_t outputs);

  Tensor forward(const Tensor& patches) const override;
  /// Without the coarsest of several heads, to which nnU-Net's loss gives no weight.
  std::vector<Tensor> forward_all(const Tensor& patches) const override;
  ModelTraits traits() const override;

 private:
  using Stage = std::vector<const nnunet::Block*>;

  /// One level of the decoder.
  struct Level {
    const nnunet::ConvTranspose3d* up;
    const nnunet::ConvStack* convs;
    const nnunet::Conv3d* head;
  };

  /// Of that stage's maps.
  Extent slice_of(int64_t stage) const;
  Stage make_stage(int64_t stage, int64_t channels);
  Level make_level(int64_t level, int64_t outputs);

  /// The results of the finest `heads`, the finest first.
  std::vector<Tensor> logits(const Tensor& patches, int64_t heads) const;

  NnUNetOptions options_;
  std::vector<Stage> encoder_;
  std::vector<Level> decoder_;  // The coarsest first.
};

}  // namespace unet
