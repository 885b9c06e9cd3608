#include "nn/train/tasks/task.h"

#include <algorithm>

#include "core/error.h"
#include "core/format.h"

namespace unet {

const Task& task_of(TaskKind kind) {
  switch (kind) {
    case TaskKind::kSegment: return segment_task();
    case TaskKind::kInstances: return instances_task();
    case TaskKind::kRestore: return restore_task();
    case TaskKind::kClassify: return classify_task();
    case TaskKind::kMultilabel: return multilabel_task();
  }
  throw Error("there is no task {}", static_cast<int>(kind));
}

std::vector<std::string> choose_metrics(const std::optional<std::vector<std::string>>& asked,
                                        TaskKind kind, std::span<const OwnMetric> own) {
  std::vector<std::string> known = task_of(kind).metrics();
  std::vector<std::string> names = asked.value_or(task_of(kind).default_metrics());
  for (const OwnMetric& metric : own) {
    known.push_back(metric.name);
    if (!asked && std::ranges::count(names, metric.name) == 0) names.push_back(metric.name);
  }
  for (const std::string& name : names) {
    if ((output_of(kind).is_image() || output_of(kind).is_multilabel()) &&
        std::ranges::count(own, name, &OwnMetric::name) > 0) {
      throw InputError("the metric '{}' needs a confusion matrix, which --task {} does not have",
                       name, name_of(kind));
    }
    if (std::ranges::count(known, name.starts_with("iou:") ? "iou:CLASS" : name) == 0) {
      throw InputError("--metrics: '{}' is no metric for --task {}, which has {}", name,
                       name_of(kind), joined(known));
    }
  }
  return names;
}

}  // namespace unet
