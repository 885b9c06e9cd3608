#pragma once

#include <cmath>

#include "tests/support/array.h"

namespace unet::test {

struct Moments {
  Array mean;
  Array variance;
};

inline Moments naive_moments(const Array& x) {
  const auto count = static_cast<double>(x.shape.pixels());
  Moments m{{Shape::vector(x.shape.c)}, {Shape::vector(x.shape.c)}};
  for (size_t i = 0; i < x.values.size(); ++i) m.mean.values[i % x.shape.c] += x.values[i] / count;
  for (size_t i = 0; i < x.values.size(); ++i) {
    m.variance.values[i % x.shape.c] +=
        std::pow(x.values[i] - m.mean.values[i % x.shape.c], 2) / count;
  }
  return m;
}

inline Array naive_norm(const Array& x, const Moments& m, const Array& weight, const Array& bias) {
  return Array::of(x.shape, [&](auto n, auto y, auto s, auto c) {
    return (x.at(n, y, s, c) - m.mean.values[c]) / std::sqrt(m.variance.values[c] + 1e-5) *
               weight.values[c] +
           bias.values[c];
  });
}

inline Array naive_silu(Array x) {
  for (double& value : x.values) value /= 1 + std::exp(-value);
  return x;
}

}  // namespace unet::test
