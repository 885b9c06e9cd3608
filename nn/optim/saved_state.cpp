#include "nn/optim/saved_state.h"

namespace unet {
namespace {

std::string key(const std::string& name) { return kOptimizerPrefix + name; }

bool is_per_parameter(const NamedTensor& state, const ParameterStore& store) {
  return state.tensor.shape() == store.weights().shape();
}

/// Calls visit(key, parameter, its part) for state that is laid out as the weights are.
template <class Visit>
void each_part(const NamedTensor& state, const ParameterStore& store, const Visit& visit) {
  for (const ParameterStore::Slot& slot : store.slots()) {
    const Parameter& parameter = *slot.named.parameter;
    visit(key(state.name + '.' + slot.named.name), parameter,
          state.tensor.slice(slot.offset, parameter.stored_shape()));
  }
}

}  // namespace

void add_sources(const NamedTensor& state, const ParameterStore& store, const ReadStored& read,
                 std::vector<TensorSource>& sources) {
  if (!is_per_parameter(state, store)) {
    sources.push_back({key(state.name), state.tensor.dtype(), {}, [tensor = state.tensor, read] {
                         std::vector<std::byte> bytes = stored_values<std::byte>(tensor, read);
                         bytes.resize(size_of(tensor.dtype()));
                         return bytes;
                       }});
    return;
  }
  each_part(state, store,
            [&](const std::string& name, const Parameter& parameter, const Tensor& part) {
              sources.push_back({name, DType::kF32, parameter.dims, [&parameter, part, read] {
                                   return to_bytes(
                                       parameter.from_stored(stored_values<float>(part, read)));
                                 }});
            });
}

void read_into(const NamedTensor& state, const ParameterStore& store,
               const SafetensorsReader& file) {
  if (state.tensor.dtype() == DType::kI64)
    return state.tensor.write(std::vector{file.read_integer(key(state.name))});
  if (!is_per_parameter(state, store)) {
    std::vector<float> value = file.read_floats(key(state.name));
    value.resize(kPackSize);
    return state.tensor.write(value);
  }
  each_part(state, store,
            [&](const std::string& name, const Parameter& parameter, const Tensor& part) {
              const std::vector<float> values = file.read_floats(name);
              if (std::ssize(values) != parameter.elements())
                throw InputError("{}: corrupt: {} has the wrong size", file.name(), name);
              part.write(parameter.to_stored(values));
            });
}

}  // namespace unet
