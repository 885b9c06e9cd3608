#include "nn/train/run.h"

#include "core/error.h"
#include "core/format.h"
#include "nn/train/fit.h"

namespace unet {
namespace {

constexpr int64_t kDefaultPixels = int64_t{512} * 512;
/// Far beyond any memory, and far below the counts of bytes that would overflow.
constexpr int64_t kMostBatchPixels = int64_t{1} << 38;

ScheduleKind choose_schedule(const TrainOptions& options, const WeightSource& source) {
  if (options.schedule_kind) return *options.schedule_kind;
  // --freeze and a spread rate mean something only to the other schedules.
  const bool by_hand =
      options.schedule.freeze || (options.schedule.rate && options.schedule.rate->spread);
  return source.kind == WeightSource::kRandom || by_hand ? ScheduleKind::kOneCycle
                                                         : ScheduleKind::kFineTune;
}

Precision choose_precision(std::optional<Precision> asked, const DeviceInfo& device,
                           const Notice& warn) {
  if (device.backend == Backend::kCpu) {
    if (asked && *asked != Precision::kFp32) {
      warn(fmt::format("the CPU computes in fp32, so --precision {} has no effect",
                       name_of(*asked)));
    }
    return Precision::kFp32;
  }
  return asked.value_or(device.has_bf16 ? Precision::kBf16 : Precision::kFp16);
}

}  // namespace

Run::Run(const TrainOptions& options, Observer& observer)
    : observer_(observer),
      note_([&observer](const std::string& text) { observer.on_note(text); }),
      warn_([&observer](const std::string& text) { observer.on_warning(text); }),
      source_(WeightSource::choose(options.init, options.pretrained,
                                   architecture_named(options.architecture))),
      schedule_kind_(choose_schedule(options, source_)) {
  ScheduleOptions schedule = options.schedule;
  schedule.kind = schedule_kind_;
  setup_.phases = make_phases(schedule);
  setup_.seed = options.seed;
  for (const std::string& name : options.metrics) check_metric_name(name);

  std::unique_ptr<Device> device = open_device(options);
  const Context::Options arithmetic{choose_precision(options.precision, device_info_, warn_)};
  setup_.model = {.architecture = options.architecture, .precision = arithmetic.precision};
  context_ = std::make_unique<Context>(std::move(device), arithmetic);

  read_data(options);
  weights_.emplace(source_.kind, source_.locate(!options.dry_run, note_), setup_.model.network(),
                   warn_);

  Context planning(Device::plan(device_info_.backend, device_options_), arithmetic);
  plan_ = plan_run(setup_, planning);
  if (const int64_t limit = device_options_.memory_limit; limit > 0 && plan_.peak_bytes > limit) {
    const std::string verdict = fmt::format(
        "out of memory: {} images of {} need {}, but {} {}; lower --batch-size or --size",
        setup_.sampler.batch_size, setup_.model.size, format_bytes(plan_.peak_bytes),
        options.memory_limit > 0 ? "--memory-limit is" : device_info_.name + " has only",
        format_bytes(limit));
    if (!options.dry_run || options.memory_limit > 0) throw InputError("{}", verdict);
    warn_(verdict);
  }
}

std::unique_ptr<Device> Run::open_device(const TrainOptions& options) {
  std::vector<DeviceId> devices = parse_devices(options.devices);
  if (devices.size() > 1) throw InputError("--devices {}: a run takes one device", options.devices);
  if (devices.empty()) devices = default_devices(note_, warn_);
  const DeviceId id = devices.front();

  device_options_ = {.memory_limit = options.memory_limit, .threads = options.threads};
  const bool absent = options.dry_run && id.gpu && *id.gpu >= count_gpus().count;
  std::unique_ptr<Device> device =
      absent ? Device::plan(id.backend(), device_options_) : id.open(device_options_);
  device_info_ = device->info();
  device_options_ = device->options();
  if (absent) {
    device_info_.name = fmt::format("GPU {} (absent)", id.name());
    device_options_.memory_limit = options.memory_limit;
  }
  return device;
}

void Run::read_data(const TrainOptions& options) {
  setup_.dataset = data::scan_dataset(options.data, options.seed, device_options_.threads, warn_);
  const data::Dataset& dataset = setup_.dataset;
  setup_.model.classes = dataset.labelling.classes;
  setup_.model.size = options.size.value_or(dataset.typical_extent(kDefaultPixels));
  for (const std::string& name : options.metrics) {
    setup_.metrics.push_back(metric_named(name, setup_.model.classes));
  }

  const int64_t items = std::ssize(dataset.train);
  if (items < options.batch_size) {
    warn_(fmt::format("there are only {} training images, so the batch size is {} and not {}",
                      items, items, options.batch_size));
  }
  setup_.sampler = {.items = items,
                    .batch_size = std::min(options.batch_size, items),
                    .shuffle = options.shuffle,
                    .seed = options.seed,
                    .fixed_steps = options.steps_per_epoch};
  if (setup_.sampler.batch_size > kMostBatchPixels / setup_.model.size.pixels()) {
    throw InputError("{} images of {} fit in no memory; lower --batch-size or --size",
                     setup_.sampler.batch_size, setup_.model.size);
  }
}

void Run::prepare() {
  context_->device().allocator().reserve(plan_.peak_bytes);
  rank_ = std::make_unique<Rank>(*context_, setup_);
  weights_->load(rank_->learner().store(), setup_.seed);
}

void Run::train(const std::filesystem::path& model_path) {
  fit(*rank_, setup_, model_path, observer_);
}

}  // namespace unet
