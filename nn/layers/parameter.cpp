#include "nn/layers/parameter.h"

#include <cmath>
#include <functional>
#include <numeric>

#include "kernels/conv.h"

namespace unet {
namespace {

/// Calls pair(index in a file, index on the device) for every element.
template <class Pair>
void each_position(const Parameter& parameter, const Pair& pair) {
  if (parameter.role != Parameter::kFilter) {
    for (int64_t i = 0; i < parameter.elements(); ++i) pair(i, i);
    return;
  }
  const int64_t inputs = parameter.dims[1];
  const int64_t taps = parameter.dims[2] * parameter.dims[3];
  const int64_t pitch = padded(inputs);
  for (int64_t k = 0; k < parameter.dims[0]; ++k) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t c = 0; c < inputs; ++c) {
        pair((k * inputs + c) * taps + tap, (k * taps + tap) * pitch + c);
      }
    }
  }
}

}  // namespace

Init Init::kaiming(int64_t fan, int64_t copies) {
  return {kNormal, std::sqrt(2.0 / static_cast<double>(fan)), copies};
}

int64_t Parameter::elements() const {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
}

Shape Parameter::stored_shape() const {
  return role == kFilter ? kernels::filter_shape(dims[0], dims[2], dims[1])
                         : Shape::vector(elements());
}

std::vector<float> Parameter::draw(const Random& random) const {
  std::vector<float> values(elements(), static_cast<float>(init.scale));
  if (init.kind == Init::kConstant) return values;
  const int64_t row = elements() / dims[0];
  for (int64_t k = 0; k < dims[0]; ++k) {
    for (int64_t i = 0; i < row; ++i) {
      const int64_t index = k / init.copies * row + i;
      values[k * row + i] *= init.kind == Init::kNormal
                                 ? random.normal(index)
                                 : static_cast<float>(2 * random.uniform(index) - 1);
    }
  }
  return values;
}

std::vector<float> Parameter::to_stored(const std::vector<float>& values) const {
  std::vector<float> stored(stored_shape().bytes(DType::kF32) / sizeof(float));
  each_position(*this, [&](int64_t file, int64_t device) { stored[device] = values[file]; });
  return stored;
}

std::vector<float> Parameter::from_stored(const std::vector<float>& stored) const {
  std::vector<float> values(elements());
  each_position(*this, [&](int64_t file, int64_t device) { values[file] = stored[device]; });
  return values;
}

}  // namespace unet
