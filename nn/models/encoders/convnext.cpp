#include "nn/models/encoders/convnext.h"

#include <deque>

#include "core/error.h"
#include "core/format.h"
#include "nn/layers/conv.h"
#include "nn/layers/depthwise.h"
#include "nn/layers/layer_norm.h"
#include "nn/ops/activation.h"
#include "nn/ops/layer_scale.h"

namespace unet {

namespace {

constexpr Init kConvNeXtInit{Init::kNormal, 0.02};

class ConvNeXtBlock : public Module {
 public:
  struct Options {
    int64_t channels;
    int axes;  ///< See Conv.
  };

  explicit ConvNeXtBlock(const Options& options)
      : gamma_{Parameter::kGain, {options.channels}, Init::constant(1e-6)},
        conv_(*this, "conv_dw", {options.channels, 7, 1, kConvNeXtInit}),
        norm_(*this, "norm", {options.channels}),
        widen_(*this, "mlp.fc1", linear(options.channels, 4 * options.channels, options.axes)),
        narrow_(*this, "mlp.fc2", linear(4 * options.channels, options.channels, options.axes)) {
    declare("gamma", gamma_);
  }

  Tensor forward(const Tensor& x) const {
    Tensor y = norm_(conv_(x));
    y = widen_.forward_activated(y, Activation::kGelu);
    return layer_scale(narrow_(y), gamma_.operand, x);
  }

 private:
  static Conv::Options linear(int64_t in, int64_t out, int axes) {
    return {
        .in_channels = in, .out_channels = out, .size = 1, .weight = kConvNeXtInit, .axes = axes};
  }

  Parameter gamma_;
  Child<DepthwiseConv> conv_;
  Child<LayerNorm> norm_;
  Child<Conv> widen_, narrow_;
};

class ConvNeXt final : public Encoder {
 public:
  ConvNeXt(const ConvNeXtOptions& options, int64_t bands);

  std::vector<FeatureInfo> features() const override { return features_; }
  Tensor stage(int index, Tensor x) const override;
  KeyMap smp_names() const override;
  int64_t min_side() const override { return features_.back().stride; }

 private:
  std::vector<FeatureInfo> features_;
  // One of each opens a stage.
  std::deque<Child<Conv>> convs_;
  std::deque<Child<LayerNorm>> norms_;
  std::array<std::deque<Child<ConvNeXtBlock>>, 4> blocks_;
};

ConvNeXt::ConvNeXt(const ConvNeXtOptions& options, int64_t bands) {
  for (int index = 0; index < std::ssize(blocks_); ++index) {
    const bool stem = index == 0;
    const int64_t width = options.width << index;
    const int64_t patch = stem ? 4 : 2;
    const int group = index / 2;
    const std::string name = fmt::format("stages.{}.", index);
    features_.push_back({width, 4 << index});
    convs_
        .emplace_back(*this, stem ? "stem.0" : name + "downsample.1",
                      Conv::Options{.in_channels = stem ? bands : width / 2,
                                    .out_channels = width,
                                    .size = patch,
                                    .stride = patch,
                                    .weight = kConvNeXtInit,
                                    .padding = 0})
        .set_group(group);
    norms_
        .emplace_back(*this, stem ? "stem.1" : name + "downsample.0",
                      LayerNorm::Options{stem ? width : width / 2})
        .set_group(group);
    for (int block = 0; block < options.blocks[index]; ++block) {
      blocks_[index]
          .emplace_back(*this, fmt::format("{}blocks.{}", name, block),
                        ConvNeXtBlock::Options{width, options.conv_mlp ? 2 : 0})
          .set_group(group);
    }
  }
  parameters()[0].parameter->repeats_bands = true;
}

Tensor ConvNeXt::stage(int index, Tensor x) const {
  if (const Extent size = x.whole_extent(); index == 0 && std::min(size.h, size.w) < min_side())
    throw InputError("ConvNeXt needs images of at least {0}x{0}, not {1}", min_side(), size);
  x = index == 0 ? norms_[0](convs_[0](x)) : convs_[index](norms_[index](x));
  for (const Child<ConvNeXtBlock>& block : blocks_[index]) x = block(x);
  return x;
}

KeyMap ConvNeXt::smp_names() const {
  // timm flattens its first level for feature extraction: stem.0 becomes stem_0.
  KeyMap names = Encoder::smp_names();
  for (auto& [own, theirs] : names) theirs[theirs.size() - own.size() + own.find('.')] = '_';
  return names;
}

}  // namespace

std::function<std::unique_ptr<Encoder>(int64_t)> convnext(const ConvNeXtOptions& options) {
  return [options](int64_t bands) { return std::make_unique<ConvNeXt>(options, bands); };
}

}  // namespace unet
