#include "nn/models/network.h"

#include "nn/models/classifier.h"
#include "nn/models/ensemble.h"
#include "nn/models/nnunet/nnunet.h"
#include "nn/models/smp_unet.h"
#include "nn/models/unet/unet.h"

namespace unet {

std::unique_ptr<Network> Network::make(const Options& options) {
  if (options.members > 1) return std::make_unique<Ensemble>(options);
  if (options.volume)
    return std::make_unique<NnUNet>(options.volume->network, options.bands, options.outputs);
  if (options.own) return options.own->make(options.bands, options.outputs);
  if (!output_of(options.task).per_pixel) return std::make_unique<Classifier>(options);
  if (options.decoder.kind == DecoderKind::kSmp) return std::make_unique<SmpUNet>(options);
  return std::make_unique<UNet>(options);
}

const Streamable* Network::streamed(Mode mode) const {
  const Streamable* const tail = memory_strategy_.strip_rows > 0 ? traits().tail : nullptr;
  return tail != nullptr && tail->streams_in(mode) ? tail : nullptr;
}

}  // namespace unet
