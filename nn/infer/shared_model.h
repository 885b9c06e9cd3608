#pragma once

#include <map>
#include <memory>
#include <mutex>
#include "core/device_list.h"
#include "nn/infer/folded_network.h"

namespace unet {

/// A model file from which any threads make predictors. Those on one device in one precision share
/// one copy of the weights, which lasts as long as they do.
class SharedModel : Immovable {
 public:
  /// Throws InputError unless the file's tensors are those of the model that it describes.
  explicit SharedModel(std::unique_ptr<SafetensorsReader> file);

  const ModelInfo& info() const { return info_; }

  /// Throws InputError if the weights cannot be read, or are not finite.
  std::shared_ptr<const FoldedNetwork> weights_on(DeviceId device, Precision precision) const;

 private:
  std::unique_ptr<SafetensorsReader> file_;
  ModelInfo info_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::optional<int>, Precision>, std::weak_ptr<const FoldedNetwork>>
      loaded_;
};

}  // namespace unet
