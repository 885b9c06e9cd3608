#include "nn/models/encoders/encoder.h"

#include "core/recompute.h"

namespace unet {

std::vector<Tensor> Encoder::forward(const Tensor& images, bool recomputed) const {
  std::vector<Tensor> maps(features().size());
  for (int index = 0; index < std::ssize(maps); ++index) {
    const auto run = [this, index](const Tensor& x) { return stage(index, x); };
    maps[index] = recomputed_if(recomputed, run, index == 0 ? images : maps[index - 1]);
  }
  return maps;
}

}  // namespace unet
