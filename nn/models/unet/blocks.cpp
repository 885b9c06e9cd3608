#include "nn/models/unet/blocks.h"

#include "nn/ops/attention.h"

namespace unet {
namespace {

Conv::Options without_needless_bias(Conv::Options options) {
  if (options.norm == Norm::kBatch) options.bias.reset();
  return options;
}

Conv::Options projection(int64_t in, int64_t out) {
  return {.in_channels = in,
          .out_channels = out,
          .size = 1,
          .bias = std::nullopt,
          .norm = Norm::kSpectral,
          .axes = 1};
}

/// The end of a path that is added to a shortcut.
ConvLayer::Options last_of_path(int64_t channels, Norm norm) {
  ConvLayer::Options options = decoder_conv(channels, channels, norm);
  if (norm == Norm::kWeight) options.conv.weight = Init::pytorch_default(9 * channels);
  options.gamma_init = 0;
  return options;
}

}  // namespace

ConvLayer::ConvLayer(const Options& options)
    : conv_(*this, "0", without_needless_bias(options.conv)) {
  if (options.conv.norm != Norm::kBatch) return;
  bn_.emplace(
      *this, "1",
      BatchNorm::Options{options.conv.out_channels, {kDecoderNormBias}, {options.gamma_init}});
  conv_.follow_with(*bn_);
}

ConvLayer::Options decoder_conv(int64_t in, int64_t out, Norm norm) {
  Conv::Options conv{.in_channels = in, .out_channels = out, .norm = norm};
  if (norm == Norm::kWeight) conv.weight = Init::kaiming_uniform(9 * in);
  return {conv};
}

ShuffleUpsample::ShuffleUpsample(const Options& options)
    : conv_(*this, "0",
            {{.in_channels = options.in_channels,
              .out_channels = 4 * options.out_channels,
              .size = 1,
              .weight = Init::kaiming(options.in_channels, 4),
              .norm = options.norm}}),
      blur_(options.blur) {}

SelfAttention::SelfAttention(const Options& options)
    : query_(*this, "query.0", projection(options.channels, options.channels / 8)),
      key_(*this, "key.0", projection(options.channels, options.channels / 8)),
      value_(*this, "value.0", projection(options.channels, options.channels)),
      gamma_{Parameter::kGain, {1}, Init::constant(0)} {
  declare("gamma", gamma_);
}

Tensor SelfAttention::forward(const Tensor& x) const {
  const Tensor query = query_(x);
  const Tensor key = key_(x);
  return gated_sum(attention(query, key, value_(x)), gamma_.operand, x);
}

UnetBlock::UnetBlock(const Options& options)
    : shuf_(*this, "shuf",
            {options.deep_channels, options.deep_channels / 2, options.decoder.norm,
             options.decoder.blur}),
      bn_(*this, "bn", {options.skip_channels, {kDecoderNormBias}}),
      conv1_(*this, "conv1",
             decoder_conv(options.deep_channels / 2 + options.skip_channels, options.out_channels,
                          options.decoder.norm)),
      conv2_(*this, "conv2",
             decoder_conv(options.out_channels, options.out_channels, options.decoder.norm)) {
  if (!options.decoder.self_attention) return;
  attention_.emplace(*this, options.decoder.norm == Norm::kBatch ? "conv2.3" : "conv2.2",
                     SelfAttention::Options{options.out_channels});
}

Tensor UnetBlock::join(const Tensor& deep, const Tensor& skip) const {
  // fastai's ReLU follows the join, but the upsampled half has been through one already.
  const BatchNormOperands norm = bn_.operands();
  return unet::join(shuf_(deep), skip, &norm);
}

Tensor UnetBlock::mix(Tensor x) const {
  x = conv1_(x);
  x = conv2_(x);
  return attention_ ? (*attention_)(x) : x;
}

ResBlock::ResBlock(const Options& options)
    : first_(*this, "convpath.0", decoder_conv(options.channels, options.channels, options.norm)),
      second_(*this, "convpath.1", last_of_path(options.channels, options.norm)) {}

}  // namespace unet
