#include "nn/models/network.h"

#include "nn/models/classifier.h"
#include "nn/models/unet/unet.h"

namespace unet {

std::unique_ptr<Network> Network::make(const Options& options) {
  if (options.own) return options.own->make(options.bands, options.outputs);
  if (options.task == Task::kClassify) return std::make_unique<Classifier>(options);
  return std::make_unique<UNet>(options);
}

}  // namespace unet
