#include "nn/models/classifier.h"

#include "nn/models/unet/blocks.h"
#include "nn/ops/dropout.h"
#include "nn/ops/pools.h"

namespace unet {
namespace {

constexpr int64_t kHidden = 512;

/// A maximum and a mean of each.
int64_t pooled_channels(const Encoder& encoder) { return 2 * encoder.features().back().channels; }

Conv::Options linear(int64_t in, int64_t out) {
  return {.in_channels = in, .out_channels = out, .size = 1, .bias = std::nullopt, .axes = 0};
}

}  // namespace

Classifier::Classifier(const Options& options)
    : encoder_(adopt("0", options.architecture.make(options.bands))),
      pooled_bn_(*this, "1.2", {pooled_channels(encoder_), {kDecoderNormBias}}),
      hidden_(*this, "1.4", linear(pooled_channels(encoder_), kHidden)),
      hidden_bn_(*this, "1.6", {kHidden, {kDecoderNormBias}}),
      head_(*this, "1.8", linear(kHidden, options.outputs)) {}

ModelTraits Classifier::traits() const {
  return {.recomputable = SetOf<Recomputed>::of({Recomputed::kEncoder}),
          .capturable = true,
          .row_unit = 0,
          .min_batch = 2,  // The head's batch norms see one value an image.
          .min_side = encoder_.min_side(),
          .encoder = &encoder_,
          .head_prefix = "1.8.",
          .family = "classifier"};
}

Tensor Classifier::forward_with(const Tensor& images, const Tensor& seeds) const {
  Tensor x = global_pool(encoder_.forward(images, recomputes(Recomputed::kEncoder)).back());
  x = hidden_(dropout(pooled_bn_(x), seeds, {0.25F, 0}), Finish{.relu = true});
  return head_(dropout(hidden_bn_(x), seeds, {0.5F, 1}));
}

}  // namespace unet
