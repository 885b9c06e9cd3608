#include "nn/train/volumes/volume_set.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "data/patches/patch_dump.h"
#include "dist/collectives.h"
#include "nn/train/classes/warnings.h"
#include "nn/train/observer.h"
#include "nn/train/tasks/task.h"
#include "nn/train/volumes/run_plans.h"
#include "nn/train/volumes/volume_trainer.h"

namespace unet {
namespace {

/// Far beyond any memory, and far below the counts of bytes that would overflow.
constexpr int64_t kMaxBatchVoxels = int64_t{1} << 38;

/// nnU-Net's 50 after its 250 steps. A shorter epoch gets one for ten steps, about 3% of its work.
int64_t validation_batches(int64_t steps) { return steps >= 250 ? 50 : ceil_div(steps, 10); }

ModelInfo describe_model(const TrainOptions& options, const data::VolumeDataset& dataset,
                         VolumePlans plans) {
  ModelInfo model = ModelInfo::for_volumes(std::move(plans));
  model.precision = options.precision.value();
  model.labels = options.data.with_mask_folder().labels;
  std::set<uint32_t> trained(options.data.earlier.trained.begin(),
                             options.data.earlier.trained.end());
  if (options.schedule.epochs > 0) {
    for (const int64_t index : dataset.train) trained.insert(dataset.survey.checksums[index]);
  }
  model.training_images.assign(trained.begin(), trained.end());
  std::vector<uint64_t>& validated = model.validation_items.emplace();
  for (const int64_t index : dataset.valid)
    validated.push_back(name_hash(dataset.cases[index].name));
  std::ranges::sort(validated);
  return model;
}

void check_division(const RunConfig& config, const VolumePlans& plans, int ranks,
                    const Notice& warn) {
  if (config.options.parallel == Parallel::kData) {
    if (plans.batch_size >= ranks) return;
    return warn(fmt::format("a batch has patches for only {} of the {} ranks; raise --batch-size{}",
                            plans.batch_size, ranks,
                            plans.network.is_2d ? "" : ", or pass --parallel spatial"));
  }
  if (config.row_unit == 0)
    throw InputError("--parallel spatial cuts patches into slabs, but a 2d patch is one slice");
  if (config.height >= ranks * config.row_unit) return;
  throw InputError(
      "patches of {} are too thin for --parallel spatial on {} ranks: each rank's slab is a "
      "multiple of {} slices, so the depth in --size must be at least {}",
      format_patch_size(plans), ranks, config.row_unit, ranks * config.row_unit);
}

/// Each is one stride of the network shorter than the one before, along its longest axis.
std::vector<Index3> smaller_patches(const NnUNetOptions& network, int slabs) {
  const Index3 stride = network.total_stride(network.stages() - 1);
  const Index3 min{std::max(2, slabs) * stride[0], 2 * stride[1], 2 * stride[2]};
  std::vector<Index3> patches;
  for (Index3 patch = network.patch_size;; patches.push_back(patch)) {
    int longest = -1;
    for (int axis = 0; axis < 3; ++axis) {
      if (patch[axis] > min[axis] && (longest < 0 || patch[axis] >= patch[longest])) longest = axis;
    }
    if (longest < 0) return patches;
    patch[longest] -= stride[longest];
  }
}

}  // namespace

RunConfig resolve(TrainOptions options, data::VolumeDataset dataset, int ranks,
                  const Notice& warn) {
  RunConfig config{
      .options = options,
      .model = describe_model(options, dataset, plans_for_run(options, dataset, warn))};
  const VolumePlans& plans = *config.model.volume;
  if (plans.batch_size > kMaxBatchVoxels / voxels_in(plans.patch_size())) {
    throw InputError("{} patches of {} fit in no memory; lower --batch-size or --size",
                     plans.batch_size, format_patch_size(plans));
  }
  const ModelTraits traits = Network::make(config.model.network())->traits();
  config.height = plans.patch_size()[0];
  config.row_unit = traits.row_unit;
  config.min_side = std::max<int64_t>(traits.row_unit, 1);
  config.capturable = traits.capturable;
  config.cuts_exactly = true;
  check_division(config, plans, ranks, warn);

  // The PatchSampler says what is in each batch.
  config.sampler = {.items = std::ssize(dataset.train),
                    .batch_size = plans.batch_size,
                    .fixed_steps = options.steps_per_epoch};
  if (!dataset.valid.empty())
    config.valid_samples = validation_batches(options.steps_per_epoch) * plans.batch_size;
  config.data = std::make_shared<VolumeSet>(
      std::make_shared<data::VolumeDataset>(std::move(dataset)), config.model.volume,
      std::make_shared<data::Cache>(options.data.cache),
      data::PatchSampler::Options{plans.batch_size, options.seed, options.shuffle,
                                  options.volume.augmentations.value()});

  options.volume.configuration = plans.configuration;
  if (plans.labels.has_regions()) {
    try {
      choose_metrics(options.metrics, TaskKind::kMultilabel, options.recipe.metrics);
    } catch (const InputError& error) {
      throw InputError("{}; the data has regions, which are scored as that task's", error.what());
    }
  }
  config.take_options(std::move(options));
  return config;
}

VolumeSet::VolumeSet(std::shared_ptr<const data::VolumeDataset> dataset,
                     std::shared_ptr<const VolumePlans> plans, std::shared_ptr<data::Cache> cache,
                     const data::PatchSampler::Options& sampling)
    : dataset_(std::move(dataset)),
      plans_(std::move(plans)),
      cache_(std::move(cache)),
      sampling_(sampling),
      sampler_(*dataset_, *plans_, sampling),
      store_(*dataset_, *plans_, *cache_) {}

std::unique_ptr<Trainer> VolumeSet::trainer(Context& context, const RunConfig& config,
                                            const MemoryStrategy& strategy) const {
  return std::make_unique<VolumeTrainer>(context, config, *this, strategy);
}

void VolumeSet::prepare(dist::ProcessGroup& group, int threads, Observer& observer) const {
  std::vector<int64_t> cases = dataset_->train;
  cases.insert(cases.end(), dataset_->valid.begin(), dataset_->valid.end());
  group.pause_watchdog(true);
  store_.fill(data::share_of(cases, group.rank(), group.size()), threads,
              std::bind_front(&Observer::on_activity, &observer, "preparing the cases"));
  for (const std::string& trouble : dist::all_gather(group, cache_->trouble())) {
    if (trouble.empty()) continue;
    return observer.on_warning(fmt::format(
        "the prepared cases take {}, but {}; those that are not cached are resampled again for "
        "each patch, which is slow; change --cache-size or --cache-dir",
        format_bytes(store_.bytes()), trouble));
  }
}

std::string VolumeSet::name_of_sample(const RunConfig& /*config*/, int64_t sample) const {
  return dataset_->cases[item_of(sample)].name;
}

DataListing VolumeSet::listing_of(const data::VolumeDataset& dataset) {
  const data::VolumeSurvey& survey = dataset.survey;
  const auto list = [&](const std::vector<int64_t>& cases) {
    DataListing::Items items;
    for (const int64_t index : cases) {
      items[as_utf8(dataset.cases[index].name)] = {
          survey.checksums.empty() ? 0 : survey.checksums[index], 0};
    }
    return items;
  };
  DataListing listing{list(dataset.train), list(dataset.valid)};
  for (const auto& [name, numbers] : survey.labels.classes)
    listing.codes.push_back(fmt::format("{} {}", as_utf8(name), joined(numbers, "+")));
  return listing;
}

// The cases that are in neither part count for the plans too.
Settings VolumeSet::settings(const RunConfig& /*config*/) const {
  std::vector<std::string_view> schemes;
  schemes.reserve(plans_->channels.size());
  for (const ChannelPlan& channel : plans_->channels) schemes.push_back(name_of(channel.scheme));
  const std::optional<int>& ignore = plans_->labels.ignore;
  return {{"the patch size", format_patch_size(*plans_)},
          {"the normalisation", joined(schemes)},
          {"the number of cases", std::to_string(dataset_->cases.size())},
          {"the ignore label", ignore ? std::to_string(*ignore) : ""}};
}

std::vector<std::string> VolumeSet::valid_names() const {
  std::vector<std::string> names;
  names.reserve(dataset_->valid.size());
  for (const int64_t index : dataset_->valid) names.push_back(dataset_->cases[index].name);
  return names;
}

int64_t VolumeSet::smaller_sizes(const RunConfig& config, int ranks) const {
  const int slabs = config.options.parallel == Parallel::kSpatial ? ranks : 1;
  return std::ssize(smaller_patches(plans_->network, slabs));
}

// It keeps the network. The planner would give a smaller patch the same one, or a shallower one.
RunConfig VolumeSet::at_smaller_size(RunConfig config, int64_t which, int ranks) const {
  const int slabs = config.options.parallel == Parallel::kSpatial ? ranks : 1;
  const auto plans = std::make_shared<VolumePlans>(*plans_);
  plans->network.patch_size = smaller_patches(plans_->network, slabs).at(which - 1);
  config.model.volume = plans;
  config.height = plans->patch_size()[0];
  config.data = std::make_shared<VolumeSet>(dataset_, plans, cache_, sampling_);
  return config;
}

void VolumeSet::warn_of_classes(const RunConfig& config, const Notice& warn) const {
  data::PatchAugmentations kept = sampling_.augmentations;
  kept.remove(data::PatchAugmentation::kFlip);
  if (const auto sides = left_and_right(config.model.classes);
      sides && kept != sampling_.augmentations) {
    warn(fmt::format("flips mirror the patches, but do not swap the classes {} and {}; pass {}",
                     sides->first, sides->second,
                     kept.any() ? "--augment " + joined(kept.names(), ",") : "--no-augment"));
  }
  if (!config.options.init.empty() && config.options.data.earlier.trained.empty() &&
      !dataset_->valid.empty() && config.options.data.fold < 0) {
    warn(
        fmt::format("{} does not say which cases trained it; if they are these, validate on its "
                    "own fold with --fold, or the scores will be too good",
                    config.options.init.string()));
  }
  const auto seen = std::ranges::count_if(dataset_->valid, [&](int64_t index) {
    return std::ranges::binary_search(config.options.data.earlier.trained,
                                      dataset_->survey.checksums[index]);
  });
  if (seen == 0) return;
  warn(
      fmt::format("{} was trained on {} of the {} validation cases, so the scores will be too "
                  "good; keep to its fold, or name other cases in valid.txt",
                  config.options.init.string(), seen, dataset_->valid.size()));
}

void VolumeSet::warn_of_unpredicted(const RunConfig& config, const ConfusionCounts& counts,
                                    const Notice& warn) const {
  const std::vector<std::string> names = never_predicted(counts, config.model.classes);
  if (names.empty()) return;
  warn(fmt::format("the model never predicts {} in the validation patches; train for longer",
                   some_classes(names)));
}

void VolumeSet::dump(const RunConfig& /*config*/, int threads,
                     const std::filesystem::path& folder) const {
  data::dump_patches(store_, threads, folder);
}

}  // namespace unet
