#include "nn/train/run.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/thread_pool.h"
#include "data/scan/scan.h"
#include "dist/connect.h"
#include "dist/devices.h"
#include "nn/train/checkpoint/resume.h"
#include "nn/train/class_weights.h"
#include "nn/weights/pth_file.h"
#include "nn/weights/vgg_file.h"

namespace unet {
namespace {

/// Far beyond any memory, and far below the counts of bytes that would overflow.
constexpr int64_t kMaxBatchPixels = int64_t{1} << 38;
/// Below this, a batch norm's statistics are too noisy.
constexpr int64_t kMinImagesForNorm = 4;
constexpr int64_t kMinUsefulSteps = 100;

Precision choose_precision(std::optional<Precision> asked, const DeviceInfo& device,
                           const Notice& warn) {
  if (device.backend == Backend::kCpu) {
    if (asked && *asked != Precision::kFp32) {
      warn(fmt::format("the CPU computes in fp32, so --precision {} has no effect",
                       name_of(*asked)));
    }
    return Precision::kFp32;
  }
  const Precision precision = asked.value_or(device.has_bf16 ? Precision::kBf16 : Precision::kFp16);
  if (!supports(device, precision))
    throw InputError("{} cannot compute in {}", device.name, name_of(precision));
  return precision;
}

/// Stops the run if this rank's settings or data are not rank 0's.
void require_agreement(dist::ProcessGroup& group, const RunRecord& mine) {
  if (group.size() == 1) return;
  const RunRecord roots =
      RunRecord::from_json(group.broadcast(group.is_root() ? mine.to_json() : ""));
  for (const auto& difference : {first_difference(mine.settings, roots.settings, "on rank 0"),
                                 first_difference(mine.data, roots.data, "on rank 0")}) {
    if (difference) throw InputError("the ranks differ: {}", *difference);
  }
  group.barrier();
}

}  // namespace

Run::Run(TrainOptions options, Surroundings surroundings)
    : options_(std::move(options)),
      around_(std::move(surroundings)),
      group_(around_.group),
      note_([this](const std::string& text) { around_.observer.on_note(text); }),
      warn_([this](const std::string& text) { around_.observer.on_warning(text); }),
      precision_is_auto_(!options_.precision) {}

void Run::check() {
  options_.settle();
  if (options_.data.size) options_.require_size_to_split(*options_.data.size, ranks());
  choose_schedule();
  open_device();
  require_agreement(group_, {.settings = around_.settings(options_, Scope::kRanks)});
  if (group_.is_root()) {
    open_folder();
    check_named_weights();
  }
  keep_to_first_format();
  read_data();
  describe_model();
  choose_batches_and_scores();
  choose_start();
  make_plan();
  warn_if_short();
}

void Run::choose_schedule() {
  source_ = WeightSource::choose(options_.init, options_.pretrained, options_.encoder());
  ScheduleOptions& schedule = options_.schedule;
  // --freeze and a spread rate mean something only to the other schedules.
  const bool by_hand = schedule.freeze || (schedule.lr && schedule.lr->spread);
  const bool fine_tune = source_.kind != WeightSource::kRandom && !by_hand;
  schedule.kind = options_.schedule_kind.value_or(fine_tune ? ScheduleKind::kFineTune
                                                            : ScheduleKind::kOneCycle);
  options_.schedule_kind = schedule.kind;
  schedule.lr = schedule.lr.value_or(LearningRate{schedule.default_lr()});
  schedule.pct_start = schedule.pct_start.value_or(schedule.default_pct_start());
  config_.phases = make_phases(schedule);
  config_.seed = options_.seed;
}

void Run::open_device() {
  const DeviceId id = around_.device;
  dist::HostShare share = dist::share_host(group_, warn_);
  if (options_.dry_run) share = {std::max(share.threads / ranks(), 1), ranks()};
  device_options_ = {.memory_limit = options_.memory_limit,
                     .threads = options_.threads > 0 ? options_.threads : share.threads,
                     .autotune = options_.autotune};

  // With cores to spare, the scheduler does better left alone.
  if (!id.gpu && std::ssize(share.cpus) == device_options_.threads) own_cpus_ = share.cpus;

  const bool absent = options_.dry_run && id.gpu && *id.gpu >= count_gpus().count;
  device_ = absent ? Device::plan(id.backend(), device_options_) : id.open(device_options_);
  device_info_ = device_->info();
  if (absent) {
    device_info_.name = fmt::format("GPU {} (absent)", id.name());
  } else {
    free_bytes_ = device_->driver().free_bytes() / (id.gpu ? 1 : share.ranks);
  }
  options_.precision = choose_precision(options_.precision, device_info_, warn_);
  config_.model = {.architecture = options_.architecture, .precision = *options_.precision};
}

void Run::open_folder() {
  if (!options_.dry_run) {
    folder_.emplace(options_.out, options_.resume, warn_);
    if (options_.resume && exists(folder_->checkpoint()))
      checkpoint_.emplace(folder_->checkpoint());
  }
}

// The hub's usual weights are known to fit, and are not downloaded until the data is known to be
// sound.
void Run::check_named_weights() {
  const bool download = !options_.dry_run;
  // The shapes of a program's own network may depend on the data in any way.
  const bool named = !options_.recipe.network.make &&
                     (source_.kind != WeightSource::kEncoderOnHub || options_.pretrained != "auto");
  if (const auto file = named && !checkpoint_ ? source_.locate(download, note_) : std::nullopt) {
    StartingWeights::check_early(source_.kind, *file,
                                 {.architecture = options_.encoder(),
                                  .task = options_.data.task,
                                  .decoder = options_.decoder});
  }
  if (!options_.feature_weights.empty()) open_feature_weights();
}

void Run::open_feature_weights() {
  const WeightSource source = WeightSource::for_features(options_.feature_weights);
  if (const auto file = source.locate(!options_.dry_run, note_)) {
    feature_weights_ = open_weights(*file);
    check_vgg(*feature_weights_);
  }
}

void Run::keep_to_first_format() {
  const bool plain = checkpoint_ && checkpoint_->record().legacy_format;
  record_.legacy_format = !group_.broadcast(plain ? "plain" : "").empty();
  options_.data.reads_valid_list = !record_.legacy_format;
  config_.augmentations = options_.augmentations.value_or(
      record_.legacy_format ? data::AugmentationSet{}
                            : data::default_augmentations(options_.data.task));
  options_.augmentations = config_.augmentations;
}

void Run::read_data() {
  data::Dataset& dataset = config_.dataset;
  dataset = data::find_dataset(options_.data, options_.seed, device_options_.threads, warn_);
  record_.data = DataListing::of(dataset);
  require_agreement(group_, {.data = record_.data});

  // The files are the same everywhere, so rank 0 decodes them, on the cores that the others leave
  // idle.
  const int threads = options_.threads > 0 ? options_.threads : available_cpus();
  if (group_.is_root()) {
    data::scan_files(dataset, options_.data, threads, warn_, [this](int64_t done, int64_t count) {
      around_.observer.on_task("reading the files", done, count);
    });
  }
  if (group_.size() > 1)
    data::unpack_stats(group_.broadcast(group_.is_root() ? data::pack_stats(dataset) : ""),
                       dataset);
  options_.data.size = dataset.stats.network_size();
  options_.data.resize = dataset.stats.framing.mode;
  options_.require_size_for_loss(dataset.stats.network_size());
  options_.require_size_to_split(dataset.stats.network_size(), ranks());
}

void Run::describe_model() {
  const data::DatasetStats& stats = config_.dataset.stats;
  ModelInfo& model = config_.model;
  model.classes = stats.labelling.classes;
  model.task = config_.dataset.task;
  model.decoder = options_.decoder;
  if (options_.recipe.network.make)
    model.own_network = std::make_shared<OwnNetwork>(options_.recipe.network);
  model.scale = stats.scale;
  if (config_.dataset.makes_inputs) model.degradations = config_.dataset.degradations;
  model.framing = {stats.network_size(), stats.framing.mode};
  model.normalization = stats.normalization;
  model.image_format = stats.format;
  model.mask_reading = stats.labelling.reading;
  model.vertical_flips = config_.augmentations.has(data::AugmentationKind::kDihedral);
  std::vector<uint64_t>& validated = model.validation_items.emplace();
  if (config_.dataset.has_valid_folder) return;
  for (const data::Item& item : config_.dataset.valid) validated.push_back(name_hash(item.name));
  std::ranges::sort(validated);
}

void Run::choose_batches_and_scores() {
  const data::Dataset& dataset = config_.dataset;
  const bool tiles = config_.model.framing.mode == ResizeMode::kTile;
  const int64_t items = data::TrainingDraws(dataset, {}).count();
  if (items < options_.batch_size) {
    warn_(fmt::format("there are only {} training {}, so the batch size is {} and not {}", items,
                      tiles ? "tiles" : "images", items, options_.batch_size));
    options_.batch_size = items;
  }
  if (options_.batch_size > kMaxBatchPixels / config_.model.framing.size.pixels()) {
    throw InputError("{} images of {} fit in no memory; lower --batch-size or --size",
                     options_.batch_size, config_.model.framing.size);
  }
  if (dataset.task == Task::kClassify &&
      options_.batch_size / (options_.sync_batch_norm ? 1 : ranks()) < 2) {
    throw InputError("a classifier's batch norm needs two images or more; raise --batch-size{}",
                     ranks() > 1 ? ", or pass --sync-bn" : "");
  }
  if (const int64_t min = options_.batch_size / ranks();
      ranks() > 1 && !options_.sync_batch_norm && min < kMinImagesForNorm) {
    warn_(
        fmt::format("a rank gets only {} of each batch's {} images, too few for batch norm; pass "
                    "--sync-bn, or a larger --batch-size",
                    min, options_.batch_size));
  }
  config_.sampler = {.items = items,
                     .batch_size = options_.batch_size,
                     .shuffle = options_.shuffle,
                     .seed = options_.seed,
                     .fixed_steps = options_.steps_per_epoch};

  config_.valid_views = data::validation_requests(dataset);
  if (options_.class_weights) {
    config_.class_weights = choose_class_weights(*options_.class_weights, config_.model.classes,
                                                 dataset.stats.train_pixels);
  }
  config_.parallel = options_.parallel;
  config_.cuda_graphs = options_.cuda_graphs;
  config_.loss = options_.loss.value();
  config_.own_loss = options_.recipe.loss;
  config_.max_grad_norm = options_.max_grad_norm;
  for (const std::string& name : options_.metrics.value())
    config_.metrics.push_back(
        metric_named(name, config_.model.classes, dataset.task, options_.recipe.metrics));
  const bool validates = !config_.dataset.valid.empty();
  if (options_.monitor.empty())
    options_.monitor = validates || options_.patience > 0 ? "valid_loss" : "train_loss";
  if (!validates && options_.monitor != "train_loss") {
    throw InputError(
        "there is no validation set to measure {} on; add one, or pass --monitor train_loss",
        options_.monitor);
  }
  config_.monitor =
      Monitor(options_.monitor, options_.columns(), options_.patience, options_.min_delta);
}

void Run::choose_start() {
  record_.settings = around_.settings(options_, Scope::kResult);
  record_.epochs = options_.schedule.epochs;
  record_.ranks = ranks();
  record_.sync_batch_norm = options_.sync_batch_norm;
  record_.precision = config_.model.precision;
  if (group_.is_root()) record_.first_weights = source_.fingerprint();
  if (group_.is_root() && config_.loss == LossKind::kFeature && !feature_weights_)
    open_feature_weights();
  if (feature_weights_)
    record_.settings["--feature-weights"] =
        WeightSource::for_features(options_.feature_weights).fingerprint();

  std::string resumed;
  if (checkpoint_) {
    const RunRecord& saved = checkpoint_->record();
    check_resume(
        record_, saved,
        {checkpoint_->name(), options_.schedule, config_.sampler.steps(), precision_is_auto_},
        note_, warn_);
    record_.first_weights = saved.first_weights;
    resumed = RunRecord{.strategy = saved.strategy, .state = saved.state}.to_json();
  } else if (group_.is_root()) {
    weights_.emplace(source_.kind, source_.locate(!options_.dry_run, note_),
                     config_.model.network(), warn_);
  }
  resumed = group_.broadcast(resumed);
  resumes_ = !resumed.empty();
  if (!resumes_) return;
  const RunRecord saved = RunRecord::from_json(resumed);
  record_.strategy = saved.strategy;
  record_.state = saved.state;
}

void Run::make_plan() {
  plan_ = plan_memory(config_,
                      {.device = device_info_,
                       .options = device_options_,
                       .ranks = ranks(),
                       .free_bytes = free_bytes_,
                       .dry_run = options_.dry_run,
                       .strategy = options_.strategy,
                       .saved = resumes_ ? std::optional(record_.strategy) : std::nullopt},
                      group_, note_, warn_);
  record_.strategy = config_.strategy = plan_.strategy;
}

void Run::warn_if_short() const {
  const int64_t steps = config_.epochs() * config_.sampler.steps();
  if (steps == 0 || steps >= kMinUsefulSteps || resumes_ || options_.lr_find) return;
  warn_(
      fmt::format("the whole run has only {} steps, too few to learn much; raise --epochs or "
                  "--steps-per-epoch, or lower --batch-size",
                  steps));
}

void Run::prepare() {
  if (!own_cpus_.empty()) dist::pin_process(own_cpus_);
  std::unique_ptr<Communicator> communicator = dist::connect(group_, *device_);
  context_ = std::make_unique<Context>(
      std::move(device_), Context::Options{config_.model.precision, options_.sync_batch_norm},
      std::move(communicator));
  context_->device().allocator().reserve(plan_.own_peak_bytes);
  trainer_ = std::make_unique<Trainer>(*context_, config_);

  Learner& learner = trainer_->learner();
  if (!config_.phases.empty()) learner.begin_phase(config_.phases.at(state().phase).frozen);
  if (checkpoint_) checkpoint_->restore(learner);
  if (weights_) weights_->load(learner.store(), config_.seed);
  if (feature_weights_) load_vgg(*learner.loss().feature_store(), *feature_weights_);
  checkpoint_.reset();  // Or its space on the disk would stay taken when it is replaced.
  context_->communicator().barrier(context_->stream());
  learner.share_state();
  context_->stream().synchronize();

  if (!folder_) return;
  folder_->prepare();
  options_.out = folder_->path();
}

std::optional<Interruption> Run::train() {
  FitOptions fit_options{.folder = folder_ ? &*folder_ : nullptr,
                         .checkpoint_steps = options_.checkpoint_every,
                         .profile = options_.profile};
  if (options_.time_limit_seconds > 0) {
    fit_options.deadline = dist::after(options_.time_limit_seconds - dist::seconds_since(started_));
  }
  group_.defer_signals();
  return fit(*trainer_, group_, config_, record_, fit_options, around_.observer);
}

}  // namespace unet
