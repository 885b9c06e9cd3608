#include "data/targets/targets.h"

#include "core/error.h"

namespace unet::data {

const Targets& targets_of(TaskKind task) {
  switch (task) {
    case TaskKind::kSegment: return mask_targets();
    case TaskKind::kRestore: return image_targets();
    case TaskKind::kClassify: return label_targets();
    case TaskKind::kMultilabel: return multilabel_targets();
    case TaskKind::kInstances: return instance_targets();
  }
  throw Error("there is no task {}", static_cast<int>(task));
}

}  // namespace unet::data
