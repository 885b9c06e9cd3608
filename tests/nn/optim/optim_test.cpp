#include <cmath>
#include <limits>

#include "core/error.h"
#include "kernels/step_status.h"
#include "nn/layers/conv.h"
#include "nn/optim/adam.h"
#include "nn/optim/schedule.h"
#include "nn/optim/stepper.h"
#include "nn/weights/state.h"
#include "tests/support/array.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

struct ThreeGroups : Module {
  Child<Conv> early{*this, "early", {3, 5}};
  Child<Conv> middle{*this, "middle", {5, 20}};
  Child<Conv> late{*this, "late", {20, 2}};

  ThreeGroups() {
    early.set_group(0);
    middle.set_group(1);
  }
};

class AdamTest : public OnTarget {
 protected:
  AdamTest() { load_state(store, 1); }

  /// A step whose passes give that loss, and those gradients times the loss scale.
  void step(Stepper& one, const kernels::StepSettings& settings, const Array& gradients,
            double loss = 0) {
    const Tensor scaled =
        upload(context(), add({gradients.shape}, gradients, loss_scale()), DType::kF32);
    const Tensor value = upload(context(), {Shape::vector(1), {loss}}, DType::kF32);
    one.step(settings, {}, [&] {
      stream().copy(scaled.view(), store.gradients().mutable_view());
      for (const ParameterStore::Slot& slot : store.slots()) slot.gradient->written = true;
      Tape tape(context());
      one.backward(tape, value);
    });
    one.take_status(0);
  }
  float loss_scale() const { return stepper.loss_scale().read<float>()[0]; }
  static Tensor named(const std::vector<NamedTensor>& state, const std::string& name) {
    return std::ranges::find(state, name, &NamedTensor::name)->tensor;
  }

  ThreeGroups model;
  ParameterStore store{context(), model, ParameterStore::Use::kTraining};
  Adam adam{store};
  Stepper stepper{store, adam};
};

UNET_TEST_ON(AdamTest, all_targets());

TEST_P(AdamTest, FollowsFastaisFormulaFrozenAndThenAfresh) {
  Array weights = download(store.weights());
  for (const bool frozen : {true, false}) {
    stepper.begin_phase(frozen);
    Array mean{weights.shape};
    Array square{weights.shape};
    for (int t = 1; t <= 3; ++t) {
      const kernels::StepSettings s{
          .lr = {1e-3, 1e-2, 1e-1}, .beta1 = 0.95 - 0.03 * t, .weight_decay = 0.3};
      const Array g = Array::normal(weights.shape, t, 1e-4).rounded(DType::kF32);
      step(stepper, s, g);

      for (const ParameterStore::Slot& slot : store.slots()) {
        const bool filter = slot.named.name.ends_with("weight");
        const int group = slot.named.parameter->group;
        if (frozen && group < 2) continue;  // A convolution stops whole, with its bias.
        for (int64_t i = slot.offset; i < slot.offset + slot.size; ++i) {
          const double m = mean.values[i] = s.beta1 * mean.values[i] + (1 - s.beta1) * g.values[i];
          const double v = square.values[i] =
              0.99 * square.values[i] + 0.01 * g.values[i] * g.values[i];
          if (filter) weights.values[i] *= 1 - s.lr[group] * 0.3;
          weights.values[i] -= s.lr[group] * m / (1 - std::pow(s.beta1, t)) /
                               (std::sqrt(v / (1 - std::pow(0.99, t))) + 1e-5);
        }
      }
      ASSERT_LT(relative_error(download(store.weights()), weights), 1e-6);
    }
  }
  if (store.half_weights().defined()) {
    EXPECT_EQ(download(store.half_weights()).values,
              download(store.weights()).rounded(context().activation_dtype()).values);
  }
}

