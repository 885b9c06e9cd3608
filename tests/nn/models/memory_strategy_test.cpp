#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include "nn/losses/cross_entropy.h"
#include "nn/models/streamed_tail.h"
#include "tests/support/step.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

class Saving : public OnTarget {
 protected:
  /// Sizes, odd ones too, and every option, from a seed.
  static StepCase draw(uint64_t seed) {
    auto below = [random = Random(seed), i = 0](int64_t count) mutable {
      return static_cast<int64_t>(random.bits(i++) % count);
    };
    constexpr std::array kLosses{
        LossKind::kCrossEntropy, LossKind::kFocal, LossKind::kCrossEntropyAndDice,
        LossKind::kMse,          LossKind::kDice,  LossKind::kL1};
    return {{1 + below(3), 33 + below(40), 33 + below(20), 1 + below(4)},
            kLosses[seed % kLosses.size()],
            {static_cast<Norm>(seed % 4), below(2) == 0, below(4) == 0},
            below(2) == 0,
            below(4) == 0};
  }

  StepTolerance tolerance = StepTolerance::of(GetParam().precision);

  uint64_t draws() const { return GetParam().device.gpu ? 4 : 24; }

  void expect_plain(const StepCase& drawn, const MemoryStrategy& strategy) const {
    SCOPED_TRACE(testing::Message() << "strips of " << strategy.strip_rows << ", recomputed "
                                    << strategy.recomputed.chosen);
    expect_exact_but_for_flips(drawn, GetParam().precision, [&](const StepCase& step) {
      const StepCase::Result got = step.run(context(), strategy);
      const StepCase::Result plain = step.run(context(), {.micro_batches = strategy.micro_batches});
      EXPECT_LT(relative_error(got.evaluated, plain.evaluated), tolerance.output);
      const double error = compare_steps(got, plain);
      // Recomputing repeats the forward pass bit for bit, so it flips nothing.
      EXPECT_TRUE(strategy.strip_rows > 0 || error < tolerance.gradients / 10) << error;
      return error;
    });
  }
};
UNET_TEST_ON(Saving, dtype_targets());

TEST_P(Saving, StripsAndRecomputationGiveThePlainStep) {
  for (uint64_t seed = 0; seed < draws(); ++seed) {
    const StepCase step = draw(seed);
    const Random rng = Random(seed).fork("savings");
    const auto rows =
        static_cast<int64_t>(2 + rng.bits(0) % (seed % 3 == 0 ? 2 * step.shape.h : 20));
    const SetOf<Recomputed> parts{1 + rng.bits(1) % 7};
    expect_plain(step, {.strip_rows = rows});
    expect_plain(step, {.recomputed = parts});
    expect_plain(step, {rows, parts});
  }
}

TEST_P(Saving, SoTheyDoWithTheFeatureLoss) {
  const StepCase step{{1, 37, 34, 3}, LossKind::kFeature, {Norm::kWeight, true}};
  expect_plain(step, {10, SetOf<Recomputed>::all()});
}

TEST_P(Saving, SoTheyDoInSmpsUNet) {
  // Its norms keep the tail whole in training, so the strips are those of the evaluation.
  for (const StepCase& step : StepCase::of_smp({2, 39, 34, 3})) {
    const StepCase::Result got = step.run(context(), {10, SetOf<Recomputed>::all()});
    const StepCase::Result plain = step.run(context());
    EXPECT_LT(relative_error(got.evaluated, plain.evaluated), tolerance.output) << step;
    EXPECT_LT(compare_steps(got, plain), tolerance.gradients / 10) << step;
  }
}

// From about 3,000 rows on, PyTorch's fp32 index skips a row near the end of an odd image.
TEST_P(Saving, StripsOfATallOddImageReadTheRowsThatTheWholeReads) {
  const kernels::NearestRows resize{6002, 6001};
  ASSERT_EQ(resize.reach({6000, 6001}).first, 6001);
  const StepCase step{{1, 6001, 4, 1}, LossKind::kCrossEntropy, {.blur = true}};
  expect_plain(step, {.strip_rows = 1000});
}

TEST_P(Saving, MicroBatchesAreGradientAccumulation) {
  const StepCase step{{5, 40, 35, 3}};
  const auto learner = step.learner(context(), {});
  const auto counted = [&](Interval images) {
    return count_labelled(step.batch(context(), images).labels).read<double>()[0];
  };
  const double scale = step.loss_scale(context());
  double loss = 0;
  for (const Interval images : {Interval{0, 2}, {2, 4}, {4, 5}}) {
    const double weight = counted(images) / counted({0, 5});
    const data::Batch batch = step.batch(context(), images);
    const ModeScope training(context(), Mode::kTrain);
    Tape tape(context());
    const Tensor mean = cross_entropy(learner->model().forward(batch.images), batch.labels,
                                      count_labelled(batch.labels));
    tape.backward(mean, upload(context(), {Shape::vector(1), {scale * weight}}, DType::kF32));
    loss += weight * download(mean).values[0];
  }
  const StepCase::Result by_hand = StepCase::Result::of(*learner, loss);
  ASSERT_EQ(by_hand.counters[0], 3);
  EXPECT_LT(compare_steps(step.run(context(), {.micro_batches = 3}), by_hand),
            tolerance.gradients / 10);
  expect_plain(step, {14, SetOf<Recomputed>::all(), 3});
}

TEST_P(Saving, SpectralNormTakesOneStepHoweverTheBatchIsCut) {
  const StepCase step{{4, 34, 34, 3}, LossKind::kCrossEntropy, {Norm::kSpectral}};
  const auto vector_after = [&](const MemoryStrategy& strategy) {
    const auto learner = step.learner(context(), strategy);
    learner->step({step.batch(context(), {0, 4}).labels,
                   strategy.micro_batches > 1 ? std::vector<Interval>{{0, 2}, {2, 4}}
                                              : std::vector<Interval>{{0, 4}},
                   [&](Interval images) { return step.batch(context(), images); }, 4});
    const auto& all = learner->store().parameters();
    return std::ranges::find(all, "layers.11.convpath.0.0.weight_u", &NamedParameter::name)
        ->parameter->value.read<float>();
  };
  EXPECT_EQ(vector_after({8, {}, 2}), vector_after({}));
}

RC_GTEST_PROP(Strips, CoverEachRowOnceAndStartOnEvenOnes, ()) {
  const int64_t images = *rc::gen::inRange(1, 6);
  const int64_t top = int64_t{32} * *rc::gen::inRange(0, 3);
  const Interval rows{top, top + *rc::gen::inRange(1, 90)};
  const int64_t max = *rc::gen::inRange(2, 200);
  std::vector<int> seen(images * rows.size());
  for (const Strip& strip : strips_of(images, rows, max)) {
    RC_ASSERT(strip.rows.first % 2 == 0 && rows.covers(strip.rows));
    RC_ASSERT(!strip.rows.empty() && strip.images.size() * strip.rows.size() <= max);
    for (int64_t n = strip.images.first; n < strip.images.end; ++n) {
      for (int64_t y = strip.rows.first; y < strip.rows.end; ++y) ++seen[n * rows.size() + y - top];
    }
  }
  RC_ASSERT(seen == std::vector<int>(seen.size(), 1));
}

}  // namespace
}  // namespace unet::test
