#pragma once

#include <memory>
#include "nn/layers/parameter_store.h"
#include "nn/weights/model_file.h"

namespace unet {

/// A network on one device, for inference alone: each convolution has its norm in its weights.
class FoldedNetwork : Immovable {
 public:
  /// With weights of zero; or with those of `shared_weights`, which is on the same device in the
  /// same precision, and must outlive it.
  FoldedNetwork(Context& context, const ModelInfo& info,
                const FoldedNetwork* shared_weights = nullptr);

  /// Once. Throws InputError if the file is not that of such a model.
  void load(const SafetensorsReader& file);

  const ModelInfo& info() const { return info_; }
  Network& network() const { return *network_; }

 private:
  ModelInfo info_;
  std::unique_ptr<Network> network_;
  ParameterStore store_;
};

/// The keys of all of a model's parameters. Throws InputError if its tensors are not those that it
/// describes.
KeyMap match_own_model(const SafetensorsReader& file, const ModelInfo& info,
                       const Network& network);

}  // namespace unet
