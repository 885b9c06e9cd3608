#pragma once

#include <memory>
#include <vector>
#include "nn/weights/model_file.h"
#include "tests/support/array.h"
#include "tests/support/files.h"
#include "tools/c/unet.h"

namespace unet::test {

/// A model file of the tiny network, with noise in all its weights and statistics, opened through
/// the C interface.
class CModel {
 public:
  using Predictor = std::unique_ptr<unet_predictor, decltype(&unet_predictor_free)>;

  static ModelInfo three_classes(ResizeMode mode = ResizeMode::kSquish);
  static ModelInfo enlarger();

  explicit CModel(ModelInfo info = three_classes());

  std::filesystem::path path() const { return folder_ / "model.safetensors"; }
  unet_model* get() const { return model_.get(); }
  Predictor predictor(int32_t device = UNET_CPU, int64_t memory_limit = 0) const;

  /// From the network as it is trained, with no norm folded, on the CPU.
  Array plain_logits(const Array& images) const;

 private:
  ModelInfo info_;
  TempFolder folder_;
  std::unique_ptr<unet_model, decltype(&unet_model_free)> model_{nullptr, unet_model_free};
};

std::vector<uint8_t> noise_bytes(int64_t count, uint64_t seed = 1);

/// Dense, in host memory.
unet_frame frame_of(std::vector<uint8_t>& bytes, Extent size, int32_t format);

}  // namespace unet::test
