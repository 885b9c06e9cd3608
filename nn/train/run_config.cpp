#include "nn/train/run_config.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/error.h"
#include "core/format.h"
#include "data/targets/targets.h"

#include "nn/train/classes/weights.h"

namespace unet {
namespace {

/// Far beyond any memory, and far below the counts of bytes that would overflow.
constexpr int64_t kMaxBatchPixels = int64_t{1} << 38;
/// Below this, a batch norm's statistics are too noisy.
constexpr int64_t kMinImagesForNorm = 4;

ModelInfo describe_model(const TrainOptions& options, const data::Dataset& dataset) {
  const data::DatasetStats& stats = dataset.stats;
  ModelInfo model{.architecture = options.architecture,
                  .classes = stats.labelling.classes,
                  .framing = {stats.network_size(), stats.framing.mode},
                  .normalization = stats.normalization,
                  .precision = options.precision.value(),
                  .image_format = stats.format,
                  .mask_reading = stats.labelling.reading,
                  .vertical_flips = options.augmentations->has(data::AugmentationKind::kDihedral),
                  .task = dataset.task,
                  .decoder = options.decoder,
                  .scale = stats.scale,
                  .labels = options.data.with_mask_folder().labels};
  if (dataset.makes_inputs) model.degradations = dataset.degradations;
  if (options.recipe.network.make)
    model.own_network = std::make_shared<OwnNetwork>(options.recipe.network);
  std::set<uint32_t> trained(options.data.earlier.trained.begin(),
                             options.data.earlier.trained.end());
  if (!make_phases(options.schedule).empty()) {
    for (const data::Item& item : dataset.train) trained.insert(dataset.image_checksum(item));
  }
  model.training_images.assign(trained.begin(), trained.end());
  model.pools_parts = dataset.is_pooled;
  std::vector<uint64_t>& validated = model.validation_items.emplace();
  if (dataset.has_valid_folder) return model;
  for (const data::Item& item : dataset.valid) validated.push_back(name_hash(item.name));
  std::ranges::sort(validated);
  return model;
}

data::Sampler choose_sampler(const TrainOptions& options, const data::Dataset& dataset,
                             int64_t min_batch, int ranks, const Notice& warn) {
  const int64_t items = data::TrainingDraws(dataset, {}).count();
  const int64_t batch_size = std::min(options.batch_size, items);
  if (batch_size < options.batch_size) {
    warn(fmt::format("there are only {} training {}, so the batch size is {} and not {}", items,
                     dataset.stats.framing.mode == ResizeMode::kTile ? "tiles" : "images", items,
                     options.batch_size));
  }
  if (const Extent size = dataset.stats.network_size();
      batch_size > kMaxBatchPixels / size.pixels()) {
    throw InputError("{} images of {} fit in no memory; lower --batch-size or --size", batch_size,
                     size);
  }
  const int64_t together = batch_size / (options.sync_batch_norm ? 1 : ranks);
  if (min_batch > 1 && together < min_batch) {
    throw InputError("the network's batch norm needs {} images or more; raise --batch-size{}",
                     min_batch == 2 ? "two" : std::to_string(min_batch),
                     ranks > 1 ? ", or pass --sync-bn" : "");
  }
  if (together < batch_size && together < kMinImagesForNorm) {
    warn(
        fmt::format("a rank gets only {} of each batch's {} images, too few for batch norm; pass "
                    "--sync-bn, or a larger --batch-size",
                    together, batch_size));
  }
  return {.items = items,
          .batch_size = batch_size,
          .shuffle = options.shuffle,
          .seed = options.seed,
          .fixed_steps = options.steps_per_epoch};
}

Loss::Options describe_loss(const TrainOptions& options, const data::DatasetStats& stats) {
  Loss::Options loss{.kind = options.loss.value(),
                     .classes = stats.labelling.classes,
                     .bands = stats.normalization.bands(),
                     .own = options.recipe.loss,
                     .multilabel = output_of(options.data.task).is_multilabel()};
  if (!options.class_weights) return loss;
  loss.class_weights =
      loss.multilabel
          ? choose_positive_weights(*options.class_weights, loss.classes, stats.class_pixels,
                                    stats.pixels)
          : choose_class_weights(*options.class_weights, loss.classes, stats.train_pixels);
  return loss;
}

std::string choose_monitor(const TrainOptions& options, bool validates) {
  std::string column = options.monitor;
  if (column.empty() && validates && std::ranges::count(options.columns(), "foreground_dice") > 0)
    column = "foreground_dice";
  if (column.empty()) column = validates || options.patience > 0 ? "valid_loss" : "train_loss";
  if (validates || column == "train_loss") return column;
  throw InputError(
      "there is no validation set to measure {} on; add one, or pass --monitor train_loss", column);
}

}  // namespace

RunConfig resolve(TrainOptions options, data::Dataset dataset, int ranks, const Notice& warn) {
  options.data.size = dataset.stats.network_size();
  options.data.resize = dataset.stats.framing.mode;
  options.augmentations =
      options.augmentations.value_or(data::targets_of(dataset.task).default_augmentations());

  RunConfig config{.valid_requests = data::validation_requests(dataset),
                   .model = describe_model(options, dataset),
                   .phases = make_phases(options.schedule)};
  const ModelTraits traits = Network::make(config.model.network())->traits();
  const bool per_pixel = config.model.output().per_pixel;
  // A program's classifier, too, may have batch norms that see one value an image.
  config.min_batch = std::max<int64_t>(traits.min_batch, per_pixel ? 1 : 2);
  config.row_unit = per_pixel ? traits.row_unit : 0;
  if (config.row_unit > 0 && options.loss == LossKind::kFeature)
    config.row_unit = std::lcm(config.row_unit, Vgg16::kMinSide);
  config.capturable = traits.capturable && (!options.recipe.loss || options.recipe.capturable_loss);
  config.min_side = traits.min_side;
  check_size(options, *options.data.size, ranks, config.size_rules());

  config.sampler = choose_sampler(options, dataset, config.min_batch, ranks, warn);
  options.batch_size = config.sampler.batch_size;
  config.loss = describe_loss(options, dataset.stats);
  for (const std::string& name : options.metrics.value())
    config.metrics.push_back(metric_named(name, config.model.classes, options.recipe.metrics));
  options.monitor = choose_monitor(options, !config.valid_requests.empty());
  config.monitor = Monitor(options.monitor, options.columns(), options.patience, options.min_delta);
  config.options = std::move(options);
  config.dataset = std::move(dataset);

  return config;
}

int64_t RunConfig::epochs() const {
  int64_t count = 0;
  for (const Phase& phase : phases) count += phase.epochs;
  return count;
}

std::string RunConfig::request_name(int64_t which) const {
  const data::Request& request = valid_requests[which];
  const std::string& name = dataset.item(request.item).name;
  if (model.framing.mode != ResizeMode::kTile) return name;
  const Rect in_file = request.window * (dataset.makes_inputs ? model.scale : 1);
  return fmt::format("{} at x {}, y {}", name, in_file.left, in_file.top);
}

std::vector<data::BatchIndices> RunConfig::valid_batches() const {
  const data::Sampler in_order{.items = std::ssize(valid_requests),
                               .batch_size = sampler.batch_size};
  return in_order.batches(0);
}

std::shared_ptr<const RowPartition> RunConfig::partition(int ranks) const {
  if (options.parallel == Parallel::kData || ranks == 1) return nullptr;
  return RowPartition::even(model.framing.size.h, ranks, row_unit);
}

}  // namespace unet
