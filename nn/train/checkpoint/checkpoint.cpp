#include "nn/train/checkpoint/checkpoint.h"

#include "core/error.h"
#include "nn/weights/matching.h"

namespace unet {
namespace {

constexpr const char* kFormatKey = "libunet.checkpoint_format";
constexpr const char* kRecordKey = "libunet.checkpoint";

std::string key(const std::string& name) { return kOptimizerPrefix + name; }

/// Calls visit(key, parameter, its part of the moment) for both of Adam's moments.
template <class Visit>
void each_moment(const Learner& learner, const Visit& visit) {
  const Adam::State& adam = learner.optimizer().state();
  for (const ParameterStore::Slot& slot : learner.store().slots()) {
    const Parameter& parameter = *slot.named.parameter;
    visit(key("mean." + slot.named.name), parameter,
          adam.mean.slice(slot.offset, parameter.stored_shape()));
    visit(key("square." + slot.named.name), parameter,
          adam.square.slice(slot.offset, parameter.stored_shape()));
  }
}

TensorSource scalar_source(const std::string& name, const Tensor& tensor) {
  return {key(name), tensor.dtype(), {}, [tensor] {
            std::vector<std::byte> bytes = tensor.read<std::byte>();
            bytes.resize(size_of(tensor.dtype()));
            return bytes;
          }};
}

RunRecord read_record(const SafetensorsReader& file) {
  file.verify_seal();
  int format = 0;
  try {
    format = std::stoi(file.metadata().at(kFormatKey));
    if (format <= kCheckpointFormat) return RunRecord::from_json(file.metadata().at(kRecordKey));
  } catch (const std::exception&) {
    throw InputError("{}: corrupt, or not a checkpoint", file.name());
  }
  throw InputError("{}: it has checkpoint format {}, but this libunet reads only up to {}",
                   file.name(), format, kCheckpointFormat);
}

}  // namespace

void save_checkpoint(const std::filesystem::path& path, const Learner& learner,
                     const ModelInfo& info, const RunRecord& record) {
  std::vector<TensorSource> tensors = state_sources(learner.store());
  each_moment(learner,
              [&](const std::string& name, const Parameter& parameter, const Tensor& part) {
                tensors.push_back({name, DType::kF32, parameter.dims, [&parameter, part] {
                                     return to_bytes(parameter.from_stored(part.read<float>()));
                                   }});
              });
  const Adam::State& adam = learner.optimizer().state();
  tensors.push_back(scalar_source("steps", adam.steps));
  tensors.push_back(scalar_source("loss_scale", adam.loss_scale));
  tensors.push_back(scalar_source("clean_steps", adam.clean_steps));

  Metadata metadata = to_metadata(info, record.state.epochs_done());
  metadata[kFormatKey] = std::to_string(kCheckpointFormat);
  metadata[kRecordKey] = record.to_json();
  write_safetensors(path, std::move(tensors), metadata, Seal::kChecksum);
}

Checkpoint::Checkpoint(const std::filesystem::path& path)
    : file_(path), record_(read_record(file_)) {}

void Checkpoint::restore(const Learner& learner) const {
  const ModelInfo info = read_model_info(file_);
  const ModelMatch match = match_model(file_, learner.model(), info.architecture);
  if (match.other_outputs != 0)
    throw InputError("{}: it has {} classes", name(), match.other_outputs);
  load_state(learner.store(), 0, &file_, match.keys);

  each_moment(learner,
              [&](const std::string& name, const Parameter& parameter, const Tensor& part) {
                const std::vector<float> values = file_.read_floats(name);
                if (std::ssize(values) != parameter.elements())
                  throw InputError("{}: corrupt: {} has the wrong size", file_.name(), name);
                part.write(parameter.to_stored(values));
              });
  const Adam::State& adam = learner.optimizer().state();
  adam.steps.write(std::vector{file_.read_integer(key("steps"))});
  // In another precision, the scale starts afresh.
  if (record_.precision != learner.store().context().precision()) return;
  std::vector<float> scale = file_.read_floats(key("loss_scale"));
  scale.resize(kPackSize);
  adam.loss_scale.write(scale);
  adam.clean_steps.write(std::vector{file_.read_integer(key("clean_steps"))});
}

}  // namespace unet
