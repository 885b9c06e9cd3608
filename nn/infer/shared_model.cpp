#include "nn/infer/shared_model.h"

namespace unet {

SharedModel::SharedModel(std::unique_ptr<SafetensorsReader> file)
    : file_(std::move(file)), info_(read_model_info(*file_)) {
  match_own_model(*file_, info_, *Network::make(info_.network()));
}

std::shared_ptr<const FoldedNetwork> SharedModel::weights_on(DeviceId device,
                                                             Precision precision) const {
  struct Resident {
    Resident(DeviceId device, Precision precision, const ModelInfo& info)
        : context(device.open({.threads = 1}), {precision}), weights(context, info) {}
    Context context;
    FoldedNetwork weights;
  };
  const std::lock_guard lock(mutex_);
  std::weak_ptr<const FoldedNetwork>& slot = loaded_[{device.gpu, precision}];
  if (auto held = slot.lock()) return held;

  const auto resident = std::make_shared<Resident>(device, precision, info_);
  resident->weights.load(*file_);
  resident->context.device().allocator().trim();
  std::shared_ptr<const FoldedNetwork> weights(resident, &resident->weights);
  slot = weights;
  return weights;
}

}  // namespace unet
