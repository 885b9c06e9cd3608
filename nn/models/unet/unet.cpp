#include "nn/models/unet/unet.h"

#include <fmt/core.h>

#include <utility>
#include "core/recompute.h"
#include "nn/models/streamed_tail.h"
#include "nn/ops/concat.h"
#include "nn/ops/resize_nearest.h"

namespace unet {
namespace {

/// fastai's spectral norm keeps the first of this layer's two draws, as its weight norm does.
ConvLayer::Options bottom_options(int64_t in, int64_t out, Norm norm) {
  ConvLayer::Options options = decoder_conv(in, out, norm);
  if (norm == Norm::kSpectral) options.conv.weight = Init::kaiming_uniform(9 * in);
  return options;
}

ConvLayer::Options head_options(int64_t in, const Network::Options& network) {
  ConvLayer::Options options{{.in_channels = in,
                              .out_channels = network.outputs,
                              .size = 1,
                              .weight = Init::pytorch_default(in),
                              .bias = Init{Init::kNormal, 0.01},
                              .norm = network.decoder.norm}};
  if (!network.adds_input) return options;
  options.gamma_init = 0;
  options.conv.bias = Init::constant(0);
  if (network.decoder.norm != Norm::kBatch) options.conv.weight = Init::constant(0);
  return options;
}

}  // namespace

UNet::UNet(const Options& options)
    : FastaiNetwork("layers.0", options),
      bottom_bn_(*this, "layers.1", {deepest(), kDecoderNormBias}),
      widen_(*this, "layers.3.0", bottom_options(deepest(), 2 * deepest(), options.decoder.norm)),
      narrow_(*this, "layers.3.1", bottom_options(2 * deepest(), deepest(), options.decoder.norm)),
      blocks_{make_block(3, options.decoder), make_block(2, options.decoder),
              make_block(1, options.decoder), make_block(0, options.decoder)},
      upsample_(*this, "layers.8", {width(0), width(0), options.decoder.norm}),
      refine_(*this, "layers.11", {width(0) + options.bands, options.decoder.norm}),
      head_(*this, "layers.12", head_options(width(0) + options.bands, options)),
      norm_(options.decoder.norm),
      outputs_(options.outputs),
      adds_input_(options.adds_input) {}

int64_t UNet::width(int level) const {
  int64_t channels = deepest();
  for (int above = ResNet::kLevels - 2; above >= level; --above) {
    channels = channels / 2 + encoder().channels(above);
  }
  return level == 0 ? channels / 2 : channels;
}

Child<UnetBlock> UNet::make_block(int level, DecoderOptions decoder) {
  decoder.self_attention = decoder.self_attention && level == 2;
  return {*this,
          fmt::format("layers.{}", 7 - level),
          {width(level + 1), encoder().channels(level), width(level), decoder}};
}

Tensor UNet::forward(const Tensor& images) const {
  if (streams(images.context().mode())) return StreamedTail(*this, images).whole();
  const auto join_input = [this](Tensor features, const Tensor& input) {
    Upsampled deep = upsample_(std::exchange(features, {}));
    return join(std::move(deep), input);
  };
  Tensor joined = recomputed_if(recomputes(Recomputed::kJoins), join_input, body(images), images);
  return finish(std::move(joined), images);
}

// Each map is dropped as soon as the next is made, since inference keeps nothing else alive.
Tensor UNet::body(const Tensor& images) const {
  ResNet::Features skips = encode(images);
  int level = ResNet::kLevels - 1;
  Tensor x = narrow_(widen_(bottom_bn_(std::exchange(skips[level], {}), Finish{.relu = true})));
  for (const Child<UnetBlock>& block : blocks_) {
    const auto run = [this, &block](const Tensor& deep, const Tensor& skip) {
      return block.mix(recomputed_if(recomputes(Recomputed::kJoins),
                                     std::bind_front(&UnetBlock::join, &block), deep, skip));
    };
    // The last level's maps would be needed again at once, unless the whole tail lies in between.
    const bool pays = --level > 0 || !streams(images.context().mode());
    x = recomputed_if(pays && recomputes(Recomputed::kDecoder), run, std::move(x),
                      std::exchange(skips[level], {}));
  }
  return x;
}

Tensor UNet::tail(Tensor features, const Tensor& images, const kernels::NearestRows& rows) const {
  Upsampled deep = upsample_(std::exchange(features, {}));
  const bool lines_up = deep.value.extent() * 2 == images.extent() &&
                        rows.in_height == rows.out_height && rows.x_top == rows.y_top;
  Tensor x = lines_up ? join(std::exchange(deep, {}), images) : upsample(std::exchange(deep, {}));
  if (!lines_up) {
    x = resize_nearest(x, images.extent(), rows);
    x = concat(x, images);
  }
  return finish(std::move(x), images);
}

Tensor UNet::finish(Tensor joined, const Tensor& images) const {
  joined = refine_(joined);
  return head_(joined, Finish{.residual = adds_input_ ? images : Tensor()});
}

}  // namespace unet
