#pragma once

#include <hwy/highway.h>

#include "kernels/window.h"
#include "tests/support/op_case.h"

namespace unet::test {

inline Array naive_conv(const Array& x, const Array& w, const kernels::Window& window) {
  const kernels::Padding& p = window.padding;
  const Shape out{x.shape.n, (x.shape.h + p.top + p.bottom - window.size) / window.stride + 1,
                  (x.shape.w + p.left + p.right - window.size) / window.stride + 1, w.shape.n};
  return Array::of(out, [&](int64_t n, int64_t y, int64_t column, int64_t k) {
    double sum = 0;
    for (int64_t r = 0; r < window.size; ++r) {
      for (int64_t s = 0; s < window.size; ++s) {
        const int64_t in_y = y * window.stride + r - p.top;
        const int64_t in_x = column * window.stride + s - p.left;
        if (in_y < 0 || in_y >= x.shape.h || in_x < 0 || in_x >= x.shape.w) continue;
        for (int64_t c = 0; c < x.shape.c; ++c) sum += x.at(n, in_y, in_x, c) * w.at(k, r, s, c);
      }
    }
    return sum;
  });
}

inline Array with_bias(const Array& y, const Array& bias) {
  return Array::of(
      y.shape, [&](auto n, auto r, auto s, auto c) { return y.at(n, r, s, c) + bias.values[c]; });
}

inline void check_at_every_vector_width(const std::vector<OpCase>& cases) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    for (const OpCase& op : cases) check_op(op, {});
  }
  hwy::SetSupportedTargetsForTest(0);
}

inline void check_that_threads_change_no_bit(const std::vector<OpCase>& cases) {
  for (const OpCase& op : cases) {
    const auto results = [&](int threads) {
      const auto context = Target{}.open({.threads = threads});
      return run_op(op, *context);
    };
    const auto alone = results(1);
    for (const int threads : {3, 64})
      EXPECT_TRUE(results(threads) == alone) << op << ' ' << threads;
  }
}

}  // namespace unet::test
