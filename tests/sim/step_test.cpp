#include <cuda_runtime_api.h>

#include "nn/train/plan.h"
#include "tests/sim/machine.h"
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
    const auto rank = run.start(*context, 4);
    TinyRun::train(*rank, 4);
    return rank->learner().store().weights().read<float>();
  };
  EXPECT_EQ(weights(1), weights(2));
}

TEST_F(SimStep, AsksForNoMemoryAndLeavesTheDeviceWorkToDo) {
  const auto context = open();
  Context planning(Device::plan(Backend::kCuda, context->device().options()), {Precision::kBf16});
  const Plan plan = plan_run(run.setup(), planning);
  context->device().allocator().reserve(plan.peak_bytes);
  const auto rank = run.start(*context, 6);

  machine.counters = {};
  for (int step = 0; step < 6; ++step) {
    rank->train_step(TinyRun::kSettings);
    EXPECT_EQ(rank->learner().take_status().has_value(), step >= 2);
    EXPECT_GT(machine.scheduler.pending_tasks(), plan.step.launches);
  }
  EXPECT_EQ(machine.counters.allocations, 0);
  EXPECT_EQ(machine.counters.drains, 0);
  // The plan also counts the one small copy that seeds the backward pass.
  EXPECT_EQ(machine.counters.launches, 6 * (plan.step.launches - 1));
  EXPECT_EQ(machine.counters.kernel_bytes, 6 * (plan.step.kernel_bytes - 64));
}

TEST_F(SimStep, CanBeCapturedAndReplayed) {
  const auto weights_after_three = [&](bool replay) {
    const auto context = open();
    const auto rank = run.start(*context, 1);
    Learner& learner = rank->learner();
    data::Loader loader(*context, run.setup().dataset, 2);
    loader.start({1, [&](int64_t) {
                    return std::vector(2, data::central_request(run.setup().dataset, 1));
                  }});
    const data::Batch batch = loader.next({33, 40});
    for (int step = 0; step < (replay ? 1 : 3); ++step) {
      learner.step(StepInput::whole(batch, 2), TinyRun::kSettings, {});
      learner.take_status(0);
    }
    if (replay) {
      auto* const stream = static_cast<cudaStream_t>(context->stream().native());
      cudaGraph_t graph = nullptr;
      cudaGraphExec_t executable = nullptr;
      cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
      learner.step(StepInput::whole(batch, 2), TinyRun::kSettings, {});
      if (cudaStreamEndCapture(stream, &graph) != cudaSuccess) return std::vector<float>();
      cudaGraphInstantiate(&executable, graph);
      for (int step = 0; step < 2; ++step) cudaGraphLaunch(executable, stream);
      cudaGraphExecDestroy(executable);
      cudaGraphDestroy(graph);
    }
    return learner.store().weights().read<float>();
  };
  EXPECT_EQ(weights_after_three(true), weights_after_three(false));
}

}  // namespace

}  // namespace unet::test
