#include "nn/train/checkpoint/checkpoint.h"

#include "core/error.h"
#include "core/json.h"
#include "nn/optim/saved_state.h"
#include "nn/weights/matching.h"

namespace unet {
namespace {

constexpr const char* kFormatKey = "libunet.checkpoint_format";
constexpr const char* kRecordKey = "libunet.checkpoint";
/// A longer record is a tensor, since other readers of safetensors take headers of 100 MB at most,
/// and quoting may double it.
constexpr size_t kMaxRecordInHeader = size_t{16} << 20;
/// Format 2 has records of any length in the header.
constexpr int64_t kMaxCheckpointHeader = int64_t{8} << 30;

std::string key(const std::string& name) { return kOptimizerPrefix + name; }

RunRecord read_record(const SafetensorsReader& file) {
  file.verify_seal();
  int format = 0;
  try {
    format = std::stoi(file.metadata().at(kFormatKey));
    if (format < 3) return parse_json(file.metadata().at(kRecordKey));
    if (format == 3) return parse_json(file.read_bytes(key("record")));
  } catch (const std::exception&) {
    throw InputError("{}: corrupt, or not a checkpoint", file.name());
  }
  throw InputError("{}: it has checkpoint format {}, but this libunet reads only up to {}",
                   file.name(), format, kCheckpointFormat);
}

}  // namespace

CheckpointWriter::CheckpointWriter(const Stepper& stepper, const ModelInfo& info,
                                   const RunRecord& record)
    : stepper_(stepper), info_(info) {
  Json all(record);
  all.erase("state");
  lasting_ = dump_json(all);
}

std::pair<std::vector<TensorSource>, Metadata> CheckpointWriter::contents(
    const RunState& state, const ReadStored& weights, const ReadStored& optimizer) const {
  const ParameterStore& store = stepper_.store();
  std::vector<TensorSource> tensors = state_sources(store, weights);
  for (const auto& parts : {stepper_.optimizer().state(), stepper_.scaler_state()}) {
    for (const NamedTensor& part : parts) add_sources(part, store, optimizer, tensors);
  }

  std::string record = fmt::format(R"({{"state":{},{})", dump_json(Json(state)),
                                   std::string_view(lasting_).substr(1));
  Metadata metadata = to_metadata(info_, state.epochs_done());
  // What format 2 can hold stays in it, so that it also opens where that is the latest.
  const bool in_header = record.size() <= kMaxRecordInHeader;
  metadata[kFormatKey] = in_header ? "2" : "3";
  if (in_header) {
    metadata[kRecordKey] = std::move(record);
  } else {
    const int64_t length = std::ssize(record);
    tensors.push_back({key("record"), DType::kU8, {length}, [text = std::move(record)] {
                         const auto bytes = std::as_bytes(std::span(text));
                         return std::vector(bytes.begin(), bytes.end());
                       }});
  }
  return {std::move(tensors), std::move(metadata)};
}

void CheckpointWriter::write(const std::filesystem::path& path, const RunState& state,
                             const ReadStored& weights, const ReadStored& optimizer) const {
  auto [tensors, metadata] = contents(state, weights, optimizer);
  write_safetensors(path, std::move(tensors), metadata, Seal::kChecksum);
}

int64_t CheckpointWriter::size(const RunState& state) const {
  auto [tensors, metadata] = contents(state, read_from_device, read_from_device);
  return safetensors_size(std::move(tensors), metadata);
}

Checkpoint::Checkpoint(const std::filesystem::path& path)
    : file_(path, kMaxCheckpointHeader), record_(read_record(file_)) {}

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
