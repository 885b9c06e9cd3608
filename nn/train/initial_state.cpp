#include "nn/train/initial_state.h"

#include "nn/weights/pth_file.h"
#include "nn/weights/vgg_file.h"

namespace unet {
namespace {

std::unique_ptr<SafetensorsReader> open_feature_weights(const TrainOptions& options,
                                                        const Notice& note) {
  const auto path =
      WeightSource::for_features(options.feature_weights).locate(!options.dry_run, note);
  if (!path) return nullptr;
  std::unique_ptr<SafetensorsReader> file = open_weights(*path);
  check_vgg(*file);
  return file;
}

}  // namespace

void InitialState::check_named(const TrainOptions& options, bool resumes, const Notice& note) {
  const WeightSource source = WeightSource::of(options);
  const bool named = source.kind != WeightSource::kEncoderOnHub || options.pretrained != "auto";
  // The shapes of a program's own network, or of a planned one, may depend on the data in any way.
  if (named && !resumes && !options.recipe.network.make) {
    const auto file = source.locate(!options.dry_run, note);
    if (file && options.volumes) open_initial_model(*file);
    if (file && !options.volumes)
      InitialWeights::check_early(source.kind, *file, options.network());
  }
  if (!options.feature_weights.empty()) open_feature_weights(options, note);
}

InitialState InitialState::open(const RunConfig& config, std::unique_ptr<Checkpoint> checkpoint,
                                const Notice& note, const Notice& warn) {
  const TrainOptions& options = config.options;
  InitialState state{std::move(checkpoint)};
  if (options.loss == LossKind::kFeature)
    state.feature_weights = open_feature_weights(options, note);
  if (state.checkpoint) return state;
  const WeightSource source = WeightSource::of(options);
  state.weights.emplace(source.kind, source.locate(!options.dry_run, note), config.model.network(),
                        warn, config.model.classes);
  return state;
}

void InitialState::load(TrainState& learner, uint64_t seed) const {
  if (checkpoint) checkpoint->restore(learner.model(), learner.stepper());
  if (weights) weights->load(learner.store(), seed);
  if (feature_weights) load_vgg(*learner.feature_store(), *feature_weights);
}

}  // namespace unet
