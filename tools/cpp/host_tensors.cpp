#include "tools/cpp/host_tensors.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace unet::tools {

StateDict read_tensors(const SafetensorsReader& file, const std::string& prefix) {
  StateDict state{.source = file.name()};
  for (const auto& [key, entry] : file.entries()) {
    if (!key.starts_with(prefix) || key == kSealKey) continue;
    const bool counter = entry.dtype == "I64";
    state.tensors.push_back(
        {key.substr(prefix.size()), entry.dims,
         counter ? std::vector{static_cast<float>(file.read_integer(key))} : file.read_floats(key),
         counter});
  }
  std::ranges::stable_sort(state.tensors, {}, [&](const HostTensor& tensor) {
    return file.entries().at(prefix + tensor.name).offset;
  });
  for (const auto& [key, value] : file.metadata()) {
    if (key.starts_with(prefix)) state.metadata[key.substr(prefix.size())] = value;
  }
  return state;
}

std::vector<TensorSource> sources_of(const StateDict& state, const std::string& prefix) {
  std::vector<TensorSource> sources;
  std::set<std::string> names;
  for (const HostTensor& tensor : state.tensors) {
    if (!names.insert(tensor.name).second) throw Error("two tensors are called {}", tensor.name);
    sources.push_back({prefix + tensor.name, tensor.is_counter ? DType::kI64 : DType::kF32,
                       tensor.dims, [&tensor] {
                         return tensor.is_counter
                                    ? to_bytes(std::vector{std::llround(tensor.values.at(0))})
                                    : to_bytes(tensor.values);
                       }});
  }
  return sources;
}

}  // namespace unet::tools
