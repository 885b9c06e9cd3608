#include "nn/models/nnunet/blocks.h"

#include <utility>

#include "core/format.h"
#include "nn/ops/volume/avg_pool3d.h"

namespace unet::nnunet {

LayerOptions following(LayerOptions layer) {
  layer.in_channels = layer.out_channels;
  layer.window = {layer.window.output_slice(), layer.window.size};
  return layer;
}

ConvStack::ConvStack(const Options& options) {
  for (int64_t index = 0; index < options.depth; ++index) {
    convs_.emplace_back(*this, fmt::format("convs.{}", index),
                        ConvNorm::Options{index == 0 ? options.first : following(options.first)});
  }
}

Tensor ConvStack::forward(Tensor x) const {
  for (const ConvNorm& conv : convs_) x = conv.forward(std::move(x));
  return x;
}

ResidualBlock::ResidualBlock(const LayerOptions& options)
    : window_(options.window),
      conv1_(*this, "conv1", {options}),
      conv2_(*this, "conv2", {.conv = following(options), .gamma_init = 0}) {
  if (options.in_channels == options.out_channels) return;
  LayerOptions pointwise = options;
  pointwise.window = {window_.output_slice()};
  pointwise.bias = false;
  projection_.emplace(*this, pools() ? "skip.1" : "skip.0",
                      ConvNorm::Options{.conv = pointwise, .leaky_relu = false});
}

Tensor ResidualBlock::forward(Tensor x) const {
  Tensor shortcut = pools() ? avg_pool3d(x, window_.slice, window_.stride) : x;
  if (projection_) shortcut = projection_->forward(std::move(shortcut));
  return conv2_.forward(conv1_.forward(std::move(x)), shortcut);
}

}  // namespace unet::nnunet
