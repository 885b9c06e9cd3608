#include "nn/train/plan/step_cost.h"
#include "nn/train/volumes/volume_set.h"
#include "tests/sim/machine.h"
#include "tests/support/blobs.h"
#include "tests/support/training.h"

namespace unet::test {
namespace {

class SimVolumeStep : public testing::Test {
 protected:
  SimVolumeStep() { write_blobs(folder.path()); }

  RunConfig configure(bool cuda_graphs) const {
    TrainOptions options{.data = {.root = folder.path()},
                         .batch_size = 2,
                         .steps_per_epoch = 7,
                         .step = {.max_grad_norm = 12, .cuda_graphs = cuda_graphs},
                         .precision = Precision::kBf16,
                         .optimizer = OptimizerKind::kSgd,
                         .volumes = true};
    const Notice silent = [](const std::string&) {};
    data::VolumeDataset dataset = data::find_volume_dataset(options.data, false, 0, silent);
    dataset.survey = data::survey_cases(dataset, options.data, 1, silent);
    return resolve(with_defaults(options, 1), std::move(dataset), 1, silent);
  }

  TempFolder folder;
  sim::Machine& machine = sim::machine();
};

TEST_F(SimVolumeStep, IsOneLaunchInThePlannedMemoryAndGivesTheEagerBits) {
  const auto weights = [&](bool cuda_graphs) {
    const RunConfig config = configure(cuda_graphs);
    const auto context =
        Target{{0}, Precision::kBf16}.open({.workspace_bytes = 8 << 20, .check_memory = false});
    Context planning(Device::plan(Backend::kCuda, context->device().options()), {Precision::kBf16});
    const int64_t planned = measure_run(config, {}, planning).peak_bytes;
    context->device().allocator().reserve(planned);

    const std::unique_ptr<Trainer> made = config.data->trainer(*context, config, {});
    Trainer& trainer = *made;
    load_state(trainer.learner().store(), 0);
    trainer.start_training(config.sampler.batches(0));
    TinyRun::train(trainer, 3);  // One as usual, and one captured for each of the loader's slots.
    machine.counters = {};
    TinyRun::train(trainer, 4);
    const sim::Counters counters = machine.counters;
    EXPECT_EQ(counters.allocations + counters.drains, 0);
    EXPECT_EQ(counters.graph_launches, cuda_graphs ? 4 : 0);
    if (cuda_graphs) {
      EXPECT_EQ(counters.launches + counters.copies - counters.replayed, 4 * 3);
    }

    trainer.stepper().drop_graphs();
    trainer.validate(config.valid_batches(), {});
    EXPECT_EQ(trainer.example(0, 1).pictures.size(), 9);
    EXPECT_EQ(context->device().allocator().peak(), planned);
    return trainer.learner().store().weights().read<float>();
  };
  EXPECT_TRUE(weights(true) == weights(false));
}

}  // namespace
}  // namespace unet::test
