#pragma once

#include <array>
#include <cstdint>
#include "core/named.h"

namespace unet {

enum class Task : uint8_t {
  kSegment,   ///< A class for each pixel.
  kRestore,   ///< An image for each image.
  kClassify,  ///< A class for each image.
};

template <>
inline constexpr std::array kNames<Task>{"segment", "restore", "classify"};

/// What is done to a good image, besides reducing it, to make an input of it.
enum class Degradation : uint8_t { kBlur, kNoise, kJpeg };

template <>
inline constexpr std::array kNames<Degradation>{"blur", "noise", "jpeg"};

inline constexpr int64_t kMaxScale = 16;

}  // namespace unet
