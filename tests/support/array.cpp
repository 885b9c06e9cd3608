#include "tests/support/array.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/half.h"
#include "core/random.h"

namespace unet::test {
namespace {

template <class Visit>
void with_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::kF32: return visit(float{});
    case DType::kF16: return visit(Half{});
    case DType::kBF16: return visit(BFloat16{});
    case DType::kF64: return visit(double{});
    case DType::kU8: return visit(uint8_t{});
    case DType::kI64: return visit(int64_t{});
  }
}

/// The 16-bit types convert only to and from float.
template <class T>
using Via = std::conditional_t<std::is_class_v<T>, float, T>;

}  // namespace

Array Array::normal(Shape shape, uint64_t seed, double deviation, double mean) {
  Array array{shape};
  for (size_t i = 0; i < array.values.size(); ++i) {
    array.values[i] = mean + deviation * Random(seed).normal(i);
  }
  return array;
}

Array Array::rounded(DType dtype) const {
  Array result = *this;
  with_type(dtype, [&]<class T>(T) {
    for (double& value : result.values) value = static_cast<double>(Via<T>(T(Via<T>(value))));
  });
  return result;
}

Array add(Array a, const Array& b, double factor) {
  for (size_t i = 0; i < a.values.size(); ++i) a.values[i] += factor * b.values.at(i);
  return a;
}

double dot(const Array& a, const Array& b) {
  return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0);
}

double norm(const Array& a) { return std::sqrt(dot(a, a)); }

double relative_error(const Array& got, const Array& want) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (got.shape != want.shape) return kInfinity;
  double difference = 0;
  double largest = std::numeric_limits<double>::min();
  for (size_t i = 0; i < got.values.size(); ++i) {
    if (std::isnan(got.values[i] - want.values[i])) return kInfinity;
    difference = std::max(difference, std::abs(got.values[i] - want.values[i]));
    largest = std::max(largest, std::abs(want.values[i]));
  }
  return difference / largest;
}

Tensor upload(Context& context, const Array& array, DType dtype, int64_t images) {
  const Shape shape = array.shape.with_batch(std::max(images, array.shape.n));
  Tensor tensor = Tensor::empty(context, shape, dtype);
  with_type(dtype, [&]<class T>(T) {
    std::vector<T> stored(tensor.view().elements());
    for (int64_t i = 0; i < std::ssize(array.values); ++i) {
      stored[i / shape.c * shape.pitch(dtype) + i % shape.c] = T(Via<T>(array.values[i]));
    }
    tensor.write(stored);
  });
  return tensor;
}

Array download(const Tensor& tensor, int64_t images) {
  Array array{images > 0 ? tensor.shape().with_batch(images) : tensor.shape()};
  const int64_t pitch = tensor.view().pitch;
  int64_t dirty_padding = 0;
  with_type(tensor.dtype(), [&]<class T>(T) {
    const std::vector<T> stored = tensor.read<T>();
    for (int64_t i = 0; i < std::ssize(stored); ++i) {
      const auto value = static_cast<double>(Via<T>(stored[i]));
      if (i % pitch < array.shape.c && i / pitch < array.shape.pixels()) {
        array.values[i / pitch * array.shape.c + i % pitch] = value;
      } else if (value != 0) {
        ++dirty_padding;
      }
    }
  });
  EXPECT_EQ(dirty_padding, 0) << "values in the padding";
  return array;
}

}  // namespace unet::test
