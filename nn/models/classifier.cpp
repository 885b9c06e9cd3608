#include "nn/models/classifier.h"

#include "nn/ops/dropout.h"
#include "nn/ops/pools.h"

namespace unet {
namespace {

constexpr int64_t kHidden = 512;

Conv::Options linear(int64_t in, int64_t out) {
  return {.in_channels = in, .out_channels = out, .size = 1, .bias = std::nullopt, .axes = 0};
}

}  // namespace

Classifier::Classifier(const Options& options)
    : FastaiNetwork("0", options),
      pooled_bn_(*this, "1.2", {2 * deepest(), kDecoderNormBias}),
      hidden_(*this, "1.4", linear(2 * deepest(), kHidden)),
      hidden_bn_(*this, "1.6", {kHidden, kDecoderNormBias}),
      head_(*this, "1.8", linear(kHidden, options.outputs)) {}

Tensor Classifier::forward_with(const Tensor& images, const Tensor& seeds) const {
  Tensor x = global_pool(encode(images).back());
  x = hidden_(dropout(pooled_bn_(x), seeds, {0.25F, 0}), Finish{.relu = true});
  return head_(dropout(hidden_bn_(x), seeds, {0.5F, 1}));
}

}  // namespace unet
