#include "nn/models/smp_unet.h"

#include <cmath>
#include <utility>

#include "core/format.h"
#include "nn/models/streamed_tail.h"
#include "nn/ops/resize_concat.h"
#include "nn/ops/resize_conv.h"
#include "nn/ops/resize_nearest.h"

namespace unet {

namespace {

/// The decoder's channels, over its stride.
constexpr int64_t kSmpWidth = 16;

Conv::Options before_norm(int64_t in, int64_t out) {
  return {.in_channels = in,
          .out_channels = out,
          .weight = Init::kaiming_uniform(9 * in),
          .bias = std::nullopt};
}

Conv::Options smp_head(const Network::Options& network) {
  const Init xavier{Init::kUniform,
                    std::sqrt(6.0 / static_cast<double>(9 * (kSmpWidth + network.outputs)))};
  return {.in_channels = kSmpWidth,
          .out_channels = network.outputs,
          .weight = network.adds_input ? Init::constant(0) : xavier};
}

}  // namespace

SmpUNet::Block::Block(const Options& options)
    : first_(*this, "conv1.0", before_norm(options.in_channels, options.out_channels)),
      first_norm_(*this, "conv1.1", {options.out_channels}),
      second_(*this, "conv2.0", before_norm(options.out_channels, options.out_channels)),
      second_norm_(*this, "conv2.1", {options.out_channels}) {
  first_.follow_with(first_norm_);
  second_.follow_with(second_norm_);
}

Tensor SmpUNet::Block::forward(Tensor x, const Tensor& skip) const {
  if (!can_resize_conv(x, skip.extent())) {
    x = resize_concat(x, skip);
    return mix(std::move(x));
  }
  x = first_.forward_resized(x, skip, true);
  return second_(x, Finish{.relu = true});
}

Tensor SmpUNet::Block::forward(Tensor x, const Tensor& images, int64_t stride) const {
  if (!can_resize_conv(x, images.extent() / stride)) {
    x = resize_to_fraction(x, images, stride);
    return mix(std::move(x));
  }
  x = first_.forward_resized(x, {}, true);
  return second_(x, Finish{.relu = true});
}

Tensor SmpUNet::Block::mix(Tensor x) const {
  x = first_(x, Finish{.relu = true});
  return second_(x, Finish{.relu = true});
}

SmpUNet::SmpUNet(const Options& options)
    : outputs_(options.outputs),
      adds_input_(options.adds_input),
      encoder_(adopt_encoder(options.architecture.make(options.bands))),
      blocks_(make_blocks()),
      head_(*this, "segmentation_head.0", smp_head(options)) {}

const Encoder& SmpUNet::adopt_encoder(std::unique_ptr<Encoder> encoder) {
  encoder->parameters().at(0).parameter->repeats_bands = true;
  KeyMap names = encoder->smp_names();
  return adopt("encoder", std::move(encoder), std::move(names));
}

std::deque<Child<SmpUNet::Block>> SmpUNet::make_blocks() {
  const std::vector<FeatureInfo> features = encoder_.halving_features();
  std::deque<Child<Block>> blocks;
  int64_t channels = features.back().channels;
  for (int64_t stride = features.back().stride / 2; stride > 0; stride /= 2) {
    const auto skip = std::ranges::find(features, stride, &FeatureInfo::stride);
    blocks.emplace_back(*this, fmt::format("decoder.blocks.{}", blocks.size()),
                        Block::Options{channels + (skip != features.end() ? skip->channels : 0),
                                       kSmpWidth * stride});
    channels = kSmpWidth * stride;
  }
  return blocks;
}

ModelTraits SmpUNet::traits() const {
  using enum Recomputed;
  return {.recomputable = SetOf<Recomputed>::of({kEncoder, kDecoder}),
          .capturable = true,
          .row_unit = encoder_.features().back().stride,
          .min_side = encoder_.min_side(),
          .tail = this,
          .encoder = &encoder_,
          .head_prefix = "segmentation_head.",
          .family = "U-Net of smp"};
}

Tensor SmpUNet::forward(const Tensor& images) const {
  if (streamed(images.context().mode()) != nullptr)
    return StreamedTail(*this, images, memory_strategy().strip_rows).whole();
  return head(blocks_.back().forward(body(images), images, 1), images);
}

// Each map is dropped as soon as the next is made, since inference keeps nothing else alive.
Tensor SmpUNet::body(const Tensor& images) const {
  std::vector<Tensor> maps = encoder_.forward(images, recomputes(Recomputed::kEncoder));
  Tensor x = std::exchange(maps.back(), {});
  const int last = static_cast<int>(blocks_.size()) - 1;
  for (int index = 0; index < last; ++index) {
    const Block& block = blocks_[index];
    if (const int64_t level = std::ssize(maps) - 2 - index; level >= 0) {
      const auto run = [&block](Tensor deep, const Tensor& skip) {
        return block.forward(std::move(deep), skip);
      };
      x = recomputable(Recomputed::kDecoder, run, std::move(x), std::exchange(maps[level], {}));
    } else {
      const auto run = [&block, stride = 1 << (last - index)](Tensor deep, const Tensor& input) {
        return block.forward(std::move(deep), input, stride);
      };
      x = recomputable(Recomputed::kDecoder, run, std::move(x), images);
    }
  }
  return x;
}

Tensor SmpUNet::tail(Tensor features, const Tensor& images,
                     const kernels::NearestRows& rows) const {
  // The rows are those of a map that has been doubled. Halving a row's index and the scale is
  // exact.
  features = resize_nearest(features, images.extent(),
                            {rows.in_height / 2, rows.out_height, rows.x_top / 2, rows.y_top});
  return head(blocks_.back().mix(std::move(features)), images);
}

Tensor SmpUNet::head(const Tensor& x, const Tensor& images) const {
  return head_(x, Finish{.residual = adds_input_ ? images : Tensor()});
}

}  // namespace unet
