#pragma once

#include <cstddef>
#include <cstdint>

#include "data/image/raster.h"

namespace unet::data {

/// How a file stores a number.
struct StoredNumber {
  enum Kind : uint8_t { kUnsigned, kSigned, kFloat };

  Kind kind = kUnsigned;
  int bits = 8;

  bool is_supported() const;
  /// Unsigned numbers of up to 16 bits stay so, and all others become floats.
  Sample sample() const;

  /// Turns `count` numbers, in the host's byte order, into samples `step` samples apart.
  void unpack(const std::byte* from, int64_t count, std::byte* to, int64_t step) const;
};

}  // namespace unet::data
