#pragma once

#include <memory>

#include "tests/support/array.h"
#include "tests/support/target.h"

namespace unet::test {

inline Array rows_of(const Array& whole, Interval rows) {
  return Array::of(whole.shape.with_height(rows.size()),
                   [&](int64_t n, int64_t y, int64_t x, int64_t c) {
                     return whole.at(n, rows.first + y, x, c);
                   });
}

/// The rank's own device once more, with no peers.
inline std::unique_ptr<Context> alone(const Target& target, const Context& rank) {
  Target own = target;
  if (own.device.gpu) own.device.gpu = rank.communicator().rank();
  return own.open({.threads = 1, .workspace_bytes = 8 << 20});
}

}  // namespace unet::test
