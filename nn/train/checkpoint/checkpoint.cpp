#include "nn/train/checkpoint/checkpoint.h"

#include "core/error.h"
#include "core/json.h"
#include "nn/weights/matching.h"

namespace unet {
namespace {

constexpr const char* kFormatKey = "libunet.checkpoint_format";
constexpr const char* kRecordKey = "libunet.checkpoint";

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

void add_sources(const NamedTensor& state, const ParameterStore& store,
                 std::vector<TensorSource>& sources) {
  if (!is_per_parameter(state, store)) {
    sources.push_back({key(state.name), state.tensor.dtype(), {}, [tensor = state.tensor] {
                         std::vector<std::byte> bytes = tensor.read<std::byte>();
                         bytes.resize(size_of(tensor.dtype()));
                         return bytes;
                       }});
    return;
  }
  each_part(state, store,
            [&](const std::string& name, const Parameter& parameter, const Tensor& part) {
              sources.push_back({name, DType::kF32, parameter.dims, [&parameter, part] {
                                   return to_bytes(parameter.from_stored(part.read<float>()));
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

RunRecord read_record(const SafetensorsReader& file) {
  file.verify_seal();
  int format = 0;
  try {
    format = std::stoi(file.metadata().at(kFormatKey));
    if (format <= kCheckpointFormat) return parse_json(file.metadata().at(kRecordKey));
  } catch (const std::exception&) {
    throw InputError("{}: corrupt, or not a checkpoint", file.name());
  }
  throw InputError("{}: it has checkpoint format {}, but this libunet reads only up to {}",
                   file.name(), format, kCheckpointFormat);
}

}  // namespace

void save_checkpoint(const std::filesystem::path& path, const Stepper& stepper,
                     const ModelInfo& info, const RunRecord& record) {
  const ParameterStore& store = stepper.store();
  std::vector<TensorSource> tensors = state_sources(store);
  for (const NamedTensor& state : stepper.optimizer().state()) add_sources(state, store, tensors);
  for (const NamedTensor& state : stepper.scaler_state()) add_sources(state, store, tensors);

  Metadata metadata = to_metadata(info, record.state.epochs_done());
  metadata[kFormatKey] = std::to_string(kCheckpointFormat);
  metadata[kRecordKey] = dump_json(Json(record));
  write_safetensors(path, std::move(tensors), metadata, Seal::kChecksum);
}

Checkpoint::Checkpoint(const std::filesystem::path& path)
    : file_(path), record_(read_record(file_)) {}

void Checkpoint::restore(const Network& network, const Stepper& stepper) const {
  const ParameterStore& store = stepper.store();
  const ModelMatch match = match_model(file_, network, read_model_info(file_).architecture);
  if (match.other_outputs != 0)
    throw InputError("{}: it has {} classes", name(), match.other_outputs);
  load_state(store, 0, &file_, match.keys);

  for (const NamedTensor& state : stepper.optimizer().state()) read_into(state, store, file_);
  // In another precision, the loss scale starts afresh.
  if (record_.precision != store.context().precision()) return;
  for (const NamedTensor& state : stepper.scaler_state()) read_into(state, store, file_);
}

}  // namespace unet
