#include "tests/sim/convolution.h"

#include <cblas.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/half.h"

namespace unet::sim {
namespace {

template <class Visit>
void with_elements(const ConvTensor& tensor, const Visit& visit) {
  void* const data = tensor.data;
  if (tensor.dtype == DType::kF16) return visit(static_cast<Half*>(data));
  if (tensor.dtype == DType::kBF16) return visit(static_cast<BFloat16*>(data));
  visit(static_cast<float*>(data));
}

/// C += op(A) · op(B), all row-major and dense.
void add_product(bool a_transposed, bool b_transposed, int64_t rows, int64_t columns, int64_t depth,
                 const float* a, const float* b, float* c) {
  const auto m = static_cast<int>(rows);
  const auto n = static_cast<int>(columns);
  const auto k = static_cast<int>(depth);
  cblas_sgemm(CblasRowMajor, a_transposed ? CblasTrans : CblasNoTrans,
              b_transposed ? CblasTrans : CblasNoTrans, m, n, k, 1, a, a_transposed ? m : k, b,
              b_transposed ? k : n, 1, c, n);
}

/// Calls pair(offset in the matrix, offset in x) for each pixel under each tap of some output
/// pixels.
template <class Pair>
void each_tap(const Convolution& conv, int64_t first, int64_t count, const Pair& pair) {
  const auto& [x, w, y] = conv.tensors;
  for (int64_t row = 0; row < count; ++row) {
    const int64_t pixel = first + row;
    const int64_t slice = pixel / (y.h * y.w);
    const int64_t taps = w.d * w.h * w.w;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t in_z = slice % y.d * conv.stride[0] - conv.padding[0] + tap / w.w / w.h;
      const int64_t in_y = pixel / y.w % y.h * conv.stride[1] - conv.padding[1] + tap / w.w % w.h;
      const int64_t in_x = pixel % y.w * conv.stride[2] - conv.padding[2] + tap % w.w;
      if (in_z < 0 || in_z >= x.d || in_y < 0 || in_y >= x.h || in_x < 0 || in_x >= x.w) continue;
      pair((row * taps + tap) * x.c,
           (((slice / y.d * x.d + in_z) * x.h + in_y) * x.w + in_x) * x.c);
    }
  }
}

}  // namespace

std::vector<float> widen(const ConvTensor& tensor, bool tf32) {
  std::vector<float> values(tensor.elements());
  with_elements(tensor, [&](const auto* stored) {
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(stored[i]);
  });
  if (tf32) {
    for (float& value : values)
      value = std::bit_cast<float>(std::bit_cast<uint32_t>(value) & ~0x1FFFU);
  }
  return values;
}

void store(const std::vector<float>& values, const ConvTensor& tensor) {
  with_elements(tensor, [&]<class T>(T* stored) {
    for (size_t i = 0; i < values.size(); ++i) stored[i] = static_cast<T>(values[i]);
  });
}

void Convolution::run() const {
  openblas_set_num_threads(1);  // Its sums would depend on the number.
  std::array<std::vector<float>, 3> values;
  for (const Result part : {kX, kW, kY}) {
    values[part] =
        part == result ? std::vector<float>(tensors[part].elements()) : widen(tensors[part], tf32);
  }

  const int64_t inputs = tensors[kX].c;
  const int64_t outputs = tensors[kY].c;
  const int64_t depth = tensors[kW].elements() / outputs;
  const int64_t pixels = tensors[kY].elements() / outputs;
  constexpr int64_t kSlab = 1024;
  std::vector<float> matrix;
  for (int64_t first = 0; first < pixels; first += kSlab) {
    const int64_t count = std::min(kSlab, pixels - first);
    float* const y = values[kY].data() + first * outputs;
    matrix.assign(count * depth, 0);
    if (result == kX) {
      add_product(false, false, count, depth, outputs, y, values[kW].data(), matrix.data());
      each_tap(*this, first, count, [&](int64_t from, int64_t to) {
        for (int64_t c = 0; c < inputs; ++c) values[kX][to + c] += matrix[from + c];
      });
      continue;
    }
    each_tap(*this, first, count, [&](int64_t to, int64_t from) {
      std::copy_n(&values[kX][from], inputs, &matrix[to]);
    });
    if (result == kY) {
      add_product(false, true, count, outputs, depth, matrix.data(), values[kW].data(), y);
    } else {
      add_product(true, false, outputs, depth, count, y, matrix.data(), values[kW].data());
    }
  }

  for (const std::optional<ConvTensor>& addend : steps) {
    const std::vector<float> terms = addend ? widen(*addend, false) : std::vector<float>();
    for (size_t i = 0; i < values[result].size(); ++i) {
      float& value = values[result][i];
      value = addend ? value + terms[i % terms.size()] : std::fmax(value, 0.0F);
    }
  }

  with_elements(tensors[result], [&]<class T>(T* stored) {
    for (size_t i = 0; i < values[result].size(); ++i) {
      const float old = beta == 0 ? 0 : beta * static_cast<float>(stored[i]);
      stored[i] = static_cast<T>(alpha * values[result][i] + old);
    }
  });
}

}  // namespace unet::sim
