#include "nn/train/images/image_set.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/error.h"
#include "core/format.h"
#include "data/load/dump.h"
#include "data/targets/targets.h"
#include "nn/train/classes/warnings.h"
#include "nn/train/classes/weights.h"
#include "nn/train/images/image_trainer.h"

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

/// Sizes to suggest shrink by so many of the input's pixels at a time.
constexpr int64_t kShrinkStep = 8;
constexpr int64_t kMinSideToSuggest = 32;

}  // namespace

RunConfig resolve(TrainOptions options, data::Dataset dataset, int ranks, const Notice& warn) {
  options.data.size = dataset.stats.network_size();
  options.data.resize = dataset.stats.framing.mode;
  options.augmentations =
      options.augmentations.value_or(data::targets_of(dataset.task).default_augmentations());

  const auto images = std::make_shared<ImageSet>();
  images->valid_requests = data::validation_requests(dataset);
  RunConfig config{.data = images,
                   .valid_samples = std::ssize(images->valid_requests),
                   .height = options.data.size->h,
                   .model = describe_model(options, dataset)};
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
  images->loss = describe_loss(options, dataset.stats);
  images->dataset = std::move(dataset);
  config.take_options(std::move(options));
  return config;
}

std::unique_ptr<Trainer> ImageSet::trainer(Context& context, const RunConfig& config,
                                           const MemoryStrategy& strategy) const {
  return std::make_unique<ImageTrainer>(context, config, *this, strategy);
}

std::string ImageSet::name_of_sample(const RunConfig& config, int64_t sample) const {
  const data::Request& request = valid_requests[sample];
  const std::string& name = dataset.item(request.item).name;
  if (config.model.framing.mode != ResizeMode::kTile) return name;
  const Rect in_file = request.window * (dataset.makes_inputs ? config.model.scale : 1);
  return fmt::format("{} at x {}, y {}", name, in_file.left, in_file.top);
}

Settings ImageSet::settings(const RunConfig& /*config*/) const {
  const std::optional<uint32_t> odd = checksum_of_odd_names(dataset);
  if (!odd) return {};
  return {{"the checksum of the files whose names are not UTF-8", std::to_string(*odd)}};
}

// A stack is named once, so that the list can serve as a data set's own.
std::vector<std::string> ImageSet::valid_names() const {
  std::vector<std::string> names;
  for (const data::Item& item : dataset.valid) {
    if (item.slice <= 0)
      names.push_back(
          item.name.substr(0, item.slice == 0 ? item.name.rfind('[') : std::string::npos));
  }
  return names;
}

int64_t ImageSet::smaller_sizes(const RunConfig& config, int ranks) const {
  const int64_t unit = kShrinkStep * config.model.scale;
  const int64_t min_height =
      std::max(kMinSideToSuggest, config.options.parallel == Parallel::kSpatial
                                      ? min_height_to_split(ranks, config.size_rules(), loss.kind)
                                      : 0);
  return ceil_div(config.height, unit) - ceil_div(min_height, unit);
}

RunConfig ImageSet::at_smaller_size(RunConfig config, int64_t which, int /*ranks*/) const {
  const Extent size = config.model.framing.size;
  const int64_t unit = kShrinkStep * config.model.scale;
  const int64_t height = (ceil_div(size.h, unit) - which) * unit;
  const Extent shrunk{height, std::max(size.w * height / size.h / unit * unit,
                                       round_up(std::min(size.w, kMinSideToSuggest), unit))};

  const auto images = std::make_shared<ImageSet>(*this);
  images->dataset.stats.framing.size = shrunk / dataset.stats.scale;
  images->valid_requests = data::validation_requests(images->dataset);
  config.model.framing.size = images->dataset.stats.network_size();
  config.height = config.model.framing.size.h;
  config.valid_samples = std::ssize(images->valid_requests);
  config.data = images;
  return config;
}

void ImageSet::warn_of_classes(const RunConfig& config, const Notice& warn) const {
  warn_of_sides(config, warn);
  warn_of_unscored(config, dataset, warn);
}

void ImageSet::warn_of_unpredicted(const RunConfig& config, const ConfusionCounts& counts,
                                   const Notice& warn) const {
  const std::vector<std::string> names = never_predicted(counts, config.model.classes);
  if (names.empty()) return;
  warn(
      fmt::format("the model never predicts {} in the validation images of {}, which a mean over "
                  "the classes hides; train for longer{}{}",
                  some_classes(names), config.options.data.folder().string(),
                  config.options.class_weights ? "" : ", or pass --class-weights auto",
                  config.model.output().is_mask() && config.options.loss == LossKind::kCrossEntropy
                      ? ", or --loss ce+dice"
                      : ""));
}

void ImageSet::dump(const RunConfig& /*config*/, int threads,
                    const std::filesystem::path& folder) const {
  data::dump_items(dataset, threads, folder);
}

}  // namespace unet
