#include "tools/cpp/state_dict.h"

#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "nn/weights/pth_file.h"
#include "nn/weights/state.h"
#include "tools/cpp/host_tensors.h"

namespace unet {
namespace {

bool is_finite(const HostTensor& tensor) {
  return std::ranges::all_of(tensor.values, [](float value) { return std::isfinite(value); });
}

std::string source_of(const StateDict& state) {
  return state.source.empty() ? "the state dict" : state.source;
}

void require_fit(const StateDict& state, const std::vector<NamedParameter>& parameters) {
  for (const auto& [name, parameter] : parameters) {
    const HostTensor& tensor = state.at(name);
    if (tensor.dims != parameter->dims || std::ssize(tensor.values) != parameter->elements()) {
      throw InputError("{}: {} is [{}] with {} values, but the model's is [{}]", source_of(state),
                       name, joined(tensor.dims), tensor.values.size(), joined(parameter->dims));
    }
    if (!is_finite(tensor))
      throw InputError("{}: {} holds NaN or infinity", source_of(state), name);
  }
  for (const HostTensor& tensor : state.tensors) {
    if (std::ranges::count(parameters, tensor.name, &NamedParameter::name) == 0)
      throw InputError("{}: the model has no place for {}", source_of(state), tensor.name);
  }
}

}  // namespace

bool StateDict::contains(const std::string& name) const {
  return std::ranges::count(tensors, name, &HostTensor::name) > 0;
}

const HostTensor& StateDict::at(const std::string& name) const {
  const auto found = std::ranges::find(tensors, name, &HostTensor::name);
  if (found == tensors.end()) throw InputError("{}: it has no tensor {}", source_of(*this), name);
  return *found;
}

void initialize(const ParameterStore& store, uint64_t seed) { load_state(store, seed); }

StateDict state_dict(const ParameterStore& store) {
  StateDict state;
  for (const auto& [name, parameter] : store.parameters()) {
    const bool counter = parameter->role == Parameter::kCounter;
    state.tensors.push_back(
        {name, parameter->dims,
         counter ? std::vector{static_cast<float>(parameter->value.read<int64_t>()[0])}
                 : parameter->read(),
         counter});
    if (!is_finite(state.tensors.back())) throw Diverged("{} has become NaN or infinite", name);
  }
  return state;
}

void load_state_dict(const ParameterStore& store, const StateDict& state) {
  require_fit(state, store.parameters());
  for (const auto& [name, parameter] : store.parameters()) {
    const std::vector<float>& values = state.at(name).values;
    if (parameter->role == Parameter::kCounter) {
      parameter->value.write(std::vector{std::llround(values[0])});
    } else {
      parameter->value.write(parameter->to_stored(values));
    }
  }
  store.refresh_half_weights();
}

StateDict load_weights(const std::filesystem::path& path) {
  return tools::read_tensors(*open_weights(path));
}

void save_safetensors(const std::filesystem::path& path, const StateDict& state) {
  write_safetensors(absolute(path), tools::sources_of(state), state.metadata);
}

}  // namespace unet
