#include "nn/train/startup.h"

#include "core/error.h"
#include "core/thread_pool.h"
#include "data/scan/scan_result.h"
#include "data/scan/scanner.h"
#include "dist/collectives.h"
#include "nn/train/checkpoint/resume.h"
#include "nn/train/images/image_set.h"
#include "nn/train/plan/traffic.h"
#include "nn/train/volumes/volume_set.h"

namespace unet {
namespace {

constexpr int64_t kMinUsefulSteps = 100;

Notice notes_to(Observer& observer) { return std::bind_front(&Observer::on_note, &observer); }
Notice warnings_to(Observer& observer) { return std::bind_front(&Observer::on_warning, &observer); }

/// Stops the run if this rank's settings or data are not rank 0's.
void require_agreement(dist::ProcessGroup& group, const RunRecord& mine) {
  if (group.size() == 1) return;
  const RunRecord roots = dist::broadcast(group, mine);
  for (const auto& difference : {first_difference(mine.settings, roots.settings, "on rank 0"),
                                 first_difference(mine.data, roots.data, "on rank 0")}) {
    if (difference) throw InputError("the ranks differ: {}", *difference);
  }
  group.barrier();
}

data::Dataset load_dataset(const TrainOptions& options, int threads, const Surroundings& around) {
  const Notice warn = warnings_to(around.observer);
  dist::ProcessGroup& group = around.group;
  data::Dataset dataset = data::find_dataset(options.data, options.seed, threads, warn);
  if (group.size() > 1) require_agreement(group, {.data = DataListing::of(dataset)});

  // The files are the same everywhere, so rank 0 decodes them, on the cores that the others leave
  // idle.
  if (group.is_root()) {
    data::scan_files(
        dataset, options.data, options.threads > 0 ? options.threads : available_cpus(), warn,
        std::bind_front(&Observer::on_activity, &around.observer, "reading the files"));
  }
  if (group.size() > 1) dist::broadcast(group, data::ScanResult::of(dataset)).apply_to(dataset);
  return dataset;
}

data::VolumeDataset load_volumes(const TrainOptions& options, const Surroundings& around) {
  const Notice warn = warnings_to(around.observer);
  dist::ProcessGroup& group = around.group;
  data::VolumeDataset dataset =
      data::find_volume_dataset(options.data, options.volume.splits_by_share, options.seed, warn);
  if (group.size() > 1) require_agreement(group, {.data = VolumeSet::listing_of(dataset)});
  if (group.is_root()) {
    dataset.survey = data::survey_cases(
        dataset, options.data, options.threads > 0 ? options.threads : available_cpus(), warn,
        std::bind_front(&Observer::on_activity, &around.observer, "reading the files"));
  }
  dataset.survey = dist::broadcast(group, std::move(dataset.survey));
  return dataset;
}

/// Of a run that begins now.
RunRecord new_record(const RunConfig& config, const InitialState& initial,
                     const Surroundings& around) {
  const TrainOptions& options = config.options;
  RunRecord record{.settings = around.settings(options, Scope::kResult),
                   .data = config.data->listing(),
                   .epochs = options.schedule.epochs,
                   .ranks = around.ranks,
                   .sync_batch_norm = options.sync_batch_norm,
                   .precision = config.model.precision};
  record.settings.merge(config.data->settings(config));
  if (around.group.is_root()) record.initial_weights = WeightSource::of(options).fingerprint();
  if (initial.feature_weights)
    record.settings["--feature-weights"] =
        WeightSource::for_features(options.feature_weights).fingerprint();
  return record;
}

void warn_if_short(const RunConfig& config, const Notice& warn) {
  const int64_t steps = config.epochs() * config.sampler.steps();
  if (steps == 0 || steps >= kMinUsefulSteps || config.options.lr_find) return;
  warn(
      fmt::format("the whole run has only {} steps, too few to learn much; raise --epochs or "
                  "--steps-per-epoch, or lower --batch-size",
                  steps));
}

}  // namespace

CheckedRun check_run(const TrainOptions& typed, const Surroundings& around) {
  dist::ProcessGroup& group = around.group;
  const Notice note = notes_to(around.observer);
  const Notice warn = warnings_to(around.observer);

  TrainOptions options = with_defaults(typed, around.ranks);
  RankDevice device = RankDevice::open(around.device, options, group, around.ranks, warn);
  options.precision = device.precision;
  require_agreement(group, {.settings = around.settings(options, Scope::kRanks)});

  std::unique_ptr<RunFolder> folder;
  std::unique_ptr<Checkpoint> checkpoint;
  if (group.is_root() && !options.dry_run) {
    folder = std::make_unique<RunFolder>(options.out, options.resume, warn);
    if (options.resume && exists(folder->checkpoint()))
      checkpoint = std::make_unique<Checkpoint>(folder->checkpoint());
  }
  if (group.is_root()) InitialState::check_named(options, checkpoint != nullptr, note);
  const std::optional<RunRecord> saved =
      dist::broadcast(group, checkpoint ? std::optional(checkpoint->record()) : std::nullopt);
  if (saved && saved->legacy_format) {
    options.data.reads_valid_list = false;
    options.augmentations = options.augmentations.value_or(data::AugmentationSet{});
  }

  RunConfig config = options.volumes
                         ? resolve(options, load_volumes(options, around), around.ranks, warn)
                         : resolve(options, load_dataset(options, device.options.threads, around),
                                   around.ranks, warn);
  InitialState initial = group.is_root()
                             ? InitialState::open(config, std::move(checkpoint), note, warn)
                             : InitialState{};
  RunRecord record = new_record(config, initial, around);
  if (initial.checkpoint) {
    check_resume(
        record, *saved,
        {initial.checkpoint->name(), options.schedule, config.sampler.steps(), !typed.precision},
        note, warn);
  }
  if (saved) {
    record.initial_weights = saved->initial_weights;
    record.state = saved->state;
    record.legacy_format = saved->legacy_format;
  }

  if (!options.dry_run) device.connect(group, plan_traffic(config, device.info.backend, group));
  const MemoryPlan plan =
      plan_memory(config,
                  {.device = device.info,
                   .options = device.options,
                   .ranks = around.ranks,
                   .free_bytes = device.free_bytes,
                   .communicator_bytes = device.communicator_bytes,
                   .free_host_bytes = device.free_host_bytes,
                   .saved = saved ? std::optional(saved->strategy) : std::nullopt},
                  group, note, warn);
  record.strategy = plan.strategy;
  if (!saved) {
    config.data->warn_of_classes(config, warn);
    warn_if_short(config, warn);
  }
  return {.config = std::move(config),
          .plan = plan,
          .resumes = saved.has_value(),
          .record = std::move(record),
          .device = std::move(device),
          .initial = std::move(initial),
          .folder = std::move(folder)};
}

std::unique_ptr<Trainer> start_run(CheckedRun& run, Context& context) {
  const RunConfig& config = run.config;
  context.device().allocator().reserve(run.plan.own_peak_bytes);
  auto trainer = config.data->trainer(context, config, run.plan.strategy);
  if (!config.phases.empty())
    trainer->stepper().begin_phase(config.phases.at(run.record.state.phase).frozen);
  // An open checkpoint's space on the disk would stay taken when it is replaced.
  std::exchange(run.initial, {}).load(trainer->learner(), config.options.seed);
  context.communicator().barrier(context.stream());
  trainer->learner().broadcast_state();
  context.stream().synchronize();
  if (run.folder) run.folder->prepare();
  return trainer;
}

}  // namespace unet
