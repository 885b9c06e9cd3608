#include "nn/weights/encoder_file.h"

#include "nn/weights/matching.h"
#include "nn/weights/model_file.h"

namespace unet {

void save_encoder(const std::filesystem::path& path, const SafetensorsReader& model) {
  const ModelInfo info = read_model_info(model);
  std::vector<TensorSource> tensors;
  for (const auto& [name, key] : match_encoder(model, UNet(info.network()), info.architecture)) {
    const bool counter = name.ends_with("num_batches_tracked");
    tensors.push_back({torchvision_name(name).value(), counter ? DType::kI64 : DType::kF32,
                       model.entries().at(key).dims, [&model, key, counter] {
                         return counter ? to_bytes(std::vector{model.read_integer(key)})
                                        : to_bytes(model.read_floats(key));
                       }});
  }
  write_safetensors(path, std::move(tensors), {{"format", "pt"}});
}

}  // namespace unet
