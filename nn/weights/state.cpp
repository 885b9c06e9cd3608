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

void load_state(const ParameterStore& store, uint64_t seed, const SafetensorsReader* file,
                const KeyMap& keys) {
  const Random random = Random(seed).fork("weights");
  for (const auto& [name, parameter] : store.parameters()) {
    const auto key = keys.find(name);
    const bool supplied = file != nullptr && key != keys.end();
    if (parameter->role == Parameter::kCounter) {
      parameter->value.write(std::vector{supplied ? file->read_integer(key->second) : 0});
      continue;
    }
    const std::vector<float> values =
        supplied ? file->read_floats(key->second) : parameter->draw(random.fork(name));
    if (supplied && !all_finite(values)) {
      throw InputError("{}: {} holds NaN or infinity", file->name(), key->second);
    }
    parameter->value.write(parameter->to_stored(values));
  }
  store.refresh_half_weights();
}

std::vector<TensorSource> state_sources(const ParameterStore& store) {
  std::vector<TensorSource> sources;
  for (const NamedParameter& named : store.parameters()) {
    const auto fetch = [named] {
      const Parameter& parameter = *named.parameter;
      if (parameter.role == Parameter::kCounter) return parameter.value.read<std::byte>();
      const std::vector<float> values = parameter.from_stored(parameter.value.read<float>());
      if (!all_finite(values)) {
        throw Error(
            "{} has become NaN or infinite, so the weights were not saved; try a lower --lr",
            named.name);
      }
      return to_bytes(values);
    };
    sources.push_back({named.name, named.parameter->value.dtype(), named.parameter->dims, fetch});
  }
  return sources;
}

}  // namespace unet
