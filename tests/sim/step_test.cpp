#include "nn/losses/cross_entropy.h"
#include "nn/train/plan/step_cost.h"
#include "tests/sim/machine.h"
#include "tests/support/own_network.h"
#include "tests/support/training.h"

namespace unet::test {
namespace {

class SimStep : public testing::Test {
 protected:
  /// The check mode would add copies and waits of its own.
  static std::unique_ptr<Context> open(int gpu = 0) {
    return Target{{gpu}, Precision::kBf16}.open(
        {.workspace_bytes = 8 << 20, .check_memory = false});
  }

  TinyRun run{{33, 40}, 2};
  sim::Machine& machine = sim::machine();
};

TEST_F(SimStep, TwoSeedsAndTwoGpusGiveEqualBits) {
  const auto weights = [&](int seed) {
    machine.scheduler.random().seed(seed);
    const auto context = open(seed);
    const auto trainer = run.start(*context, 4);
    TinyRun::train(*trainer, 4);
    return trainer->learner().store().weights().read<float>();
  };
  EXPECT_EQ(weights(1), weights(2));
}

TEST_F(SimStep, AsksForNoMemoryAndLeavesTheDeviceWorkToDo) {
  const auto context = open();
  Context planning(Device::plan(Backend::kCuda, context->device().options()), {Precision::kBf16});
  const StepCost plan = measure_run(run.config(), {}, planning);
  context->device().allocator().reserve(plan.peak_bytes);
  const auto trainer = run.start(*context, 6);

  machine.counters = {};
  for (int step = 0; step < 6; ++step) {
    trainer->train_step(TinyRun::kSettings);
    EXPECT_EQ(trainer->stepper().take_status().has_value(), step >= 2);
    EXPECT_GT(machine.scheduler.pending_tasks(), plan.step.launches);
  }
  EXPECT_EQ(machine.counters.allocations, 0);
  EXPECT_EQ(machine.counters.drains, 0);
  EXPECT_EQ(machine.counters.launches, 6 * plan.step.launches);
  EXPECT_EQ(machine.counters.kernel_bytes, 6 * plan.step.kernel_bytes);
}

TEST_F(SimStep, ASteadyStepIsOneLaunchAndThreeCopies) {
  const auto context = open();
  const auto trainer = run.start(*context, 7);
  TinyRun::train(*trainer, 3);  // One as usual, and one captured for each of the loader's slots.

  machine.counters = {};
  const Work before = context->device().work();
  TinyRun::train(*trainer, 4);
  const sim::Counters& counters = machine.counters;
  EXPECT_EQ(counters.graph_launches, 4);
  // The batch and the rates go up, and the status comes down.
  EXPECT_EQ(counters.launches + counters.copies - counters.replayed, 4 * 3);
  EXPECT_EQ(counters.allocations + counters.drains, 0);
  EXPECT_EQ(counters.launches, (context->device().work() - before).launches);
}

TEST_F(SimStep, ReplayGivesTheEagerBitsAcrossRatesASkippedStepAndAnUnfreeze) {
  const auto train = [&](bool cuda_graphs) {
    const TinyRun own({33, 40}, 2,
                      [&](TrainOptions& options) { options.step.cuda_graphs = cuda_graphs; });
    const auto context = Target{{0}, Precision::kFp16}.open();
    const auto trainer = own.start(*context, 12);
    Learner& learner = trainer->learner();
    machine.counters = {};
    std::vector<bool> usable;
    for (int step = 0; step < 12; ++step) {
      if (step % 6 == 0) learner.stepper().begin_phase(step == 0);
      // Each phase's fifth step overflows.
      learner.stepper().loss_scale().write(std::vector(8, step % 6 == 4 ? 1e30F : 256.0F));
      const double lr = 1e-4 * (step + 1);
      trainer->train_step({.lr = {lr / 2, lr, lr}, .beta1 = 0.95 - step / 100.0});
      usable.push_back(learner.stepper().take_status(0).value().usable());
    }
    EXPECT_EQ(machine.counters.graph_launches, cuda_graphs ? 10 : 0);
    EXPECT_EQ(std::ranges::count(usable, false), 2);
    return std::pair(learner.store().weights().read<float>(),
                     learner.store().statistics().read<float>());
  };
  EXPECT_TRUE(train(true) == train(false));
}

TEST_F(SimStep, AProgramsNetworkAndLossAreCapturedOnlyIfBothAllow) {
  const auto train = [&](bool network, bool loss) {
    const TinyRun own({33, 40}, 2, [&](TrainOptions& options) {
      options.recipe = {.network = Chain::with({.capturable = network}),
                        .loss =
                            [](const Tensor& logits, const Truth& truth) {
                              return cross_entropy(logits, truth.labels, truth.count);
                            },
                        .capturable_loss = loss};
    });
    const auto context = open();
    const auto trainer = own.start(*context, 5, {.recomputed = SetOf<Recomputed>::all()});
    machine.counters = {};
    TinyRun::train(*trainer, 5);
    EXPECT_EQ(machine.counters.graph_launches, network && loss ? 4 : 0);
    return trainer->learner().store().weights().read<float>();
  };
  EXPECT_EQ(train(true, true), train(true, false));
  train(false, true);
}

TEST_F(SimStep, AGraphRefusesAChangedArenaAndAFailedCaptureLeavesTheStreamUsable) {
  const auto context = open();
  const Tensor x = Tensor::zeros(*context, Shape::vector(8), DType::kU8);
  const auto fill = [&] { context->stream().fill(x.mutable_view(), 7); };
  EXPECT_THAT(message_of<Error>([&] { Graph(context->device(), [&] { x.read<uint8_t>(); }); }),
              HasSubstr("illegal in a capture"));
  Graph graph(context->device(), fill);
  EXPECT_EQ(x.read<uint8_t>()[0], 0);
  graph.launch();
  EXPECT_EQ(x.read<uint8_t>()[0], 7);
  const Tensor intruder = Tensor::empty(*context, Shape::vector(8), DType::kU8);
  EXPECT_THAT(message_of<Error>([&] { graph.launch(); }), HasSubstr("arena has changed"));
}

}  // namespace

}  // namespace unet::test
