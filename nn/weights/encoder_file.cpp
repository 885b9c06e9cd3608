#include "nn/weights/encoder_file.h"

#include "nn/weights/matching.h"
#include "nn/weights/model_file.h"

namespace unet {

void save_encoder(const std::filesystem::path& path, const SafetensorsReader& model) {
  const ModelInfo info = read_model_info(model);
  std::vector<TensorSource> tensors;
  const std::unique_ptr<Network> network = Network::make(info.network());
  const KeyMap on_hub = names_on_hub(*network);
  for (const auto& [name, key] : match_encoder(model, *network, info.architecture))
    tensors.push_back(copy_of(model, key, on_hub.at(name)));
  write_safetensors(path, std::move(tensors), {{"format", "pt"}});
}

}  // namespace unet
