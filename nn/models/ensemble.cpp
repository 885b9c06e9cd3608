#include "nn/models/ensemble.h"

#include <utility>

#include "nn/ops/running_mean.h"

namespace unet {

Ensemble::Ensemble(Options options) {
  const int64_t count = std::exchange(options.members, 1);
  for (int64_t index = 0; index < count; ++index)
    members_.push_back(&adopt(member_name(index), make(options)));
}

Tensor Ensemble::forward(const Tensor& images) const {
  Tensor mean;
  for (int64_t count = 0; Network * member : members_) {
    member->set_memory_strategy(memory_strategy());
    const Tensor logits = member->forward(images);
    mean = ++count == 1 ? logits : running_mean(logits, mean, count);
  }
  return mean;
}

ModelTraits Ensemble::traits() const {
  const ModelTraits own = members_[0]->traits();
  return {.row_unit = own.row_unit, .min_side = own.min_side};
}

}  // namespace unet
