#include "nn/models/resnet.h"

#include <fmt/core.h>

#include "nn/ops/max_pool.h"

namespace unet {
namespace {

/// No bias, since a norm follows; the variance is set by the fan-out.
Conv::Options encoder_conv(int64_t in, int64_t out, int64_t size, int64_t stride) {
  return {in, out, size, stride, Init::kaiming(out * size * size), std::nullopt};
}

}  // namespace

BasicBlock::BasicBlock(const Options& options)
    : conv1_(*this, "conv1",
             encoder_conv(options.in_channels, options.out_channels, 3, options.stride)),
      bn1_(*this, "bn1", {options.out_channels}),
      conv2_(*this, "conv2", encoder_conv(options.out_channels, options.out_channels, 3, 1)),
      bn2_(*this, "bn2", {options.out_channels}) {
  if (options.stride == 1 && options.in_channels == options.out_channels) return;
  shortcut_conv_.emplace(
      *this, "downsample.0",
      encoder_conv(options.in_channels, options.out_channels, 1, options.stride));
  shortcut_bn_.emplace(*this, "downsample.1", BatchNorm::Options{options.out_channels});
}

Tensor BasicBlock::forward(const Tensor& x) const {
  const Tensor path = conv2_(bn1_(conv1_(x), Finish{.relu = true}));
  const Tensor shortcut = shortcut_conv_ ? (*shortcut_bn_)((*shortcut_conv_)(x)) : x;
  return bn2_(path, Finish{.residual = shortcut, .relu = true});
}

ResNet::ResNet(const Options& options)
    : stem_conv_(*this, "0", encoder_conv(options.bands, options.architecture.stem_channels, 7, 2)),
      stem_bn_(*this, "1", {options.architecture.stem_channels}) {
  stem_conv_.set_group(0);
  stem_bn_.set_group(0);
  channels_[0] = options.architecture.stem_channels;

  for (int stage = 0; stage < kLevels - 1; ++stage) {
    const int64_t width = channels_[stage + 1] = options.architecture.stage_channels[stage];
    for (int block = 0; block < options.architecture.stage_blocks[stage]; ++block) {
      const BasicBlock::Options shape{.in_channels = block == 0 ? channels_[stage] : width,
                                      .out_channels = width,
                                      .stride = block == 0 && stage > 0 ? 2 : 1};
      // Children 2 and 3 are the stem's ReLU and pool.
      stages_[stage].emplace_back(*this, fmt::format("{}.{}", stage + 4, block), shape);
      stages_[stage].back().set_group(stage / 2);
    }
  }
}

ResNet::Features ResNet::forward(const Tensor& images) const {
  Features features;
  features[0] = stem_bn_(stem_conv_(images), Finish{.relu = true});
  Tensor x = max_pool(features[0], Window::same(3, 2));
  for (int stage = 0; stage < kLevels - 1; ++stage) {
    for (const Child<BasicBlock>& block : stages_[stage]) x = block(x);
    features[stage + 1] = x;
  }
  return features;
}

}  // namespace unet
