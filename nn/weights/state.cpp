#include "nn/weights/state.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace unet {
namespace {

bool all_finite(const std::vector<float>& values) {
  int bad = 0;  // With no early exit, the loop is vectorised.
  for (const float value : values) bad |= static_cast<int>(!std::isfinite(value));
  return bad == 0;
}

}  // namespace

std::vector<float> read_for(const Parameter& parameter, const SafetensorsReader& file,
                            const std::string& key) {
  std::vector<float> values = file.read_floats(key);
  if (!all_finite(values)) throw InputError("{}: {} holds NaN or infinity", file.name(), key);
  if (std::ssize(values) == parameter.elements()) return values;
  return with_bands(values, file.entries().at(key).dims, parameter.dims[1],
                    parameter.repeats_bands);
}

std::vector<float> with_bands(const std::vector<float>& filter, const std::vector<int64_t>& dims,
                              int64_t bands, bool repeats) {
  const int64_t had = dims[1];
  const int64_t taps = dims[2] * dims[3];
  const auto share = [&](int64_t from, int64_t to) {
    if (bands == 1 || had == 1) return 1 / static_cast<float>(bands);
    if (repeats) return from != to % had ? 0 : static_cast<float>(had) / static_cast<float>(bands);
    return from != to ? 0 : std::max(static_cast<float>(had) / static_cast<float>(bands), 1.0F);
  };
  std::vector<float> result(dims[0] * bands * taps);
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    const int64_t k = i / taps / bands;
    for (int64_t from = 0; from < had; ++from)
      result[i] += share(from, i / taps % bands) * filter[(k * had + from) * taps + i % taps];
  }
  return result;
}

void load_state(const ParameterStore& store, uint64_t seed, const SafetensorsReader* file,
                const KeyMap& keys) {
  const Random random = Random(seed).fork("weights");
  std::vector<float> values;
  for (const auto& [name, parameter] : store.parameters()) {
    const auto key = keys.find(name);
    const bool supplied = file != nullptr && key != keys.end();
    if (parameter->role == Parameter::kCounter) {
      parameter->value.write(std::vector{supplied ? file->read_integer(key->second) : 0});
      continue;
    }
    values = supplied ? read_for(*parameter, *file, key->second)
                      : parameter->draw(random.fork(name), values);
    parameter->value.write(parameter->to_stored(values));
  }
  store.refresh_half_weights();
}

TensorSource copy_of(const SafetensorsReader& file, const std::string& key, std::string name) {
  const bool counter = key.ends_with("num_batches_tracked");
  return {std::move(name), counter ? DType::kI64 : DType::kF32, file.entries().at(key).dims,
          [&file, key, counter] {
            return counter ? to_bytes(std::vector{file.read_integer(key)})
                           : to_bytes(file.read_floats(key));
          }};
}

void read_from_device(const Tensor& tensor, std::span<std::byte> bytes) { tensor.read(bytes); }

std::vector<TensorSource> state_sources(const ParameterStore& store, const ReadStored& read) {
  std::vector<TensorSource> sources;
  for (const NamedParameter& named : store.parameters()) {
    const auto fetch = [named, read] {
      const Parameter& parameter = *named.parameter;
      if (parameter.role == Parameter::kCounter)
        return stored_values<std::byte>(parameter.value, read);
      const std::vector<float> values =
          parameter.from_stored(stored_values<float>(parameter.value, read));
      if (!all_finite(values)) {
        throw Diverged("{} has become NaN or infinite, so the weights were not saved", named.name);
      }
      return to_bytes(values);
    };
    sources.push_back({named.name, named.parameter->value.dtype(), named.parameter->dims, fetch});
  }
  return sources;
}

}  // namespace unet
