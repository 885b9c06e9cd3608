#include "nn/train/options.h"

#include <algorithm>
#include "core/error.h"
#include "core/format.h"
#include "nn/optim/adam.h"
#include "nn/optim/nesterov.h"
#include "nn/train/initial_weights.h"
#include "nn/train/monitor.h"
#include "nn/train/tasks/task.h"

namespace unet {
namespace {

void refuse_for_other_tasks(const TrainOptions& options) {
  const data::DataOptions& data = options.data;
  const TaskKind task = data.task;
  struct Rule {
    const char* option;
    bool given;
    bool suits;
    const char* reason;
  };
  const char* const no_masks = "there are no masks";
  const char* const no_decoder = "a classifier has no decoder";
  const char* const not_restored = "only --task restore makes images";
  const OutputSpec output = output_of(task);
  for (const Rule& rule : std::initializer_list<Rule>{
           {"--codes", !data.codes.empty(), output.is_mask(), no_masks},
           {"--ignore", !data.ignore.empty(), output.is_mask(), no_masks},
           {"--pair", !data.labels.pair.empty(), output.per_pixel, no_masks},
           {"--missing-masks", data.labels.missing_masks.has_value(), output.per_pixel, no_masks},
           {"--class-field", !data.labels.class_field.empty(), output.is_mask(), no_masks},
           {"--line-width", data.labels.line_width.has_value(), output.is_mask(), no_masks},
           {"--boxes", data.labels.boxes, output.is_mask(), no_masks},
           {"--scale", data.scale > 0, output.is_image(), not_restored},
           {"--degrade", data.degradations.any(), output.is_image(), not_restored},
           {"--class-weights", options.class_weights.has_value(), output.has_classes(),
            "there are no classes"},
           {"--targets", !data.targets.empty() || !data.valid_targets.empty(), output.per_pixel,
            "the labels come from class folders or from labels.csv"},
           {"--resize tile", data.resize == ResizeMode::kTile, output.per_pixel,
            "a label is about a whole image"},
           {"--parallel spatial", options.parallel == Parallel::kSpatial, output.per_pixel,
            "a label is about a whole image"},
           {"--decoder", options.decoder.kind != DecoderKind::kFastai, output.per_pixel,
            no_decoder},
           {"--blur", options.decoder.blur, output.per_pixel, no_decoder},
           {"--self-attention", options.decoder.self_attention, output.per_pixel, no_decoder},
           {"--norm", options.decoder.norm != Norm::kNone, output.per_pixel, no_decoder}}) {
    if (rule.given && !rule.suits)
      throw InputError("{} does not go with --task {}: {}", rule.option, name_of(task),
                       rule.reason);
  }
}

LossKind choose_loss(const TrainOptions& options) {
  const TaskKind task = options.data.task;
  const std::vector<LossKind> losses = task_of(task).losses();
  const LossKind kind = options.loss.value_or(losses[0]);
  if (std::ranges::count(losses, kind) == 0) {
    std::vector<std::string_view> names(losses.size());
    std::ranges::transform(losses, names.begin(), [](LossKind one) { return name_of(one); });
    throw InputError("--loss {} does not go with --task {}, which has {}", name_of(kind),
                     name_of(task), joined(names));
  }
  if (kind != LossKind::kFeature && !options.feature_weights.empty())
    throw InputError("--feature-weights goes with --loss feature");
  return kind;
}

ScheduleOptions choose_schedule(const TrainOptions& options) {
  ScheduleOptions schedule = options.schedule;
  // --freeze and a spread rate mean something only to the other schedules.
  const bool spread = schedule.lr && schedule.lr->spread;
  const bool fine_tune =
      WeightSource::of(options).kind != WeightSource::kRandom && !schedule.freeze && !spread;
  schedule.kind =
      options.schedule_kind.value_or(fine_tune ? ScheduleKind::kFineTune : ScheduleKind::kOneCycle);
  if (schedule.kind == ScheduleKind::kFineTune && schedule.freeze)
    throw InputError("--freeze does not go with --schedule fine-tune, which has --freeze-epochs");
  if (schedule.kind == ScheduleKind::kFineTune && spread)
    throw InputError("--schedule fine-tune spreads the rate itself; give --lr one number");
  schedule.lr = schedule.lr.value_or(LearningRate{schedule.default_lr()});
  schedule.pct_start = schedule.pct_start.value_or(schedule.default_pct_start());
  return schedule;
}

void check_against_lr_find(const TrainOptions& options) {
  if (options.lr_find && (options.resume || options.dry_run))
    throw InputError("--lr-find does not go with {}: it trains afresh, and keeps no model",
                     options.resume ? "--resume" : "--dry-run");
}

void choose_columns(TrainOptions& options) {
  options.metrics = choose_metrics(options.metrics, options.data.task, options.recipe.metrics);
  if (!options.monitor.empty())
    static_cast<void>(Monitor(options.monitor, options.columns(), 0, 0));
}

TrainOptions with_defaults_for_volumes(TrainOptions options) {
  if (options.recipe.network.make || options.recipe.loss)
    throw InputError("volumes train with nnU-Net's network and loss, and not with a program's own");
  const data::DataOptions& data = options.data;
  if (data.folds > 0 && data.fold >= data.folds) {
    throw InputError("--fold {} needs --folds K with a larger K, since folds are numbered from 0",
                     data.fold);
  }
  if (options.volume.splits_by_share && (data.fold >= 0 || data.folds > 0))
    throw InputError("--valid-pct does not go with --fold or --folds, which choose the cases too");
  if (options.schedule_kind == ScheduleKind::kFineTune)
    throw InputError("--schedule fine-tune does not go with volumes: every layer is trained");
  if (options.schedule.lr && options.schedule.lr->spread)
    throw InputError("for volumes, --lr is one number: every layer has the same rate");
  check_against_lr_find(options);

  options.loss = LossKind::kCrossEntropyAndDice;
  choose_columns(options);
  options.volume.augmentations =
      options.volume.augmentations.value_or(data::PatchAugmentations::all());
  options.schedule = choose_schedule(options);
  return options;
}

}  // namespace

Optimizer::Factory optimizer_of(OptimizerKind kind) {
  return kind == OptimizerKind::kSgd ? Nesterov::make : Adam::make;
}

Architecture TrainOptions::encoder() const {
  return recipe.network.make ? Architecture{recipe.network.name} : architecture_named(architecture);
}

Network::Options TrainOptions::network() const {
  return {.architecture = encoder(), .task = data.task, .decoder = decoder};
}

std::vector<std::string> TrainOptions::columns() const {
  std::vector<std::string> names = metrics.value();
  std::ranges::copy(part_names(loss.value()), std::back_inserter(names));
  return names;
}

TrainOptions with_defaults(TrainOptions options, int ranks) {
  if (options.volumes) return with_defaults_for_volumes(std::move(options));
  refuse_for_other_tasks(options);
  if (const DecoderKind kind = options.decoder.kind;
      kind != DecoderKind::kFastai && options.decoder != DecoderOptions{.kind = kind})
    throw InputError(
        "--norm, --blur and --self-attention change fastai's decoder, and do not go with --decoder "
        "{}",
        name_of(kind));
  options.loss = choose_loss(options);
  if (const data::DataOptions& data = options.data; data.fold >= data.folds && data.fold >= 0) {
    throw InputError("--fold {} needs --folds K with a larger K, since folds are numbered from 0",
                     data.fold);
  }
  const bool spatial = options.parallel == Parallel::kSpatial;
  if (spatial && options.decoder.self_attention)
    throw InputError(
        "--self-attention does not go with --parallel spatial: it relates every pixel to every "
        "other, on one device");
  options.sync_batch_norm = options.sync_batch_norm || spatial;
  check_against_lr_find(options);
  choose_columns(options);

  // A program's own network cannot be made before the data is known, so it is checked then.
  const bool own = static_cast<bool>(options.recipe.network.make);
  if (own) options.architecture = options.recipe.network.name;
  if (options.data.size) {
    check_size(options, *options.data.size, ranks,
               own ? ModelTraits{.row_unit = 1} : Network::make(options.network())->traits());
  }
  options.schedule = choose_schedule(options);
  options.schedule_kind = options.schedule.kind;
  return options;
}

void check_size(const TrainOptions& options, Extent size, int ranks, const ModelTraits& traits) {
  const int64_t row_unit = traits.row_unit;
  if (std::min(size.h, size.w) < traits.min_side)
    throw InputError("{} needs a --size of at least {}, not {}", options.architecture,
                     traits.min_side, size);
  if (options.loss == LossKind::kFeature && std::min(size.h, size.w) < Vgg16::kMinSide)
    throw InputError("--loss feature needs a --size of at least {}, not {}", Vgg16::kMinSide, size);
  if (options.parallel == Parallel::kData) return;
  if (row_unit == 0)
    throw InputError("{} does not go with --parallel spatial: it needs whole images",
                     options.architecture);
  const int64_t min_height = min_height_to_split(ranks, traits, options.loss.value());
  if (size.h >= min_height) return;
  throw InputError(
      "images of {} are too short for --parallel spatial on {} ranks: each rank's rows start at a "
      "multiple of {}, so the height must be at least {}",
      size, ranks, row_unit, min_height);
}

int64_t min_height_to_split(int ranks, const ModelTraits& traits, LossKind loss) {
  return (ranks - 1) * traits.row_unit +
         std::max(traits.min_side, loss == LossKind::kFeature ? Vgg16::kMinSide : 1);
}

}  // namespace unet
