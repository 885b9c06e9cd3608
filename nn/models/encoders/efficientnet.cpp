#include "nn/models/encoders/efficientnet.h"

#include <array>
#include <cmath>
#include <deque>
#include <optional>

#include "core/format.h"
#include "nn/layers/conv.h"
#include "nn/layers/depthwise.h"
#include "nn/ops/activation.h"
#include "nn/ops/per_image.h"

namespace unet {

namespace {

/// timm sets the variance by the fan-out.
Conv::Options fan_out_conv(int64_t in, int64_t out, int64_t size = 1, int64_t stride = 1) {
  return {in, out, size, stride, Init::kaiming(out * size * size), std::nullopt};
}

/// Scales each channel by a gate that is worked out from the whole image's means.
class SqueezeExcite : public Module {
 public:
  struct Options {
    int64_t channels;
    int64_t reduced;
  };

  explicit SqueezeExcite(const Options& options)
      : reduce_(*this, "conv_reduce",
                {options.channels, options.reduced, 1, 1, Init::kaiming(options.reduced)}),
        expand_(*this, "conv_expand",
                {options.reduced, options.channels, 1, 1, Init::kaiming(options.channels)}) {}

  Tensor forward(const Tensor& x) const {
    return scale_per_image(x, sigmoid(expand_(silu(reduce_(mean_per_image(x))))));
  }

 private:
  Child<Conv> reduce_, expand_;
};

/// MobileNet's block. With an expansion of 1 it lacks the first convolution, and the others take
/// its names.
class InvertedResidual : public Module {
 public:
  struct Options {
    int64_t in, out, expansion, size, stride;
  };

  explicit InvertedResidual(const Options& options)
      : widen_(widening(options)),
        conv_(*this, "conv_dw",
              {.channels = options.in * options.expansion,
               .size = options.size,
               .stride = options.stride,
               .bias = std::nullopt}),
        conv_norm_(*this, widen_ ? "bn2" : "bn1", {options.in * options.expansion}),
        gate_(*this, "se", {options.in * options.expansion, options.in / 4}),
        narrow_(*this, widen_ ? "conv_pwl" : "conv_pw",
                fan_out_conv(options.in * options.expansion, options.out)),
        narrow_norm_(*this, widen_ ? "bn3" : "bn2", {options.out}),
        has_shortcut_(options.in == options.out && options.stride == 1) {
    conv_.follow_with(conv_norm_);
    narrow_.follow_with(narrow_norm_);
  }

  Tensor forward(const Tensor& x) const {
    Tensor y = widen_ ? widen_->conv.forward_activated(x, Activation::kSilu) : x;
    y = conv_(y, /*with_silu=*/true);
    y = gate_(y);
    return narrow_(y, Finish{.residual = has_shortcut_ ? x : Tensor()});
  }

 private:
  struct Widening {
    Widening(Module& parent, int64_t in, int64_t out)
        : conv(parent, "conv_pw", fan_out_conv(in, out)), norm(parent, "bn1", {out}) {
      conv.follow_with(norm);
    }
    Child<Conv> conv;
    Child<BatchNorm> norm;
  };

  std::unique_ptr<Widening> widening(const Options& options) {
    if (options.expansion == 1) return nullptr;
    return std::make_unique<Widening>(*this, options.in, options.in * options.expansion);
  }

  std::unique_ptr<Widening> widen_;
  Child<DepthwiseConv> conv_;
  Child<BatchNorm> conv_norm_;
  Child<SqueezeExcite> gate_;
  Child<Conv> narrow_;
  Child<BatchNorm> narrow_norm_;
  bool has_shortcut_;
};

/// The nearest multiple of 8, unless that is over a tenth short.
int64_t scaled_channels(int channels, double width) {
  const int64_t nearest = std::max<int64_t>(std::llround(channels * width / 8), 1) * 8;
  return static_cast<double>(nearest) < 0.9 * channels * width ? nearest + 8 : nearest;
}

class EfficientNet final : public Encoder {
 public:
  EfficientNet(const EfficientNetOptions& options, int64_t bands);

  std::vector<FeatureInfo> features() const override { return features_; }
  Tensor stage(int index, Tensor x) const override {
    if (index == 0) x = stem_.forward_activated(x, Activation::kSilu);
    for (const Child<InvertedResidual>& block : stages_[index]) x = block(x);
    return x;
  }

 private:
  static constexpr int kStemChannels = 32;

  Child<Conv> stem_;
  Child<BatchNorm> stem_norm_;
  std::vector<FeatureInfo> features_;
  std::array<std::deque<Child<InvertedResidual>>, 5> stages_;  // One for each resolution.
};

EfficientNet::EfficientNet(const EfficientNetOptions& options, int64_t bands)
    : stem_(*this, "conv_stem",
            fan_out_conv(bands, scaled_channels(kStemChannels, options.width), 3, 2)),
      stem_norm_(*this, "bn1", {scaled_channels(kStemChannels, options.width)}),
      features_{{scaled_channels(kStemChannels, options.width), 2}} {
  stem_.follow_with(stem_norm_);
  set_group(0);
  parameters()[0].parameter->repeats_bands = true;

  struct Run {
    int blocks, size, stride, channels;
  };
  constexpr std::array<Run, 7> kRuns{{{1, 3, 1, 16},
                                      {2, 3, 2, 24},
                                      {2, 5, 2, 40},
                                      {3, 3, 2, 80},
                                      {3, 5, 1, 112},
                                      {4, 5, 2, 192},
                                      {1, 3, 1, 320}}};
  for (size_t index = 0; index < kRuns.size(); ++index) {
    const Run& run = kRuns[index];
    if (run.stride == 2)
      features_.push_back({features_.back().channels, 2 * features_.back().stride});
    const int64_t out = scaled_channels(run.channels, options.width);
    for (int block = 0; block < std::ceil(run.blocks * options.depth); ++block) {
      const InvertedResidual::Options shape{std::exchange(features_.back().channels, out), out,
                                            index == 0 ? 1 : 6, run.size,
                                            block == 0 ? run.stride : 1};
      stages_[features_.size() - 1]
          .emplace_back(*this, fmt::format("blocks.{}.{}", index, block), shape)
          .set_group(features_.back().stride <= 8 ? 0 : 1);
    }
  }
}

}  // namespace

std::function<std::unique_ptr<Encoder>(int64_t)> efficientnet(const EfficientNetOptions& options) {
  return [options](int64_t bands) { return std::make_unique<EfficientNet>(options, bands); };
}

}  // namespace unet
