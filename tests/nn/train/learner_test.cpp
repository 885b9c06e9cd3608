#include <algorithm>
#include <cmath>
#include <iostream>

#include "nn/train/fit.h"
#include "nn/train/plan/step_cost.h"
#include "tests/support/training.h"

namespace unet::test {
namespace {

class Training : public OnTarget {
 protected:
  TinyRun run;
};
UNET_TEST_ON(Training, all_targets());

TEST_P(Training, FollowsTheFp32LossOver20Steps) {
  const auto reference = Target{GetParam().device}.open();
  const auto want = TinyRun::train(*run.start(*reference, 20), 20);
  const auto trainer = run.start(context(), 20);
  if (GetParam().precision == Precision::kFp16) {
    // While the scale comes down from 65536, skipped steps put the run behind, as they do in
    // fastai.
    trainer->stepper().loss_scale().write(std::vector<float>{8192, 0, 0, 0, 0, 0, 0, 0});
  }
  const auto got = TinyRun::train(*trainer, 20);
  double worst = 0;
  for (size_t step = 0; step < 20; ++step) {
    ASSERT_TRUE(got[step].usable()) << "step " << step;
    worst = std::max(worst, std::abs(got[step].loss / want[step].loss - 1));
  }
  std::cout << "the loss goes from " << got[0].loss << " to " << got[19].loss << ", at most "
            << 100 * worst << "% from fp32's\n";
  EXPECT_LE(worst, GetParam().precision == Precision::kFp32 ? 0 : 0.02);
  EXPECT_LT(got[19].loss, 0.6 * got[0].loss);
}

TEST_P(Training, AWholeRunStaysInThePlannedArena) {
  Context planning(Device::plan(context().device().backend(), context().device().options()),
                   {GetParam().precision});
  const StepCost plan = measure_run(run.config(), {}, planning);
  Allocator& allocator = context().device().allocator();
  allocator.reserve(plan.peak_bytes);

  const auto trainer = run.start(context(), 1);
  dist::ProcessGroup group({}, {});
  RunRecord record;
  Observer silent;
  trainer->stepper().begin_phase(true);
  fit(*trainer, group, record, {}, silent);
  EXPECT_EQ(record.state.epochs_done(), 2);
  EXPECT_EQ(allocator.reserved(), plan.peak_bytes);
  EXPECT_EQ(allocator.peak(), plan.peak_bytes);

  trainer->start_training(run.config().sampler.batches(0));
  context().device().work() = {};
  TinyRun::train(*trainer, 1);
  EXPECT_EQ(context().device().work(), plan.step);
}

class Fp16Training : public Training {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Fp16Training);
UNET_TEST_ON(Fp16Training, fp16_targets());

TEST_P(Fp16Training, AnOverflowSkipsTheStepAndHalvesTheScale) {
  const auto trainer = run.start(context(), 40);
  const auto steps = [&] {
    return trainer->stepper().optimizer().state().back().tensor.read<int64_t>()[0];
  };
  const std::vector<float> before = trainer->learner().store().weights().read<float>();
  double scale = 0x1p30;
  trainer->stepper().loss_scale().write(
      std::vector<float>{static_cast<float>(scale), 0, 0, 0, 0, 0, 0, 0});

  for (kernels::StepStatus status = TinyRun::train(*trainer, 1)[0]; !status.usable();
       status = TinyRun::train(*trainer, 1)[0]) {
    ASSERT_TRUE(std::isfinite(status.loss));
    ASSERT_EQ(status.loss_scale, scale /= 2);
    ASSERT_EQ(trainer->learner().store().weights().read<float>(), before);
    ASSERT_EQ(steps(), 0);
  }
  EXPECT_LT(scale, 0x1p30);
  EXPECT_EQ(steps(), 1);
  EXPECT_NE(trainer->learner().store().weights().read<float>(), before);
}

}  // namespace

}  // namespace unet::test
