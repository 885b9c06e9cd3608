#include "nn/train/plan/planner.h"
#include <gtest/gtest.h>
#include "nn/train/fit.h"
#include "nn/train/plan/share.h"
#include "tests/support/target.h"
#include "tests/support/training.h"

namespace unet::test {
namespace {

class Planning : public OnTarget {
 protected:
  Planner planner(int64_t budget, const SavingsRequest& request = {}) const {
    unet::Setup setup = run.setup();
    setup.model.precision = GetParam().precision;
    return {
        setup, {context().device().backend(), context().device().options(), 1, budget}, request};
  }

  TinyRun run{{96, 64}};
};
UNET_TEST_ON(Planning, all_targets());

TEST_P(Planning, TakesTheCheapestWayThatFitsAndMicroBatchesLast) {
  const Plan plain = planner(0).attempt({}).plan;
  EXPECT_EQ(planner(plain.peak_bytes).choose().savings, Savings{});

  // Against every set of parts, with every strip that halving gives.
  std::vector<Plan> all;
  for (uint64_t bits = 0; bits < 8; ++bits) {
    for (const int64_t rows : {0, 192, 96, 48, 24})
      all.push_back(planner(0).attempt({rows, {bits}}).plan);
  }
  const int64_t least = std::ranges::min(all, {}, &Plan::peak_bytes).peak_bytes;
  ASSERT_LT(least, plain.peak_bytes);
  for (const int64_t share : {3, 20, 60, 99}) {
    const int64_t budget = least + (plain.peak_bytes - least) * share / 100;
    const Planner::Trial chosen = planner(budget).choose();
    EXPECT_LE(chosen.plan.peak_bytes, budget);
    EXPECT_EQ(chosen.savings.micro_batches, 1);
    for (const Plan& other : all)
      EXPECT_TRUE(other.peak_bytes > budget || other.step.flops >= chosen.plan.step.flops);
  }

  const int64_t uncut = planner(0, {.micro_batches = 1}).choose().plan.peak_bytes;
  const Planner::Trial cut = planner(uncut - 1).choose();
  EXPECT_LT(cut.plan.peak_bytes, uncut);
  EXPECT_EQ(cut.savings.micro_batches, 2);
}

TEST_P(Planning, AWholeRunWithSavingsStaysInThePlannedArena) {
  const Savings savings{20, SetOf<Recomputed>::all(), 2};
  TinyRun small;
  small.setup().savings = savings;
  Context planning(Device::plan(context().device().backend(), context().device().options()),
                   {GetParam().precision});
  const Plan plan = plan_run(small.setup(), planning);
  Allocator& allocator = context().device().allocator();
  allocator.reserve(plan.peak_bytes);

  const auto rank = small.start(context(), 1);
  dist::Team team({}, {});
  RunRecord record;
  Observer silent;
  rank->learner().begin_phase(true);
  fit(*rank, team, small.setup(), record, {}, silent);
  EXPECT_EQ(allocator.reserved(), plan.peak_bytes);
  EXPECT_EQ(allocator.peak(), plan.peak_bytes);
}

TEST(Share, AShortBatchGetsFewerMicroBatchesAndEveryRankAsMany) {
  unet::Setup setup;
  setup.sampler.batch_size = 15;
  setup.savings.micro_batches = 4;
  using Pieces = std::vector<Interval>;
  EXPECT_EQ(Share::of(setup, 1, 2, 15).images, (Interval{8, 15}));
  EXPECT_EQ(Share::of(setup, 1, 2, 15).micro_batches, (Pieces{{0, 2}, {2, 4}, {4, 6}, {6, 7}}));
  EXPECT_EQ(Share::of(setup, 0, 2, 5).micro_batches, (Pieces{{0, 2}, {2, 3}}));
  EXPECT_EQ(Share::of(setup, 1, 2, 1).micro_batches, (Pieces{{0, 0}}));
}

}  // namespace
}  // namespace unet::test
