#include "nn/models/encoders/architecture.h"

#include <fmt/format.h>

#include <vector>

#include "core/error.h"
#include "core/format.h"
#include "nn/models/encoders/resnet.h"

namespace unet {

std::span<const Architecture> architectures() {
  static const std::vector<Architecture> all{
      {"resnet18", "timm/resnet18.tv_in1k", resnet({.blocks = {2, 2, 2, 2}})},
      {"resnet34", "timm/resnet34.tv_in1k", resnet({.blocks = {3, 4, 6, 3}})},
      {"resnet50", "timm/resnet50.tv2_in1k", resnet({.blocks = {3, 4, 6, 3}, .bottlenecks = true})},
      {"xresnet18", "timm/resnet18d.ra2_in1k", resnet({.blocks = {2, 2, 2, 2}, .resnet_d = true})},
      {"xresnet34", "timm/resnet34d.ra2_in1k", resnet({.blocks = {3, 4, 6, 3}, .resnet_d = true})},
      {"xresnet50", "timm/resnet50d.ra2_in1k",
       resnet({.blocks = {3, 4, 6, 3}, .bottlenecks = true, .resnet_d = true})},
      {"tiny", "", resnet({.blocks = {1, 1, 1, 1}, .widths = {16, 16, 32, 64, 64}})},
  };
  return all;
}

const Architecture& architecture_named(std::string_view name) {
  std::vector<std::string_view> known;
  for (const Architecture& architecture : architectures()) {
    if (architecture.name == name) return architecture;
    known.push_back(architecture.name);
  }
  throw InputError(
      "unknown architecture '{}'; there are {}. A program's own network opens only in that program",
      name, joined(known));
}

}  // namespace unet
