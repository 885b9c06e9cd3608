#include "nn/models/unet.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

namespace unet {
namespace {

/// PyTorch's own initialisation, which fastai leaves on the last layer's weights.
Conv::Options head_options(int64_t in, int64_t out) {
  return {.in_channels = in,
          .out_channels = out,
          .size = 1,
          .weight = {Init::kUniform, 1 / std::sqrt(static_cast<double>(in))},
          .bias = Init{Init::kNormal, 0.01}};
}

}  // namespace

UNet::UNet(const Options& options)
    : encoder_(*this, "layers.0", {options.architecture, options.bands}),
      bottom_bn_(*this, "layers.1", {deepest(), kDecoderNormBias}),
      widen_(*this, "layers.3.0", {deepest(), 2 * deepest()}),
      narrow_(*this, "layers.3.1", {2 * deepest(), deepest()}),
      blocks_{make_block(3), make_block(2), make_block(1), make_block(0)},
      upsample_(*this, "layers.8", {width(0), width(0)}),
      refine_(*this, "layers.11", {width(0) + options.bands}),
      head_(*this, "layers.12", head_options(width(0) + options.bands, options.outputs)) {}

int64_t UNet::width(int level) const {
  int64_t channels = deepest();
  for (int above = ResNet::kLevels - 2; above >= level; --above) {
    channels = channels / 2 + encoder_.channels(above);
  }
  return level == 0 ? channels / 2 : channels;
}

Child<UnetBlock> UNet::make_block(int level) {
  return {*this,
          fmt::format("layers.{}", 7 - level),
          {width(level + 1), encoder_.channels(level), width(level)}};
}

// Each map is dropped as soon as the next is made, since inference keeps nothing else alive.

Tensor UNet::body(const Tensor& images) const {
  ResNet::Features skips = encoder_(images);
  int level = ResNet::kLevels - 1;
  Tensor x = narrow_(widen_(bottom_bn_(std::exchange(skips[level], {}), Finish{.relu = true})));
  for (const Child<UnetBlock>& block : blocks_) x = block(x, std::exchange(skips[--level], {}));
  return x;
}

Tensor UNet::tail(Tensor features, const Tensor& images) const {
  Tensor x = upsample_(std::exchange(features, {}));
  x = resize_nearest(x, images.extent());
  x = concat(x, images);
  x = refine_(x);
  return head_(x, Finish{});
}

}  // namespace unet
