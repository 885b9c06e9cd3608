#include "nn/models/encoders/resnet.h"

#include <deque>

#include "core/format.h"
#include "nn/layers/conv.h"
#include "nn/ops/max_pool.h"
#include "nn/ops/pools.h"

namespace unet {

namespace {

class ResNet final : public Encoder {
 public:
  ResNet(const ResNetOptions& options, int64_t bands);

  std::vector<FeatureInfo> features() const override { return features_; }
  Tensor stage(int index, Tensor x) const override;
  KeyMap hub_names() const override;
  KeyMap smp_names() const override {
    return options_.resnet_d ? Encoder::smp_names() : hub_names();
  }

 private:
  /// What fastai calls a layer, and what torchvision's ResNets and timm's "d" ones do.
  struct Name {
    std::string own;
    std::string on_hub;
  };

  /// A convolution and its batch norm.
  struct Unit {
    Unit(ResNet& parent, const std::array<Name, 2>& names, const Conv::Options& options,
         double gamma_init)
        : conv(parent, names[0].own, options),
          bn(parent, names[1].own, {options.out_channels, {0}, {gamma_init}}) {
      conv.follow_with(bn);
    }
    Tensor operator()(const Tensor& x, const Finish& finish) const { return conv(x, finish); }

    Child<Conv> conv;
    Child<BatchNorm> bn;
  };

  struct Block {
    std::vector<const Unit*> path;
    const Unit* shortcut = nullptr;
    bool halves_shortcut = false;

    Tensor operator()(const Tensor& x) const;
  };

  /// In, out, size and stride.
  using Filter = std::array<int64_t, 4>;

  const Unit* add_unit(const std::array<Name, 2>& names, const Filter& filter, int group,
                       double gamma_init = 1);
  void add_stem(int64_t bands);
  void add_block(int layer, int index);

  ResNetOptions options_;
  std::vector<FeatureInfo> features_;
  KeyMap layer_names_;
  std::deque<Unit> units_;
  std::vector<const Unit*> stem_;
  std::array<std::vector<Block>, 4> layers_;
};

Tensor ResNet::Block::operator()(const Tensor& x) const {
  Tensor y = x;
  for (size_t i = 0; i + 1 < path.size(); ++i) y = (*path[i])(y, {.relu = true});
  Tensor residual = halves_shortcut ? halve(x) : x;
  if (shortcut != nullptr) residual = (*shortcut)(residual, {});
  return (*path.back())(y, {.residual = residual, .relu = true});
}

ResNet::ResNet(const ResNetOptions& options, int64_t bands) : options_(options) {
  for (size_t i = 0; i < options.widths.size(); ++i)
    features_.push_back({options.widths[i] * (options.bottlenecks && i > 0 ? 4 : 1), 2 << i});
  add_stem(bands);
  for (int layer = 0; layer < std::ssize(layers_); ++layer) {
    for (int index = 0; index < options.blocks[layer]; ++index) add_block(layer, index);
  }
}

const ResNet::Unit* ResNet::add_unit(const std::array<Name, 2>& names, const Filter& filter,
                                     int group, double gamma_init) {
  const auto [in, out, size, stride] = filter;
  // No bias, since a norm follows. torchvision sets the variance by the fan-out.
  const Init weight = Init::kaiming((options_.resnet_d ? in : out) * size * size);
  const Unit& unit = units_.emplace_back(
      *this, names, Conv::Options{in, out, size, stride, weight, std::nullopt}, gamma_init);
  unit.conv.set_group(group);
  unit.bn.set_group(group);
  for (const Name& name : names) layer_names_.emplace(name.own, name.on_hub);
  return &unit;
}

void ResNet::add_stem(int64_t bands) {
  const int64_t width = features_[0].channels;
  if (!options_.resnet_d) {
    stem_ = {add_unit({{{"0", "conv1"}, {"1", "bn1"}}}, {bands, width, 7, 2}, 0)};
    return;
  }
  stem_ = {add_unit({{{"0.0", "conv1.0"}, {"0.1", "conv1.1"}}}, {bands, width / 2, 3, 2}, 0),
           add_unit({{{"1.0", "conv1.3"}, {"1.1", "conv1.4"}}}, {width / 2, width / 2, 3, 1}, 0),
           add_unit({{{"2.0", "conv1.6"}, {"2.1", "bn1"}}}, {width / 2, width, 3, 1}, 0)};
}

void ResNet::add_block(int layer, int index) {
  const bool resnet_d = options_.resnet_d;
  const int group = resnet_d ? 1 : layer / 2;
  const int64_t out = features_[layer + 1].channels;
  const int64_t in = index == 0 ? features_[layer].channels : out;
  const int64_t stride = index == 0 && layer > 0 ? 2 : 1;
  // Children 0 to 3 are the stem and its pool.
  const auto name = [&](const std::string& in_xresnet, const std::string& on_hub) {
    return Name{fmt::format("{}.{}.{}", layer + 4, index, resnet_d ? in_xresnet : on_hub),
                fmt::format("layer{}.{}.{}", layer + 1, index, on_hub)};
  };

  const std::vector<Filter> path =
      options_.bottlenecks ? std::vector<Filter>{{in, out / 4, 1, 1},
                                                 {out / 4, out / 4, 3, stride},
                                                 {out / 4, out, 1, 1}}
                           : std::vector<Filter>{{in, out, 3, stride}, {out, out, 3, 1}};
  Block& block = layers_[layer].emplace_back();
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

Tensor ResNet::stage(int index, Tensor x) const {
  if (index == 0) {
    for (const Unit* unit : stem_) x = (*unit)(x, {.relu = true});
    return x;
  }
  if (index == 1) x = max_pool(x, Window::same(3, 2));
  for (const Block& block : layers_[index - 1]) x = block(x);
  return x;
}

KeyMap ResNet::hub_names() const {
  KeyMap names;
  for (const auto& [name, parameter] : parameters()) {
    const size_t dot = name.rfind('.');
    names.emplace(name, layer_names_.at(name.substr(0, dot)) + name.substr(dot));
  }
  return names;
}

}  // namespace

std::function<std::unique_ptr<Encoder>(int64_t)> resnet(const ResNetOptions& options) {
  return [options](int64_t bands) { return std::make_unique<ResNet>(options, bands); };
}

}  // namespace unet
