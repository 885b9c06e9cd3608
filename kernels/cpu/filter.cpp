#include "kernels/cpu/filter.h"

#include <algorithm>
#include <cstring>

#include "kernels/cpu/vectorized.h"

namespace unet::kernels::cpu {
namespace {

// Clang ignores an alignment that stands after the equals sign.
using Four __attribute__((vector_size(16), aligned(4))) = float;

void transpose_4x4(const float* from, int64_t from_row, float* to, int64_t to_row) {
  const auto row = [&](int i) { return *reinterpret_cast<const Four*>(from + i * from_row); };
  const auto put = [&](int i, Four value) { *reinterpret_cast<Four*>(to + i * to_row) = value; };
  const Four low01 = __builtin_shufflevector(row(0), row(1), 0, 4, 1, 5);
  const Four high01 = __builtin_shufflevector(row(0), row(1), 2, 6, 3, 7);
  const Four low23 = __builtin_shufflevector(row(2), row(3), 0, 4, 1, 5);
  const Four high23 = __builtin_shufflevector(row(2), row(3), 2, 6, 3, 7);
  put(0, __builtin_shufflevector(low01, low23, 0, 1, 4, 5));
  put(1, __builtin_shufflevector(low01, low23, 2, 3, 6, 7));
  put(2, __builtin_shufflevector(high01, high23, 0, 1, 4, 5));
  put(3, __builtin_shufflevector(high01, high23, 2, 3, 6, 7));
}

}  // namespace

void Filter::pack(int64_t tap, Range depth, Range columns, float* out) const {
  const int64_t taps = w.shape.h * w.shape.w;
  const int64_t row = taps * w.pitch;  // From one output channel of the convolution to the next.
  const int64_t stored = direction == kForward ? w.shape.n : w.pitch;
  const int64_t real = std::clamp<int64_t>(stored - columns.first, 0, columns.count);

  vectorized([&] {
    if (direction == kForward) {
      const float* const from = w.as<float>() + columns.first * row + tap * w.pitch + depth.first;
      for (int64_t column = 0; column < real; column += 4) {
        for (int64_t k = 0; k < depth.count; k += 4) {
          transpose_4x4(from + column * row + k, row, out + k * columns.count + column,
                        columns.count);
        }
      }
    } else {
      const float* const from =
          w.as<float>() + depth.first * row + (taps - 1 - tap) * w.pitch + columns.first;
      for (int64_t k = 0; k < depth.count; ++k) {
        std::memcpy(out + k * columns.count, from + k * row, real * sizeof(float));
      }
    }
  });
  if (real == columns.count) return;
  for (int64_t k = 0; k < depth.count; ++k) {
    std::fill_n(out + k * columns.count + real, columns.count - real, 0.0F);
  }
}

}  // namespace unet::kernels::cpu
