#include <gtest/gtest.h>
#include "core/tape.h"
#include "nn/ops/activation.h"
#include "nn/ops/conv.h"
#include "nn/ops/max_pool.h"
#include "nn/ops/per_image.h"
#include "nn/ops/pixel_shuffle.h"
#include "nn/ops/pools.h"
#include "nn/ops/resize_nearest.h"
#include "tests/support/ranks.h"
#include "tests/support/shards.h"
#include "tests/support/step.h"

namespace unet::test {
namespace {

using ShardOp = std::function<Tensor(const Tensor& x, const Tensor& filter)>;

struct Outcome {
  Interval rows;
  Array y, dx, dfilter;
};

Outcome run_op(Context& context, const ShardOp& op, const Array& images, int64_t window,
               const std::shared_ptr<const RowPartition>& partition) {
  const DType dtype = context.activation_dtype();
  const auto tracked = [](Tensor tensor, DType gradient) {
    tensor.set_gradient(std::make_shared<Gradient>(Gradient{tensor.shape(), gradient}));
    return tensor;
  };
  const Interval own =
      partition ? partition->of(context.communicator().rank()) : Interval{0, images.shape.h};
  const Tensor x =
      tracked(upload(context, rows_of(images, own), dtype).with_partition(partition), dtype);
  const Tensor filter =
      tracked(upload(context, Array::normal({8, window, window, 8}, 2), dtype), DType::kF32);
  filter.gradient()->value = Tensor::zeros(context, filter.shape(), DType::kF32);

  Tape tape(context);
  const Tensor y = op(x, filter);
  Outcome outcome{y.rows(), download(y)};
  tape.backward(
      y,
      upload(context, rows_of(Array::normal(y.shape().with_extent(y.whole_extent()), 3), y.rows()),
             dtype));
  context.communicator().all_reduce(context.stream(), filter.gradient()->value.mutable_view());
  outcome.dx = download(x.gradient()->value);
  outcome.dfilter = download(filter.gradient()->value);
  return outcome;
}

class Spatial : public testing::TestWithParam<Target> {};
UNET_TEST_ON(Spatial, dtype_targets());

TEST_P(Spatial, EveryWindowGivesItsShardOfTheWhole) {
  const auto conv = [](int64_t size, int64_t stride) {
    return [=](const Tensor& x, const Tensor& filter) {
      return conv2d(x, {8, Window::same(size, stride), filter},
                    {.residual = stride == 1 ? x : Tensor()});
    };
  };
  const auto plain = [](const std::function<Tensor(const Tensor&)>& op) {
    return [=](const Tensor& x, const Tensor&) { return op(x); };
  };
  const std::vector<std::tuple<std::string, int64_t, ShardOp>> ops{
      {"3x3", 3, conv(3, 1)},
      {"3x3 by 2", 3, conv(3, 2)},
      {"7x7", 7, conv(7, 1)},
      {"7x7 by 2", 7, conv(7, 2)},
      {"1x1 by 2", 1, conv(1, 2)},
      {"squeeze and excite", 1,
       [](const Tensor& x, const Tensor& filter) {
         return scale_per_image(x,
                                sigmoid(conv2d(mean_per_image(x), {8, Window::same(1), filter})));
       }},
      {"max pool", 1, plain([](const Tensor& x) { return max_pool(x, Window::same(3, 2)); })},
      {"blur", 1, plain(blur)},
      {"halve", 1, plain(halve)},
      {"shuffle and resize", 1, plain([](const Tensor& x) {
         const int64_t height = 2 * x.whole_extent().h - 1;
         return resize_nearest(pixel_shuffle(x), {height, 7},
                               x.partition() ? x.partition()->scaled(2, 1, height) : nullptr);
       })},
      {"stretch", 1, plain([](const Tensor& x) {
         return resize_nearest(x, {40, 7}, x.partition() ? RowPartition::even(40, 3, 1) : nullptr);
       })}};

  // A seam's gradient is rounded, and then added to one that was rounded too.
  const double tolerance = std::max(2e-5, 3 * GetParam().rounding());
  on_ranks(3, GetParam(), [&](Context& context) {
    const auto single = alone(GetParam(), context);
    // Shards thinner than a halo, a last one of one row, and thick ones.
    for (const std::vector<int64_t>& edges :
         std::vector<std::vector<int64_t>>{{0, 2, 4, 5}, {0, 8, 10, 23}, {0, 12, 28, 38}}) {
      const auto partition = std::make_shared<RowPartition>(edges);
      const Array images = Array::normal({2, partition->height(), 5, 8}, 1);
      for (const auto& [name, window, op] : ops) {
        SCOPED_TRACE(name + " on " + std::to_string(partition->height()) + " rows");
        const Outcome want = run_op(*single, op, images, window, nullptr);
        const Outcome got = run_op(context, op, images, window, partition);
        EXPECT_LT(relative_error(got.y, rows_of(want.y, got.rows)), tolerance);
        EXPECT_LT(
            relative_error(got.dx, rows_of(want.dx, partition->of(context.communicator().rank()))),
            tolerance);
        EXPECT_LE(norm(add(got.dfilter, want.dfilter, -1)), tolerance * norm(want.dfilter));
      }
    }
  });
}

void expect_as_on_one_rank(int ranks, const Target& target,
                           const std::vector<std::pair<StepCase, MemoryStrategy>>& cases) {
  on_ranks(ranks, target, [&](Context& context) {
    const auto single = alone(target, context);
    for (const auto& [drawn, asked] : cases) {
      const MemoryStrategy strategy = asked;
      expect_exact_but_for_flips(drawn, target.precision, [&](const StepCase& step) {
        const StepCase::Result want = step.run(*single, {.micro_batches = strategy.micro_batches});
        const StepCase::Result got = step.run(context, strategy);
        const Interval own =
            RowPartition::even(step.shape.h, ranks, 32)->of(context.communicator().rank());
        EXPECT_LT(relative_error(got.evaluated, rows_of(want.evaluated, own)),
                  StepTolerance::of(target.precision).output);
        return compare_steps(got, want);  // The same bits on every rank.
      });
    }
  });
}

class SpatialFp32 : public Spatial {};
UNET_TEST_ON(SpatialFp32, fp32_targets());

TEST_P(SpatialFp32, ThreeRanksTakeTheStepOfOne) {
  expect_as_on_one_rank(3, GetParam(),
                        {{{{2, 65, 21, 3}, LossKind::kCrossEntropy, {.blur = true}}, {}},
                         {{{2, 131, 7, 2}, LossKind::kCrossEntropyAndDice, {Norm::kBatch}, true},
                          {.recomputed = SetOf<Recomputed>::all()}},
                         {{{1, 83, 18, 3}, LossKind::kFeature, {Norm::kWeight, true}},
                          {12, SetOf<Recomputed>::all()}}});
}

TEST_P(SpatialFp32, FourRanksTakeTheStepOfOne) {
  expect_as_on_one_rank(4, GetParam(),
                        {{{{3, 171, 9, 3}, LossKind::kFocal, {Norm::kSpectral, true}, true},
                          {10, SetOf<Recomputed>::all(), 2}},
                         {{{2, 128, 12, 1}, LossKind::kMse, {}, false, true}, {.strip_rows = 64}}});
}

// The images are as small as can be, since with a norm before every ReLU, larger ones nearly always
// have a value that flips.
TEST_P(SpatialFp32, SoDoRanksOfSmpsUNet) {
  const std::vector<StepCase> narrow = StepCase::of_smp({6, 71, 2, 3});
  expect_as_on_one_rank(3, GetParam(), {{narrow[0], {}}, {narrow[2], {}}});
}

TEST_P(SpatialFp32, SoDoRanksOfConvNeXtUnderEitherDecoder) {
  const StepCase convnext = StepCase::of_smp({1, 67, 32, 3})[1];
  StepCase under_fastais = convnext;
  under_fastais.decoder = {};
  expect_as_on_one_rank(2, GetParam(),
                        {{convnext, {}}, {under_fastais, {10, SetOf<Recomputed>::all()}}});
}

class SpatialHalf : public Spatial {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(SpatialHalf);
UNET_TEST_ON(SpatialHalf, half_targets());

// Here a norm's statistics, summed in another order, round some activations the other way, and that
// spreads. So the measure is what 16 bits do to the step anyway: dividing it must do less.
TEST_P(SpatialHalf, DividingTheRowsChangesLessThanThePrecisionDoes) {
  on_ranks(2, GetParam(), [&](Context& context) {
    const auto single = alone(GetParam(), context);
    const auto exact = Target{}.open({.threads = 1});
    for (auto [step, strategy] : std::vector<std::pair<StepCase, MemoryStrategy>>{
             {{{2, 65, 40, 3}, LossKind::kCrossEntropyAndDice, {.blur = true}, true}, {}},
             {{{2, 96, 33, 1}, LossKind::kMse, {Norm::kWeight}}, {12, SetOf<Recomputed>::all()}}}) {
      int closer = 0;
      for (step.seed = 0; step.seed < 3; ++step.seed) {
        const StepCase::Result want = step.run(*single);
        const StepCase::Result got = step.run(context, strategy);
        EXPECT_NEAR(got.loss, want.loss, GetParam().rounding() * want.loss) << step;
        StepCase::Result fp32 = step.run(*exact);
        for (Array& gradient : fp32.gradients)
          gradient = add({gradient.shape}, gradient, step.loss_scale(context));
        closer += gradient_error(got, want) < gradient_error(want, fp32) ? 1 : 0;
      }
      EXPECT_GE(closer, 2) << step;
    }
  });
}

}  // namespace
}  // namespace unet::test
