#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/image/task.h"
#include "nn/losses/loss.h"
#include "nn/metrics/metric.h"

namespace unet {

class Evaluator;
class ImageSet;
struct RunConfig;

/// How a task is trained and scored. Its other two parts are its OutputSpec and its data::Targets.
class Task {
 public:
  virtual ~Task() = default;

  /// Those that suit it, its default first.
  virtual std::vector<LossKind> losses() const = 0;
  virtual std::vector<std::string> metrics() const = 0;
  virtual std::vector<std::string> default_metrics() const { return metrics(); }

  virtual std::unique_ptr<Evaluator> evaluator(Context& context, const RunConfig& config,
                                               const ImageSet& images) const = 0;
  /// What its evaluator ranks the validation images by.
  virtual std::string error_name() const { return "cross-entropy"; }
  /// What the pictures of its examples show, from left to right; empty if there is only one.
  virtual std::string legend() const { return ""; }
};

const Task& segment_task();
const Task& restore_task();
const Task& classify_task();
const Task& multilabel_task();
const Task& instances_task();

const Task& task_of(TaskKind kind);

/// Those `asked` for, or else the task's default ones and all of a program's own. Throws InputError
/// for one that does not suit the task.
std::vector<std::string> choose_metrics(const std::optional<std::vector<std::string>>& asked,
                                        TaskKind kind, std::span<const OwnMetric> own);

}  // namespace unet
