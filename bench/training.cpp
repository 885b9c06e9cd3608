#include <benchmark/benchmark.h>
#include <unistd.h>

#include <filesystem>

#include "bench/suite.h"
#include "core/file.h"
#include "core/format.h"
#include "data/scan/scanner.h"
#include "data/targets/targets.h"
#include "nn/train/images/image_trainer.h"
#include "nn/weights/state.h"
#include "tools/shapes.h"

namespace unet::bench {
namespace {

constexpr int64_t kEndless = 100'000;

/// A run on one batch of generated images, which lasts as long as their files.
struct Generated : Immovable {
  explicit Generated(const Suite& suite, bool cuda_graphs = true) {
    const Shape images = suite.map(1, 3);
    tools::write_shapes(folder, {.count = images.n, .size = images.extent()});
    std::string codes;
    for (int64_t c = 0; c < kClasses; ++c) codes += fmt::format("class {}\n", c);
    write_file(folder / "codes.txt", codes);

    const TrainOptions options = with_defaults({.data = {.root = folder,
                                                         .valid_share = 0,
                                                         .size = images.extent(),
                                                         .cache = {folder / ".cache"}},
                                                .augmentations = data::AugmentationSet{},
                                                .batch_size = images.n,
                                                .steps_per_epoch = kEndless,
                                                .shuffle = false,
                                                .step = {.cuda_graphs = cuda_graphs},
                                                .precision = suite.context().precision()},
                                               1);
    const Notice silent = [](const std::string& /*text*/) {};
    const int threads = suite.context().device().options().threads;
    dataset = data::find_dataset(options.data, 0, threads, silent);
    data::scan_files(dataset, options.data, threads, silent);
    config = resolve(options, dataset, 1, silent);
  }
  ~Generated() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::filesystem::path folder =
      std::filesystem::temp_directory_path() / fmt::format("unet_bench.{}", getpid());
  data::Dataset dataset;
  RunConfig config;
};

Job loading(const Suite& suite, const data::AugmentationSet& augmentations) {
  struct State {
    explicit State(const Suite& suite, const data::AugmentationSet& augmentations)
        : run(suite),
          draws(run.dataset, augmentations),
          loader(suite.context(), run.dataset, run.config.sampler.batch_size) {}
    Generated run;
    data::TrainingDraws draws;
    data::Loader loader;
  };
  const auto state = std::make_shared<State>(suite, augmentations);
  const auto requests = [&draws = state->draws](int64_t batch) {
    std::vector<data::Request> all(draws.count());
    for (int64_t item = 0; item < draws.count(); ++item)
      all[item] = draws.request(item, Random(batch).fork(item));
    return all;
  };
  state->loader.start({kEndless, requests, augmentations.any()});
  return [state] { state->loader.next(); };
}

Job stepping(const Suite& suite, bool cuda_graphs) {
  struct State {
    State(const Suite& suite, bool cuda_graphs)
        : run(suite, cuda_graphs),
          trainer(run.config.data->trainer(suite.context(), run.config, {})) {}
    Generated run;
    std::unique_ptr<Trainer> trainer;
  };
  const auto state = std::make_shared<State>(suite, cuda_graphs);
  load_state(state->trainer->learner().store(), 0);
  state->trainer->start_training(state->run.config.sampler.batches(0));
  Job step = [state] {
    state->trainer->train_step({.lr = {1e-5, 1e-5, 1e-5}});
    state->trainer->stepper().take_status();
  };
  // With the run that the suite leaves untimed, that captures both graphs.
  for (int run = 0; run < 2 && cuda_graphs; ++run) step();
  return step;
}

}  // namespace

void add_training(const Suite& suite) {
  const int64_t images = suite.map(1, 3).n;
  suite.add(
      "loader/resize", [&] { return loading(suite, {}); }, images);
  suite.add(
      "loader/augment",
      [&] { return loading(suite, data::mask_targets().default_augmentations()); }, images);
  suite.add(
      "step/eager", [&] { return stepping(suite, false); }, images);
  if (suite.context().device().info().has_graphs)
    suite.add(
        "step/replayed", [&] { return stepping(suite, true); }, images);
}

void add_all_reduce(Context& context) {
  const auto measure = [&context](benchmark::State& state) {
    const Tensor values = Tensor::zeros(context, Shape::vector(state.range(0) / 4), DType::kF32);
    Communicator& ranks = context.communicator();
    ranks.all_reduce(context.stream(), values.mutable_view());
    ranks.barrier(context.stream());
    while (state.KeepRunningBatch(state.max_iterations)) {
      for (int64_t run = 0; run < state.max_iterations; ++run)
        ranks.all_reduce(context.stream(), values.mutable_view());
      context.stream().synchronize();
    }
    state.SetBytesProcessed(state.iterations() * values.view().bytes());
  };
  // Each rank would pick another number of runs.
  benchmark::RegisterBenchmark("all_reduce", measure)
      ->RangeMultiplier(16)
      ->Range(64, 64 << 20)
      ->Iterations(20)
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace unet::bench
