#include "tests/support/c_model.h"

#include "nn/weights/matching.h"

namespace unet::test {

ModelInfo CModel::three_classes(ResizeMode mode) {
  return {"tiny", {{"sky"}, {"road"}, {"café"}}, {{40, 48}, mode}};
}

ModelInfo CModel::enlarger() {
  return {.architecture = "tiny", .framing = {{64, 64}}, .task = TaskKind::kRestore, .scale = 2};
}

CModel::CModel(ModelInfo info) : info_(std::move(info)) {
  Context context(Device::cpu({.threads = 1}), {});
  const auto network = Network::make(info_.network());
  const ParameterStore store(context, *network, ParameterStore::Use::kInference);
  load_state(store, 1);
  for (const auto& [name, parameter] : store.parameters()) {
    if (parameter->role == Parameter::kCounter) continue;
    std::vector<float> values = parameter->read();
    const Random noise = Random(2).fork(name);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] += (parameter->window > 0 ? 0.005F : 0.1F) * noise.normal(i);
    parameter->value.write(parameter->to_stored(values));
  }
  save_model(path(), store, info_, 0);
  unet_model* model = nullptr;
  if (unet_model_load(path().c_str(), &model) != UNET_OK)
    throw std::runtime_error(unet_last_error());
  model_.reset(model);
}

CModel::Predictor CModel::predictor(int32_t device, int64_t memory_limit) const {
  const unet_options options{sizeof options, device, 2, UNET_FP32, 0, memory_limit};
  unet_predictor* made = nullptr;
  if (unet_predictor_create(get(), &options, &made) != UNET_OK)
    throw std::runtime_error(unet_last_error());
  return {made, unet_predictor_free};
}

Array CModel::plain_logits(const Array& images) const {
  Context context(Device::cpu({.threads = 1}), {});
  const auto network = Network::make(info_.network());
  const ParameterStore store(context, *network, ParameterStore::Use::kInference);
  const SafetensorsReader file(path());
  load_state(store, 0, &file, match_model(file, *network, "tiny").keys);
  return download(network->forward(upload(context, images, DType::kF32)));
}

std::vector<uint8_t> noise_bytes(int64_t count, uint64_t seed) {
  std::vector<uint8_t> bytes(count);
  for (int64_t i = 0; i < count; ++i) bytes[i] = static_cast<uint8_t>(Random(seed).bits(i));
  return bytes;
}

unet_frame frame_of(std::vector<uint8_t>& bytes, Extent size, int32_t format) {
  return {bytes.data(), size.h, size.w, 0, format, UNET_HOST};
}

}  // namespace unet::test
