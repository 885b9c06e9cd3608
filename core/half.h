#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace unet {

/// IEEE binary16 on the host, for files and casts. Conversion rounds to nearest, ties to even.
struct Half {
  uint16_t bits;

  Half() = default;

  explicit Half(float value) {
    const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16) & 0x8000;
    const float magnitude = std::fabs(value);
    const auto wide = std::bit_cast<uint32_t>(magnitude);
    uint32_t rest = 0;
    if (std::isnan(value)) {
      rest = 0x7E00;
    } else if (magnitude >= 65520.0F) {
      rest = 0x7C00;
    } else if (magnitude < 0x1p-14F) {  // A subnormal counts units of 2^-24.
      rest = static_cast<uint32_t>(std::nearbyint(magnitude * 0x1p24F));
    } else {
      rest = (wide - (112U << 23) + 0xFFF + ((wide >> 13) & 1)) >> 13;
    }
    bits = static_cast<uint16_t>(sign | rest);
  }

  explicit operator float() const {
    const uint32_t rest = bits & 0x7FFFU;
    const uint32_t rebias = rest >= 0x7C00 ? 224 : 112;
    const float magnitude = rest < 0x400 ? static_cast<float>(rest) * 0x1p-24F
                                         : std::bit_cast<float>((rest << 13) + (rebias << 23));
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }
};

/// bfloat16 on the host: the upper half of a float, rounded to nearest, ties to even.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;

  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const uint32_t rounded = (wide + 0x7FFF + ((wide >> 16) & 1)) >> 16;
    bits = static_cast<uint16_t>(std::isnan(value) ? 0x7FC0 : rounded);
  }

  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace unet
