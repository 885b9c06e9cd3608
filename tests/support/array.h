#pragma once

#include <cstdint>
#include <vector>

#include "core/tensor.h"

namespace unet::test {

/// NHWC in double precision, on the host, with no padding: what references compute with.
struct Array {
  Shape shape;
  std::vector<double> values = std::vector<double>(shape.pixels() * shape.c);

  double& at(int64_t n, int64_t y, int64_t x, int64_t c) {
    return values[((n * shape.h + y) * shape.w + x) * shape.c + c];
  }
  double at(int64_t n, int64_t y, int64_t x, int64_t c) const {
    return values[((n * shape.h + y) * shape.w + x) * shape.c + c];
  }

  /// The array of value(n, y, x, c).
  template <class Function>
  static Array of(Shape shape, const Function& value) {
    Array array{shape};
    for (int64_t i = 0; i < std::ssize(array.values); ++i) {
      const int64_t pixel = i / shape.c;
      array.values[i] = value(pixel / (shape.h * shape.w), pixel / shape.w % shape.h,
                              pixel % shape.w, i % shape.c);
    }
    return array;
  }

  static Array normal(Shape shape, uint64_t seed, double deviation = 1, double mean = 0);

  /// The nearest values that `dtype` can hold.
  Array rounded(DType dtype) const;
};

/// a + factor · b.
Array add(Array a, const Array& b, double factor = 1);
double dot(const Array& a, const Array& b);
double norm(const Array& a);
/// The largest difference over the largest value of `want`. NaN gives infinity.
double relative_error(const Array& got, const Array& want);

/// `images` may exceed the array's, for a filter's rows of padding.
Tensor upload(Context& context, const Array& array, DType dtype, int64_t images = 0);
/// The first `images`, or all. Fails the test unless the rest, and all padding, is zero.
Array download(const Tensor& tensor, int64_t images = 0);

}  // namespace unet::test
