#include "nn/train/plan/planner.h"
#include <gtest/gtest.h>
#include "nn/train/fit.h"
#include "nn/train/plan/shard.h"
#include "tests/support/own_network.h"
#include "tests/support/target.h"
#include "tests/support/training.h"

namespace unet::test {
namespace {

class Planning : public OnTarget {
 protected:
  Planner planner(int64_t budget, const StrategyRequest& request = {}) const {
    unet::RunConfig config = run.config();
    config.model.precision = GetParam().precision;
    return {
        config, {context().device().backend(), context().device().options(), 1, budget}, request};
  }

  TinyRun run{{96, 64}};
};
UNET_TEST_ON(Planning, all_targets());

TEST_P(Planning, TakesTheCheapestWayThatFitsAndMicroBatchesLast) {
  const StepCost plain = planner(0).attempt({}).cost;
  EXPECT_EQ(planner(plain.peak_bytes).choose().strategy, MemoryStrategy{});

  // Against every set of parts, with every strip that halving gives.
  std::vector<StepCost> all;
  for (uint64_t bits = 0; bits < 8; ++bits) {
    for (const int64_t rows : {0, 192, 96, 48, 24})
      all.push_back(planner(0).attempt({rows, {bits}}).cost);
  }
  const int64_t min = std::ranges::min(all, {}, &StepCost::peak_bytes).peak_bytes;
  ASSERT_LT(min, plain.peak_bytes);
  for (const int64_t share : {3, 20, 60, 99}) {
    const int64_t budget = min + (plain.peak_bytes - min) * share / 100;
    const Planner::Trial chosen = planner(budget).choose();
    EXPECT_LE(chosen.cost.peak_bytes, budget);
    EXPECT_EQ(chosen.strategy.micro_batches, 1);
    for (const StepCost& other : all)
      EXPECT_TRUE(other.peak_bytes > budget || other.step.flops >= chosen.cost.step.flops);
  }

  const int64_t uncut = planner(0, {.micro_batches = 1}).choose().cost.peak_bytes;
  const Planner::Trial cut = planner(uncut - 1).choose();
  EXPECT_LT(cut.cost.peak_bytes, uncut);
  EXPECT_EQ(cut.strategy.micro_batches, 2);
}

TEST_P(Planning, AWholeRunThatSavesMemoryStaysInThePlannedArena) {
  const MemoryStrategy strategy{20, SetOf<Recomputed>::all(), 2};
  const TinyRun small;
  Context planning(Device::plan(context().device().backend(), context().device().options()),
                   {GetParam().precision});
  const StepCost plan = measure_run(small.config(), strategy, planning);
  Allocator& allocator = context().device().allocator();
  allocator.reserve(plan.peak_bytes);

  const auto trainer = small.start(context(), 1, strategy);
  dist::ProcessGroup group({}, {});
  RunRecord record;
  Observer silent;
  trainer->stepper().begin_phase(true);
  fit(*trainer, group, record, {}, silent);
  EXPECT_EQ(allocator.reserved(), plan.peak_bytes);
  EXPECT_EQ(allocator.peak(), plan.peak_bytes);
}

TEST_P(Planning, RecomputesAProgramsNetworkOnlyIfItsTraitsAllow) {
  for (const bool allowed : {true, false}) {
    const TinyRun own({96, 64}, 4, [&](TrainOptions& options) {
      options.recipe.network = Chain::with({.recomputable = {allowed ? 1U : 0U}});
      options.precision = GetParam().precision;
    });
    const auto within = [&](int64_t budget) {
      return Planner(own.config(),
                     {context().device().backend(), context().device().options(), 1, budget}, {});
    };
    const MemoryStrategy chosen =
        within(within(0).attempt({}).cost.peak_bytes - 1).choose().strategy;
    EXPECT_EQ(chosen.recomputed.has(Recomputed::kEncoder), allowed);
    EXPECT_EQ(chosen.micro_batches > 1, !allowed);
  }
}

TEST(Shard, AShortBatchGetsFewerMicroBatchesAndEveryRankAsMany) {
  unet::RunConfig config;
  config.sampler.batch_size = 15;
  using Pieces = std::vector<Interval>;
  EXPECT_EQ(Shard::of(config, 1, 2, 15).images, (Interval{8, 15}));
  EXPECT_EQ(micro_batches_of(config, 4, 1, 2, 15), (Pieces{{0, 2}, {2, 4}, {4, 6}, {6, 7}}));
  EXPECT_EQ(micro_batches_of(config, 4, 0, 2, 5), (Pieces{{0, 2}, {2, 3}}));
  EXPECT_EQ(micro_batches_of(config, 4, 1, 2, 1), (Pieces{{0, 0}}));
}

}  // namespace
}  // namespace unet::test
