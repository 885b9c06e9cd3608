#include "nn/models/encoders/architecture.h"

#include <fmt/format.h>

#include <vector>

#include "core/error.h"
#include "core/format.h"
#include "nn/models/encoders/convnext.h"
#include "nn/models/encoders/efficientnet.h"
#include "nn/models/encoders/resnet.h"

namespace unet {

std::span<const Architecture> architectures() {
  static const std::vector<Architecture> all{
      {"resnet18", "timm/resnet18.tv_in1k", resnet({.blocks = {2, 2, 2, 2}}), "resnet18"},
      {"resnet34", "timm/resnet34.tv_in1k", resnet({.blocks = {3, 4, 6, 3}}), "resnet34"},
      {"resnet50", "timm/resnet50.tv2_in1k", resnet({.blocks = {3, 4, 6, 3}, .bottlenecks = true}),
       "resnet50"},
      {"xresnet18", "timm/resnet18d.ra2_in1k", resnet({.blocks = {2, 2, 2, 2}, .resnet_d = true}),
       "tu-resnet18d"},
      {"xresnet34", "timm/resnet34d.ra2_in1k", resnet({.blocks = {3, 4, 6, 3}, .resnet_d = true}),
       "tu-resnet34d"},
      {"xresnet50", "timm/resnet50d.ra2_in1k",
       resnet({.blocks = {3, 4, 6, 3}, .bottlenecks = true, .resnet_d = true}), "tu-resnet50d"},
      {"convnext_atto", "timm/convnext_atto.d2_in1k", convnext({{2, 2, 6, 2}, 40, true}),
       "tu-convnext_atto"},
      {"convnext_tiny", "timm/convnext_tiny.in12k_ft_in1k", convnext({{3, 3, 9, 3}, 96}),
       "tu-convnext_tiny"},
      {"efficientnet_b0", "timm/efficientnet_b0.ra_in1k", efficientnet({}), "tu-efficientnet_b0"},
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
