#include "nn/models/encoders/vgg.h"

#include <algorithm>
#include "core/format.h"
#include "core/recompute.h"
#include "nn/ops/max_pool.h"

namespace unet {

Vgg16::Vgg16(int64_t bands, bool recomputed) : recomputed_(recomputed) {
  const auto* position = kPositions.begin();
  int64_t in = bands;
  for (size_t stage = 0; stage < stages_.size(); ++stage) {
    const int64_t out = std::min<int64_t>(int64_t{64} << stage, 512);
    for (int i = 0; i < (stage < 2 ? 2 : 3); ++i, in = out)
      stages_[stage].emplace_back(*this, fmt::format("features.{}", *position++),
                                  Conv::Options{in, out});
  }
}

Vgg16::Features Vgg16::forward(const Tensor& images) const {
  Features features;
  Tensor x = images;
  for (size_t stage = 0; stage < stages_.size(); ++stage) {
    const auto run = [this, stage](Tensor y) {
      if (stage > 0) y = max_pool(y, {2, 2});
      for (const Child<Conv>& conv : stages_[stage]) y = conv(y, Finish{.relu = true});
      return y;
    };
    x = recomputed_if(recomputed_, run, std::move(x));
    if (stage >= 2) features[stage - 2] = x;
  }
  return features;
}

}  // namespace unet
