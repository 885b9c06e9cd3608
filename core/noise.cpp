#include "core/noise.h"

#include <algorithm>
#include <cmath>

#include "core/half.h"
#include "core/random.h"

namespace unet {
namespace {

template <class T>
void write_noise(const Tensor& tensor, uint64_t seed, float deviation) {
  std::vector<T> values(tensor.view().elements());
  for (size_t i = 0; i < values.size(); ++i) {
    const float steps = std::round(std::clamp(32 * Random(seed).normal(i), -127.0F, 127.0F));
    values[i] = static_cast<T>(std::ldexp(steps, std::ilogb(deviation) - 5));
  }
  tensor.write(values);
}

}  // namespace

void fill_with_noise(const Tensor& tensor, uint64_t seed, float deviation) {
  constexpr int64_t kPeriod = int64_t{65521} * kPackSize;  // A prime, which no row's length shares.
  const int64_t count = tensor.view().elements();
  const Tensor first = tensor.slice(0, Shape::vector(std::min(count, kPeriod)));
  (tensor.dtype() == DType::kF32   ? write_noise<float>
   : tensor.dtype() == DType::kF16 ? write_noise<Half>
                                   : write_noise<BFloat16>)(first, seed, deviation);
  for (int64_t done = kPeriod; done < count; done *= 2) {
    const Shape part = Shape::vector(std::min(done, count - done));
    tensor.context().stream().copy(tensor.slice(0, part).view(),
                                   tensor.slice(done, part).mutable_view());
  }
}

}  // namespace unet
