#include "nn/models/nnunet/nnunet.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/format.h"

namespace unet {

using nnunet::Block;
using nnunet::Conv3d;
using nnunet::ConvStack;
using nnunet::ConvTranspose3d;
using nnunet::LayerOptions;
using nnunet::ResidualBlock;

NnUNet::NnUNet(NnUNetOptions options, int64_t channels, int64_t outputs)
    : options_(std::move(options)) {
  const int64_t stages = options_.stages();
  if (stages < 2) throw InputError("a U-Net needs two stages or more, not {}", stages);
  const Index3& patch = options_.patch_size;
  const Index3 stride = options_.total_stride(stages - 1);
  if (patch[0] % stride[0] != 0 || patch[1] % stride[1] != 0 || patch[2] % stride[2] != 0) {
    throw InputError("a patch of {}x{}x{} is no multiple of the network's stride, {}x{}x{}",
                     patch[0], patch[1], patch[2], stride[0], stride[1], stride[2]);
  }

  for (int64_t stage = 0; stage < stages; ++stage)
    encoder_.push_back(make_stage(stage, stage == 0 ? channels : options_.features[stage - 1]));
  for (int64_t level = 0; level < stages - 1; ++level)
    decoder_.push_back(make_level(level, outputs));
  if (decoder_.size() == 1) return;
  for (const auto& [name, parameter] : decoder_.front().head->parameters())
    parameter->unused = true;
}

Extent NnUNet::slice_of(int64_t stage) const {
  const Index3 stride = options_.total_stride(stage);
  return {options_.patch_size[1] / stride[1], options_.patch_size[2] / stride[2]};
}

NnUNet::Stage NnUNet::make_stage(int64_t stage, int64_t channels) {
  const int64_t depth = options_.encoder_depths[stage];
  LayerOptions layer{channels,
                     options_.features[stage],
                     {slice_of(stage - 1), options_.kernel_sizes[stage], options_.strides[stage]},
                     options_.is_2d};
  if (!options_.residual) {
    return {&adopt(fmt::format("encoder.stages.{}.0", stage),
                   std::make_unique<ConvStack>(ConvStack::Options{layer, depth}))};
  }

  Stage blocks;
  if (stage == 0) {
    LayerOptions stem = layer;
    stem.window.stride = {1, 1, 1};
    blocks.push_back(
        &adopt("encoder.stem", std::make_unique<ConvStack>(ConvStack::Options{stem, 1})));
    layer.in_channels = layer.out_channels;
  }
  for (int64_t block = 0; block < depth; ++block, layer = following(layer)) {
    blocks.push_back(&adopt(fmt::format("encoder.stages.{}.blocks.{}", stage, block),
                            std::make_unique<ResidualBlock>(layer)));
  }
  return blocks;
}

NnUNet::Level NnUNet::make_level(int64_t level, int64_t outputs) {
  const int64_t stage = options_.stages() - 2 - level;  // That of its skip.
  const int64_t width = options_.features[stage];
  const bool is_2d = options_.is_2d;
  const LayerOptions up{options_.features[stage + 1],
                        width,
                        {.slice = slice_of(stage + 1), .stride = options_.strides[stage + 1]},
                        is_2d};
  const ConvStack::Options convs{
      {2 * width, width, {slice_of(stage), options_.kernel_sizes[stage]}, is_2d},
      options_.decoder_depths[level]};
  const LayerOptions head{width, outputs, {slice_of(stage)}, is_2d};

  const auto named = [&](const char* list) { return fmt::format("decoder.{}.{}", list, level); };
  return {&adopt(named("transpconvs"), std::make_unique<ConvTranspose3d>(up)),
          &adopt(named("stages"), std::make_unique<ConvStack>(convs)),
          &adopt(named("seg_layers"), std::make_unique<Conv3d>(head))};
}

ModelTraits NnUNet::traits() const {
  using enum Recomputed;
  return {.recomputable = SetOf<Recomputed>::of({kEncoder, kDecoder}),
          .capturable = true,
          .row_unit = options_.is_2d ? 0 : options_.total_stride(options_.stages() - 1)[0],
          .head_prefix = "decoder.seg_layers.",
          .family = options_.residual ? "ResidualEncoderUNet" : "PlainConvUNet"};
}

Tensor NnUNet::forward(const Tensor& patches) const { return logits(patches, 1).front(); }

std::vector<Tensor> NnUNet::forward_all(const Tensor& patches) const {
  return logits(patches, std::max<int64_t>(std::ssize(decoder_) - 1, 1));
}

// Each map is dropped as soon as the next is made, since inference keeps nothing else alive.
std::vector<Tensor> NnUNet::logits(const Tensor& patches, int64_t heads) const {
  std::vector<Tensor> skips;
  Tensor x = patches;
  for (const Stage& stage : encoder_) {
    if (&stage != &encoder_.front()) skips.push_back(x);
    for (const Block* block : stage) {
      const auto run = [block](Tensor input) { return block->forward(std::move(input)); };
      x = recomputable(Recomputed::kEncoder, run, std::move(x));
    }
  }

  std::vector<Tensor> results;
  for (const Level& level : decoder_) {
    const auto run = [&level](Tensor deep, const Tensor& skip) {
      deep = level.up->forward(deep, skip);
      return level.convs->forward(std::move(deep));
    };
    x = recomputable(Recomputed::kDecoder, run, std::move(x), skips.back());
    skips.pop_back();
    if (std::ssize(skips) < heads) results.insert(results.begin(), level.head->forward(x));
  }
  return results;
}

}  // namespace unet
