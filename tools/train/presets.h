#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "core/named.h"

namespace unet::tools {
enum class Preset : uint8_t { kFastai, kFast, kAccurate, kNnUNet };
}  // namespace unet::tools

template <>
inline constexpr std::array unet::kNames<unet::tools::Preset>{"fastai", "fast", "accurate",
                                                              "nnunet"};

namespace unet::tools {

struct TrainArguments;

/// Sets the options that the preset or the optimiser has a value for and that were not given.
void apply_preset(TrainArguments& arguments);

bool preset_sets(const TrainArguments& arguments, const std::string& option);

}  // namespace unet::tools
