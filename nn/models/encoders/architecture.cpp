#include "nn/models/encoders/architecture.h"

#include <fmt/format.h>

#include <vector>

#include "core/error.h"
#include "core/format.h"

namespace unet {

std::span<const Architecture> architectures() {
  static constexpr std::array<Architecture, 7> kAll{{
      {"resnet18", 64, {64, 128, 256, 512}, {2, 2, 2, 2}, "timm/resnet18.tv_in1k"},
      {"resnet34", 64, {64, 128, 256, 512}, {3, 4, 6, 3}, "timm/resnet34.tv_in1k"},
      {"resnet50", 64, {256, 512, 1024, 2048}, {3, 4, 6, 3}, "timm/resnet50.tv2_in1k", true},
      {"xresnet18", 64, {64, 128, 256, 512}, {2, 2, 2, 2}, "timm/resnet18d.ra2_in1k", false, true},
      {"xresnet34", 64, {64, 128, 256, 512}, {3, 4, 6, 3}, "timm/resnet34d.ra2_in1k", false, true},
      {"xresnet50",
       64,
       {256, 512, 1024, 2048},
       {3, 4, 6, 3},
       "timm/resnet50d.ra2_in1k",
       true,
       true},
      {"tiny", 16, {16, 32, 64, 64}, {1, 1, 1, 1}, ""},
  }};
  return kAll;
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