TEST_P(AdamTest, AnUnusableStepChangesNothingButAnFp16Scale) {
  const bool fp16 = GetParam().precision == Precision::kFp16;
  const std::vector<float> before = store.weights().read<float>();
  EXPECT_EQ(loss_scale(), fp16 ? 65536 : 1);
  const Array zeros{store.gradients().shape()};
  Array overflowed = zeros;
  overflowed.values[3] = INFINITY;
  step(stepper, {.lr = {1, 1, 1}}, overflowed);
  step(stepper, {.lr = {1, 1, 1}}, zeros, INFINITY);
  EXPECT_EQ(store.weights().read<float>(), before);
  EXPECT_EQ(named(adam.state(), "steps").read<int64_t>()[0], 0);
  EXPECT_EQ(loss_scale(), fp16 ? 16384 : 1);

  named(stepper.scaler_state(), "clean_steps").write(std::vector<int64_t>{1998});
  step(stepper, {}, zeros);
  EXPECT_EQ(loss_scale(), fp16 ? 16384 : 1);
  step(stepper, {}, zeros);
  EXPECT_EQ(loss_scale(), fp16 ? 32768 : 1);
}

TEST_P(AdamTest, ClippingScalesOnlyAGradientThatIsTooLong) {
  const Array gradient = Array::normal(store.gradients().shape(), 3);
  for (const double share : {0.25, 2.0}) {
    Stepper clipping(store, adam, {.max_grad_norm = share * norm(gradient)});
    step(clipping, {.beta1 = 0}, gradient);  // So the mean is the gradient.
    EXPECT_LT(relative_error(download(named(adam.state(), "mean")),
                             add(Array{gradient.shape}, gradient, std::min(share, 1.0))),
              1e-5);
  }
}

TEST(Schedule, OneCycleMeetsItsCorners) {
  const Phase phase = make_phases({.lr = LearningRate{0.5}}).at(0);
  EXPECT_NEAR(phase.at(0, 8).lr[0], 0.5 / 25, 1e-12);
  EXPECT_NEAR(phase.at(1, 8).lr[1], (0.5 / 25 + 0.5) / 2, 1e-12);
  EXPECT_NEAR(phase.at(2, 8).lr[2], 0.5, 1e-12);
  EXPECT_NEAR(phase.at(5, 8).lr[2], (0.5 + 0.5e-5) / 2, 1e-12);
  EXPECT_NEAR(phase.at(0, 8).beta1, 0.95, 1e-12);
  EXPECT_NEAR(phase.at(2, 8).beta1, 0.85, 1e-12);
  EXPECT_NEAR(phase.at(5, 8).beta1, 0.90, 1e-12);
}

TEST(Schedule, FineTuneHasFastaisTwoPhases) {
  const std::vector<Phase> phases = make_phases({.kind = ScheduleKind::kFineTune, .epochs = 4});
  ASSERT_EQ(phases.size(), 2U);
  EXPECT_TRUE(phases[0].frozen && !phases[1].frozen);
  EXPECT_EQ(phases[0].epochs + 10 * phases[1].epochs, 41);
  EXPECT_NEAR(phases[0].at(99, 100).lr[0], 2e-4, 1e-15);
  EXPECT_NEAR(phases[0].at(99, 100).lr[2], 2e-3, 1e-15);
  EXPECT_NEAR(phases[1].at(0, 10).lr[2], 1e-3 / 5, 1e-15);
  EXPECT_NEAR(phases[1].at(3, 10).lr[0], 1e-5, 1e-15);
  EXPECT_NEAR(phases[1].at(3, 10).lr[1], 1e-4, 1e-15);
  EXPECT_THROW(make_phases({.kind = ScheduleKind::kFineTune, .freeze = true}), InputError);
}

TEST(Schedule, ACycleMayBeAllRiseOrAllFall) {
  EXPECT_NEAR(make_phases({.pct_start = 0}).at(0).at(0, 4).lr[0], 1e-3, 1e-15);
  EXPECT_NEAR(make_phases({.pct_start = 1}).at(0).at(2, 4).lr[0], (4e-5 + 1e-3) / 2, 1e-15);
}

}  // namespace

}  // namespace unet::test
