#include "tests/support/resize.h"

#include <algorithm>
#include <cmath>

namespace unet::test {
namespace {

/// One pass along the rows, which also transposes: twice makes the whole resize.
Array naive_pass(const Array& in, int64_t width) {
  const double scale = static_cast<double>(in.shape.w) / static_cast<double>(width);
  return Array::of({1, width, in.shape.h, in.shape.c}, [&](auto, int64_t x, int64_t y, int64_t c) {
    double sum = 0;
    double total = 0;
    for (int64_t i = 0; i < in.shape.w; ++i) {
      const double distance = static_cast<double>(i) + 0.5 - (static_cast<double>(x) + 0.5) * scale;
      const double weight = std::max(1 - std::abs(distance) / std::max(scale, 1.0), 0.0);
      sum += weight * in.at(0, y, i, c);
      total += weight;
    }
    return std::floor(sum / total + 0.5 + 1e-9);
  });
}

}  // namespace

Array naive_resize(const Array& image, Extent size) {
  return naive_pass(naive_pass(image, size.w), size.h);
}

}  // namespace unet::test
