#include "tools/cpp/checkpointer.h"

#include <algorithm>

#include "core/packing.h"
#include "nn/optim/saved_state.h"
#include "tools/cpp/host_tensors.h"

namespace unet {

UNET_PACKED(HostTensor, name, dims, values, is_counter)
UNET_PACKED(StateDict, tensors, metadata, source)

namespace {

const std::string kProgressPrefix = "progress.";
const std::string kSettingPrefix = "setting.";
constexpr const char* kLoopFormatKey = "libunet.loop_checkpoint_format";
constexpr const char* kLoopFormat = "1";
constexpr const char* kFrozenKey = "libunet.frozen_groups";
constexpr const char* kScaledKey = "libunet.precision";

std::string value_in(const SafetensorsReader& file, const std::string& key) {
  const auto found = file.metadata().find(key);
  return found == file.metadata().end() ? "" : found->second;
}

void require_resumable(const SafetensorsReader& file, const Metadata& settings) {
  if (value_in(file, kLoopFormatKey) != kLoopFormat)
    throw InputError("{}: it is not a checkpoint of this program, or is of a later one",
                     file.name());
  file.verify_seal();
  for (const auto& [name, value] : settings) {
    const std::string saved = value_in(file, kSettingPrefix + name);
    if (saved == value) continue;
    throw InputError("{}: {} was {}, and is now {}; resume with the same, or start another run",
                     file.name(), name, saved.empty() ? "not set" : saved,
                     value.empty() ? "not set" : value);
  }
}

void restore_weights(const ParameterStore& store, const SafetensorsReader& file) {
  KeyMap keys;
  for (const auto& [name, parameter] : store.parameters()) {
    const auto entry = file.entries().find(name);
    if (entry == file.entries().end() || entry->second.dims != parameter->dims)
      throw InputError("{}: it is of another model: {} is missing or differs", file.name(), name);
    keys[name] = name;
  }
  load_state(store, 0, &file, keys);
}

}  // namespace

void Checkpointer::save(const StateDict& progress) const {
  rank_.on_root([&] {
    const ParameterStore& store = stepper_.store();
    std::vector<TensorSource> tensors = state_sources(store);
    for (const auto& parts : {stepper_.optimizer().state(), stepper_.scaler_state()}) {
      for (const NamedTensor& part : parts) add_sources(part, store, read_from_device, tensors);
    }
    std::ranges::move(tools::sources_of(progress, kProgressPrefix), std::back_inserter(tensors));

    Metadata metadata{{kLoopFormatKey, kLoopFormat},
                      {kFrozenKey, std::to_string(store.frozen_groups())},
                      {kScaledKey, std::string(name_of(store.context().precision()))}};
    for (const auto& [name, value] : settings_) metadata[kSettingPrefix + name] = value;
    for (const auto& [name, value] : progress.metadata) metadata[kProgressPrefix + name] = value;
    write_safetensors(absolute(path_), std::move(tensors), metadata, Seal::kChecksum);
  });
}

std::optional<StateDict> Checkpointer::load() const {
  std::optional<SafetensorsReader> file;
  rank_.on_root([&] {
    if (exists(path_)) require_resumable(file.emplace(path_), settings_);
  });
  const std::string frozen = rank_.broadcast(file ? value_in(*file, kFrozenKey) : "");
  if (frozen.empty()) return std::nullopt;
  stepper_.freeze_to(std::stoi(frozen));

  std::string progress;
  rank_.on_root([&] {
    const ParameterStore& store = stepper_.store();
    restore_weights(store, *file);
    for (const NamedTensor& part : stepper_.optimizer().state()) read_into(part, store, *file);
    // In another precision, the loss scale starts afresh.
    if (value_in(*file, kScaledKey) == name_of(store.context().precision())) {
      for (const NamedTensor& part : stepper_.scaler_state()) read_into(part, store, *file);
    }
    progress = to_packed(tools::read_tensors(*file, kProgressPrefix));
  });
  stepper_.broadcast_state();
  return from_packed<StateDict>(rank_.broadcast(progress));
}

}  // namespace unet
