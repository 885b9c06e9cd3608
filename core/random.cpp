#include "core/random.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace unet {

float Random::normal(uint64_t index) const {
  // Box and Muller's transform, on the two halves of one draw.
  const uint64_t word = bits(index);
  const float radius = static_cast<float>((word >> 32) + 1) * 0x1p-32F;
  const float turn = static_cast<float>(word & 0xFFFFFFFF) * 0x1p-32F;
  return std::sqrt(-2 * std::log(radius)) * std::cos(2 * std::numbers::pi_v<float> * turn);
}

std::vector<int64_t> Random::permutation(int64_t count) const {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = count - 1; i > 0; --i) std::swap(order[i], order[bits(i) % (i + 1)]);
  return order;
}

}  // namespace unet
