#include "nn/layers/parameter.h"

#include <cmath>
#include <functional>
#include <numeric>

#include <span>

namespace unet {
namespace {

/// Calls pair(index in a file, index on the device) for every element.
template <class Pair>
void each_position(const Parameter& parameter, const Pair& pair) {
  const int64_t filters = parameter.role == Parameter::kFilter ? parameter.dims[0] : 1;
  const int64_t outputs = parameter.window == 0 ? parameter.elements() : filters;
  const int64_t block = outputs / parameter.blocks;
  if (parameter.window == 0) {
    for (int64_t i = 0; i < outputs; ++i) pair(i, i / block * padded(block) + i % block);
    return;
  }
  const int64_t taps = parameter.taps().pixels();
  const int64_t inputs = parameter.elements() / (outputs * taps);
  const int64_t pitch = padded(inputs);
  for (int64_t k = 0; k < outputs; ++k) {
    const int64_t row = k / block * padded(block) + k % block;
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t c = 0; c < inputs; ++c) {
        pair((k * inputs + c) * taps + tap, (row * taps + tap) * pitch + c);
      }
    }
  }
}

float norm_of(std::span<const float> values) {
  return static_cast<float>(
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0)));
}

}  // namespace

Init Init::kaiming(int64_t fan, int64_t copies) {
  return {kNormal, std::sqrt(2.0 / static_cast<double>(fan)), copies};
}

Init Init::kaiming_uniform(int64_t fan) {
  return {kUniform, std::sqrt(6.0 / static_cast<double>(fan))};
}

Init Init::pytorch_default(int64_t fan) {
  return {kUniform, 1 / std::sqrt(static_cast<double>(fan))};
}

int64_t Parameter::elements() const {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
}

Shape Parameter::stored_shape() const {
  if (role == kFilter) return {blocks * padded(dims[0] / blocks), taps().h, taps().w, dims[1]};
  if (blocks > 1) return Shape::vector(blocks * padded(elements() / blocks));
  const int64_t count = taps().pixels();
  return Shape::vector(count == 0 ? elements() : count * padded(elements() / count));
}

std::vector<float> Parameter::draw(const Random& random, const std::vector<float>& before) const {
  std::vector<float> values(elements(), static_cast<float>(init.scale));
  if (init.kind == Init::kConstant) return values;
  if (init.kind == Init::kRowNorms) {
    const size_t length = before.size() / values.size();
    for (size_t k = 0; k < values.size(); ++k)
      values[k] = norm_of(std::span(before).subspan(k * length, length));
    return values;
  }

  const int64_t row = elements() / dims[0];
  for (int64_t k = 0; k < dims[0]; ++k) {
    for (int64_t i = 0; i < row; ++i) {
      const int64_t index = k / init.copies * row + i;
      values[k * row + i] *= init.kind != Init::kUniform
                                 ? random.normal(index)
                                 : static_cast<float>(2 * random.uniform(index) - 1);
    }
  }
  if (init.kind != Init::kUnitVector) return values;
  for (const float length = norm_of(values); float& value : values) value /= length;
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
