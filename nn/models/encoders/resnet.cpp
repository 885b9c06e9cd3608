#include "nn/models/encoders/resnet.h"

#include "core/format.h"
#include "core/recompute.h"
#include "nn/ops/max_pool.h"
#include "nn/ops/pools.h"

namespace unet {

ResNet::Unit::Unit(ResNet& parent, const std::array<Name, 2>& names, const Conv::Options& options,
                   double gamma_init)
    : conv(parent, names[0].own, options),
      bn(parent, names[1].own, {options.out_channels, 0, gamma_init}) {
  conv.follow_with(bn);
}

Tensor ResNet::Block::operator()(const Tensor& x) const {
  Tensor y = x;
  for (size_t i = 0; i + 1 < path.size(); ++i) y = (*path[i])(y, {.relu = true});
  Tensor residual = halves_shortcut ? halve(x) : x;
  if (shortcut != nullptr) residual = (*shortcut)(residual, {});
  return (*path.back())(y, {.residual = residual, .relu = true});
}

ResNet::ResNet(const Options& options) : architecture_(options.architecture) {
  channels_[0] = architecture_.stem_channels;
  std::ranges::copy(architecture_.stage_channels, channels_.begin() + 1);
  add_stem(options.bands);
  for (int stage = 0; stage < kLevels - 1; ++stage) {
    for (int index = 0; index < architecture_.stage_blocks[stage]; ++index) add_block(stage, index);
  }
}

const ResNet::Unit* ResNet::add_unit(const std::array<Name, 2>& names, const Filter& filter,
                                     int group, double gamma_init) {
  const auto [in, out, size, stride] = filter;
  // No bias, since a norm follows. torchvision sets the variance by the fan-out.
  const Init weight = Init::kaiming((architecture_.resnet_d ? in : out) * size * size);
  const Unit& unit = units_.emplace_back(
      *this, names, Conv::Options{in, out, size, stride, weight, std::nullopt}, gamma_init);
  unit.conv.set_group(group);
  unit.bn.set_group(group);
  names_.insert(names_.end(), names.begin(), names.end());
  return &unit;
}

void ResNet::add_stem(int64_t bands) {
  const int64_t width = channels_[0];
  if (!architecture_.resnet_d) {
    stem_ = {add_unit({{{"0", "conv1"}, {"1", "bn1"}}}, {bands, width, 7, 2}, 0)};
    return;
  }
  stem_ = {add_unit({{{"0.0", "conv1.0"}, {"0.1", "conv1.1"}}}, {bands, width / 2, 3, 2}, 0),
           add_unit({{{"1.0", "conv1.3"}, {"1.1", "conv1.4"}}}, {width / 2, width / 2, 3, 1}, 0),
           add_unit({{{"2.0", "conv1.6"}, {"2.1", "bn1"}}}, {width / 2, width, 3, 1}, 0)};
}

void ResNet::add_block(int stage, int index) {
  const bool resnet_d = architecture_.resnet_d;
  const int group = resnet_d ? 1 : stage / 2;
  const int64_t out = channels_[stage + 1];
  const int64_t in = index == 0 ? channels_[stage] : out;
  const int64_t stride = index == 0 && stage > 0 ? 2 : 1;
  // Children 0 to 3 are the stem and its pool.
  const auto name = [&](const std::string& in_xresnet, const std::string& on_hub) {
    return Name{fmt::format("{}.{}.{}", stage + 4, index, resnet_d ? in_xresnet : on_hub),
                fmt::format("layer{}.{}.{}", stage + 1, index, on_hub)};
  };

  const std::vector<Filter> path =
      architecture_.bottlenecks ? std::vector<Filter>{{in, out / 4, 1, 1},
                                                      {out / 4, out / 4, 3, stride},
                                                      {out / 4, out, 1, 1}}
                                : std::vector<Filter>{{in, out, 3, stride}, {out, out, 3, 1}};
  Block& block = stages_[stage].emplace_back();
  for (size_t i = 0; i < path.size(); ++i) {
    block.path.push_back(
        add_unit({name(fmt::format("convpath.{}.0", i), fmt::format("conv{}", i + 1)),
                  name(fmt::format("convpath.{}.1", i), fmt::format("bn{}", i + 1))},
                 path[i], group, resnet_d && i + 1 == path.size() ? 0 : 1));
  }

  block.halves_shortcut = resnet_d && stride > 1;
  if (in == out && (stride == 1 || resnet_d)) return;
  const auto part = [&](int i) {
    return name(fmt::format("idpath.{}.{}", stride - 1, i),
                fmt::format("downsample.{}", i + int{resnet_d}));
  };
  block.shortcut = add_unit({part(0), part(1)}, {in, out, 1, resnet_d ? 1 : stride}, group);
}

Tensor ResNet::run_level(int level, Tensor x) const {
  if (level == 0) {
    for (const Unit* unit : stem_) x = (*unit)(x, {.relu = true});
    return x;
  }
  if (level == 1) x = max_pool(x, Window::same(3, 2));
  for (const Block& block : stages_[level - 1]) x = block(x);
  return x;
}

ResNet::Features ResNet::forward(const Tensor& images, bool recomputed) const {
  Features features;
  for (int level = 0; level < kLevels; ++level) {
    const auto run = [this, level](const Tensor& x) { return run_level(level, x); };
    features[level] = recomputed_if(recomputed, run, level == 0 ? images : features[level - 1]);
  }
  return features;
}

}  // namespace unet
