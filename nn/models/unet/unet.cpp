#include "nn/models/unet/unet.h"

#include <fmt/core.h>

#include <utility>
#include "core/recompute.h"
#include "kernels/head_loss.h"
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
    : decoder_(options.decoder),
      outputs_(options.outputs),
      adds_input_(options.adds_input),
      encoder_(adopt("layers.0", options.architecture.make(options.bands))),
      features_(encoder_.halving_features()),
      bottom_bn_(*this, "layers.1", {width(deepest()), {kDecoderNormBias}}),
      widen_(*this, "layers.3.0",
             bottom_options(width(deepest()), 2 * width(deepest()), decoder_.norm)),
      narrow_(*this, "layers.3.1",
              bottom_options(2 * width(deepest()), width(deepest()), decoder_.norm)),
      blocks_(make_blocks()),
      upsample_(*this, after_blocks(0), {width(0), width(0), decoder_.norm}),
      refine_(*this, after_blocks(3), {width(0) + options.bands, decoder_.norm}),
      head_(*this, after_blocks(4), head_options(width(0) + options.bands, options)) {}

int64_t UNet::width(int level) const {
  int64_t channels = features_.back().channels;
  for (int above = deepest() - 1; above >= level; --above)
    channels = channels / 2 + features_[above].channels;
  return level == 0 ? channels / 2 : channels;
}

std::string UNet::after_blocks(int places) const {
  return fmt::format("layers.{}", 4 + deepest() + places);
}

std::deque<Child<UnetBlock>> UNet::make_blocks() {
  std::deque<Child<UnetBlock>> blocks;
  for (int level = deepest() - 1; level >= 0; --level) {
    DecoderOptions decoder = decoder_;
    decoder.self_attention = decoder.self_attention && level == 2;
    blocks.emplace_back(
        *this, after_blocks(-1 - level),
        UnetBlock::Options{width(level + 1), features_[level].channels, width(level), decoder});
  }
  return blocks;
}

ModelTraits UNet::traits() const {
  using enum Recomputed;
  return {.recomputable = SetOf<Recomputed>::of({kEncoder, kJoins, kDecoder}),
          .capturable = true,
          .row_unit = decoder_.self_attention ? 0 : features_.back().stride,
          .min_side = encoder_.min_side(),
          .tail = this,
          .encoder = &encoder_,
          .head_prefix = after_blocks(4) + '.',
          .family = "U-Net"};
}

Tensor UNet::forward(const Tensor& images) const {
  if (streamed(images.context().mode()) != nullptr)
    return StreamedTail(*this, images, memory_strategy().strip_rows).whole();
  return finish(joined(images), images);
}

std::optional<OpenHead> UNet::forward_to_head(const Tensor& images) const {
  const Context& context = images.context();
  if (decoder_.norm == Norm::kBatch || adds_input_ || streamed(context.mode()) != nullptr ||
      !kernels::has_head_loss(context.device(), images.dtype(), width(0) + images.channels(),
                              outputs_))
    return std::nullopt;
  const Conv& head = head_.conv();
  return OpenHead{refine_(joined(images), true), refine_.last_bias(),
                  head.operands(head.bias().operand)};
}

Tensor UNet::joined(const Tensor& images) const {
  const auto join_input = [this](Tensor features, const Tensor& input) {
    Upsampled deep = upsample_(std::exchange(features, {}));
    return join(std::move(deep), input);
  };
  return recomputable(Recomputed::kJoins, join_input, body(images), images);
}

// Each map is dropped as soon as the next is made, since inference keeps nothing else alive.
Tensor UNet::body(const Tensor& images) const {
  std::vector<Tensor> skips = encoder_.forward(images, recomputes(Recomputed::kEncoder));
  int level = deepest();
  Tensor x = narrow_(widen_(bottom_bn_(std::exchange(skips[level], {}), Finish{.relu = true})));
  for (const Child<UnetBlock>& block : blocks_) {
    const auto run = [this, &block](const Tensor& deep, const Tensor& skip) {
      return block.mix(
          recomputable(Recomputed::kJoins, std::bind_front(&UnetBlock::join, &block), deep, skip));
    };
    // The last level's maps would be needed again at once, unless the whole tail lies in between.
    const bool pays = --level > 0 || streamed(images.context().mode()) == nullptr;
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

Tensor UNet::finish(Tensor x, const Tensor& images) const {
  x = refine_(x);
  return head_(x, Finish{.residual = adds_input_ ? images : Tensor()});
}

}  // namespace unet
