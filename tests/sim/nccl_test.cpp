#include <cuda_runtime_api.h>

#include <iostream>

#include "core/environment.h"
#include "core/error.h"
#include "nn/train/learner.h"
#include "nn/train/plan/traffic.h"
#include "nn/train/rank_device.h"
#include "tests/sim/machine.h"
#include "tests/support/files.h"
#include "tests/support/ranks.h"
#include "tests/support/training.h"

namespace unet::test {
namespace {

TEST(SimNccl, CatchesRanksThatDisagreeOnACall) {
  on_ranks(2, {{0}}, [](Context& context) {
    const Tensor values =
        Tensor::zeros(context, Shape::vector(1 + context.communicator().rank()), DType::kF64);
    context.communicator().all_reduce(context.stream(), values.mutable_view());
    EXPECT_THAT(message_of<Error>([&] { context.stream().synchronize(); }),
                HasSubstr("the ranks disagree"));
    cudaGetLastError();
  });
}

TEST(SimNccl, TakesNoMemoryOnceARunHasMeasuredWhatIsFree) {
  on_group(3, [](dist::ProcessGroup& group) {
    // A 7×7 window on the smallest map reaches past the middle rank.
    const TinyRun run({96, 32}, 1, [](TrainOptions& options) {
      options.architecture = "convnext_atto";
      options.decoder.kind = DecoderKind::kSmp;
      options.parallel = Parallel::kSpatial;
      options.sync_batch_norm = true;
    });
    RankDevice rank = RankDevice::open({group.rank()}, run.config().options, group, 3, {});
    rank.connect(group, plan_traffic(run.config(), Backend::kCuda, group));
    EXPECT_GT(rank.communicator_bytes, 2'000'000'000);
    const auto context = rank.into_context(true);
    const auto trainer = run.start(*context, 1);
    sim::machine().counters = {};
    TinyRun::train(*trainer, 1);
    Device& device = context->device();
    EXPECT_EQ(device.driver().free_bytes() + device.allocator().reserved(), rank.free_bytes);

    // The norms' sums and the buckets do not queue behind each other.
    const auto& sums = sim::machine().counters.all_reduces;
    const auto bucket = std::ranges::max(sums, {}, &sim::Counters::AllReduce::bytes);
    EXPECT_NE(bucket.communicator, sums.at(1).communicator);
  });
}

TEST(SimNccl, MostGradientsAreHandedOverDuringTheBackwardPassAndFrozenOnesNever) {
  on_ranks(2, {{0}, Precision::kBf16}, [](Context& context) {
    // UNET_TEST_ARCH=resnet34 measures that network, which takes a minute.
    Learner learner(context,
                    {{architecture_named(environment("UNET_TEST_ARCH").value_or("tiny")), 3, 4}});
    const data::Batch batch{Tensor::zeros(context, {1, 32, 32, 3}, DType::kBF16),
                            Tensor::zeros(context, {1, 32, 32, 1}, DType::kU8)};
    sim::Counters& counters = sim::machine().counters;
    for (const bool frozen : {false, true}) {
      learner.stepper().begin_phase(frozen);
      int64_t trained = 0;
      for (const ParameterStore::Slot& slot : learner.store().slots())
        trained += learner.store().is_frozen(slot) ? 0 : 4 * slot.size;
      counters = {};
      learner.step(StepInput::whole(batch, 2));
      learner.stepper().take_status(0);

      // The first is the count of pixels and the last the status. The last bucket follows the last
      // backward kernel, so those with fewer launches before them came earlier.
      const std::vector buckets(counters.all_reduces.begin() + 1, counters.all_reduces.end() - 1);
      int64_t sent = 0;
      int64_t early = 0;
      for (const auto& bucket : buckets) {
        sent += bucket.bytes;
        if (bucket.launches_before < buckets.back().launches_before) early += bucket.bytes;
      }
      EXPECT_EQ(sent, trained);
      EXPECT_GE(10 * early, 8 * sent);
      std::cout << early << " of " << sent << " bytes early, in " << buckets.size() << " buckets\n";
    }
  });
}

}  // namespace

}  // namespace unet::test
