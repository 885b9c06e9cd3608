#include "nn/optim/stepper.h"
#include "kernels/scalar.h"
#include "nn/layers/conv.h"
#include "nn/losses/distance.h"
#include "nn/optim/nesterov.h"
#include "nn/optim/schedule.h"
#include "nn/train/checkpoint/checkpoint.h"
#include "nn/weights/state.h"
#include "tests/support/array.h"
#include "tests/support/files.h"
#include "tests/support/ranks.h"

namespace unet::test {
namespace {

constexpr double kRate = 0.05;
constexpr double kMomentum = 0.5;

/// An optimiser that the library does not know: SGD with momentum, at a fixed rate.
class Momentum final : public Optimizer {
 public:
  explicit Momentum(const ParameterStore& store)
      : velocity_(Tensor::empty(store.context(), store.weights().shape(), DType::kF32)),
        next_(Tensor::empty(store.context(), store.weights().shape(), DType::kF32)),
        keep_(upload(store.context(), {Shape::vector(1), {kMomentum}}, DType::kF32)),
        descend_(upload(store.context(), {Shape::vector(1), {-kRate}}, DType::kF32)) {}

  void step(Stream& stream, const kernels::Update& update) const override {
    kernels::scale(stream, keep_.view(), velocity_.view(), update.gradients,
                   {next_.mutable_view(), GradMode::kOverwrite});
    stream.copy(next_.view(), velocity_.mutable_view());
    kernels::scale(stream, descend_.view(), velocity_.view(), {}, {update.weights, GradMode::kAdd});
  }
  std::vector<NamedTensor> state() const override { return {{"velocity", velocity_}}; }

 private:
  Tensor velocity_, next_, keep_, descend_;
};

/// y = w · x, fitted to the one point (x, 3x) that each rank has, with x = rank + 1.
template <class Rule = Momentum>
struct Line final : Network {
  explicit Line(Context& context) : store(context, *this, ParameterStore::Use::kTraining) {}

  Tensor forward(const Tensor& x) const override { return slope(x); }
  double weight() const { return slope.weight().read()[0]; }

  void step(const kernels::StepSettings& settings = {}) {
    Context& context = store.context();
    const double x = context.communicator().rank() + 1;
    const Tensor input = upload(context, {Shape::vector(1), {x}}, DType::kF32);
    const Tensor target = upload(context, {Shape::vector(1), {3 * x}}, DType::kF32);
    stepper.step(settings, {}, [&] {
      Tape tape(context);
      stepper.backward(tape, distance(forward(input), target, {.squared = true, .factor = 0.5F}));
    });
    stepper.take_status(0);
  }

  Child<Conv> slope{*this, "slope", {.in_channels = 1, .out_channels = 1, .size = 1, .bias = {}}};
  ParameterStore store;
  Rule optimizer{store};
  Stepper stepper{store, optimizer};
};

/// From w = 0, by hand.
double weight_after(int steps, double sum_of_squares) {
  double weight = 0;
  for (double velocity = 0; steps > 0; --steps) {
    velocity = kMomentum * velocity + (weight - 3) * sum_of_squares;
    weight -= kRate * velocity;
  }
  return weight;
}

class OwnOptimizer : public OnTarget {};
UNET_TEST_ON(OwnOptimizer, fp32_targets());

TEST_P(OwnOptimizer, StepsOnTheSumOfTheRanksGradients) {
  on_ranks(2, GetParam(), [](Context& context) {
    Line line(context);
    for (int step = 0; step < 4; ++step) line.step();
    EXPECT_NEAR(line.weight(), weight_after(4, 1 + 4), 1e-5);
  });
}

// As torch.optim.SGD(nesterov=True) documents it, under nnU-Net's PolyLRScheduler.
TEST_P(OwnOptimizer, NesterovFollowsPyTorchsRuleAtTheFallingRate) {
  const Phase phase =
      make_phases(
          {.kind = ScheduleKind::kPoly, .epochs = 3, .lr = LearningRate{0.1}, .weight_decay = 0.5})
          .at(0);
  Line<Nesterov> line(context());
  double weight = 0;
  double buffer = 0;
  for (int step = 0; step < 6; ++step) {
    line.step(phase.at(step, 6));
    const int epoch = step / 2;
    const double gradient = (weight - 3) + 0.5 * weight;
    buffer = 0.99 * buffer + gradient;
    weight -= 0.1 * std::pow(1 - epoch / 3.0, 0.9) * (gradient + 0.99 * buffer);
    EXPECT_NEAR(line.weight(), weight, 1e-5);
  }
}

TEST_P(OwnOptimizer, GoesOnFromACheckpoint) {
  const TempFolder folder;
  Line first(context());
  for (int step = 0; step < 2; ++step) first.step();
  CheckpointWriter(first.stepper, {"line", {{"y"}}, {{1, 1}}}, {}).write(folder / "checkpoint", {});
  EXPECT_TRUE(SafetensorsReader(folder / "checkpoint")
                  .entries()
                  .contains("optimizer.velocity.slope.weight"));

  Line second(context());
  Checkpoint(folder / "checkpoint").restore(second, second.stepper);
  second.step();
  EXPECT_NEAR(second.weight(), weight_after(3, 1), 1e-6);
}

}  // namespace
}  // namespace unet::test
