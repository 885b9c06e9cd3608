#include "nn/train/options.h"

#include <algorithm>
#include "core/error.h"
#include "core/format.h"
#include "nn/metrics/metric.h"
#include "nn/train/monitor.h"
#include "nn/train/plan/shard.h"

namespace unet {
namespace {

void refuse_for_other_tasks(const TrainOptions& options) {
  const data::DataOptions& data = options.data;
  const Task task = data.task;
  struct Rule {
    const char* option;
    bool given;
    bool suits;
    const char* reason;
  };
  const char* const no_masks = "there are no masks";
  const char* const no_decoder = "a classifier has no decoder";
  const char* const not_restored = "only --task restore makes images";
  const bool segments = task == Task::kSegment;
  const bool restores = task == Task::kRestore;
  const bool classifies = task == Task::kClassify;
  for (const Rule& rule : std::initializer_list<Rule>{
           {"--codes", !data.codes.empty(), segments, no_masks},
           {"--ignore", !data.ignore.empty(), segments, no_masks},
           {"--scale", data.scale > 0, restores, not_restored},
           {"--degrade", data.degradations.any(), restores, not_restored},
           {"--class-weights", options.class_weights.has_value(), !restores,
            "there are no classes"},
           {"--targets", !data.targets.empty() || !data.valid_targets.empty(), !classifies,
            "the labels come from class folders or from labels.csv"},
           {"--resize tile", data.resize == ResizeMode::kTile, !classifies,
            "a label is about a whole image"},
           {"--parallel spatial", options.parallel == Parallel::kSpatial, !classifies,
            "a label is about a whole image"},
           {"--blur", options.decoder.blur, !classifies, no_decoder},
           {"--self-attention", options.decoder.self_attention, !classifies, no_decoder},
           {"--norm", options.decoder.norm != Norm::kNone, !classifies, no_decoder}}) {
    if (rule.given && !rule.suits)
      throw InputError("{} does not go with --task {}: {}", rule.option, name_of(task),
                       rule.reason);
  }
}

}  // namespace

std::vector<std::string> TrainOptions::columns() const {
  std::vector<std::string> names = metrics.value_or(default_metrics(data.task));
  if (loss) std::ranges::copy(part_names(*loss), std::back_inserter(names));
  return names;
}

void TrainOptions::settle() {
  refuse_for_other_tasks(*this);
  const std::vector<LossKind> losses = losses_for(data.task);
  const LossKind kind = loss.emplace(loss.value_or(losses[0]));
  if (std::ranges::count(losses, kind) == 0) {
    std::vector<std::string_view> names(losses.size());
    std::ranges::transform(losses, names.begin(), [](LossKind one) { return name_of(one); });
    throw InputError("--loss {} does not go with --task {}, which has {}", name_of(kind),
                     name_of(data.task), joined(names));
  }
  if (kind != LossKind::kFeature && !feature_weights.empty())
    throw InputError("--feature-weights goes with --loss feature");
  if (parallel == Parallel::kSpatial && decoder.self_attention)
    throw InputError(
        "--self-attention does not go with --parallel spatial: it relates every pixel to every "
        "other, on one device");
  sync_batch_norm = sync_batch_norm || parallel == Parallel::kSpatial;
  if (data.size) require_size_for_loss(*data.size);
  if (lr_find && (resume || dry_run))
    throw InputError("--lr-find does not go with {}: it trains afresh, and keeps no model",
                     resume ? "--resume" : "--dry-run");

  if (recipe.network.make) architecture = recipe.network.name;
  for (const std::string& name :
       metrics.emplace(metrics.value_or(default_metrics(data.task, recipe.metrics))))
    check_metric_name(name, data.task, recipe.metrics);
  if (!monitor.empty()) static_cast<void>(Monitor(monitor, columns(), 0, 0));
}

Architecture TrainOptions::encoder() const {
  return recipe.network.make ? Architecture{recipe.network.name} : architecture_named(architecture);
}

void TrainOptions::require_size_to_split(Extent size, int ranks) const {
  const int64_t min = min_height_to_split(ranks, loss.value());
  if (parallel == Parallel::kData || size.h >= min) return;
  throw InputError(
      "images of {} are too short for --parallel spatial on {} ranks: each rank's rows start at a "
      "multiple of "
      "{}, so the height must be at least {}",
      size, ranks, kRowUnit, min);
}

void TrainOptions::require_size_for_loss(Extent size) const {
  if (loss == LossKind::kFeature && std::min(size.h, size.w) < Vgg16::kMinSide)
    throw InputError("--loss feature needs a --size of at least {}, not {}", Vgg16::kMinSide, size);
}

}  // namespace unet
