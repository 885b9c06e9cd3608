#include "tools/cpp/train.h"

#include <cmath>

#include "dist/process_group.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

using testing::DoubleNear;
using testing::FloatNear;
using testing::Pointwise;

struct Affine : Module {
  Child<Linear> line{*this, "line", {1, 1}};
};

/// y = w · x + b, from w = 1 and b = 0, fitted to the one point (2, 3) by half the squared error.
class OwnLoop : public OnTarget {
 protected:
  OwnLoop() { load_state_dict(store, {{{"line.weight", {1, 1}, {1}}, {"line.bias", {1}, {0}}}}); }

  Stepper::Forward loss_at(float x_value) {
    const Tensor x = inputs.upload({}, std::vector{x_value});
    return [this, x] {
      ++forward_passes;
      return squared_error(model.line(x), target, 0.5F);
    };
  }
  std::vector<float> weights() const {
    const StateDict state = state_dict(store);
    return {state.at("line.weight").values[0], state.at("line.bias").values[0]};
  }

  static constexpr double kRate = 0.05, kMomentum = 0.5, kDecay = 0.2;
  const StepSettings settings = Constant{{kRate}, kMomentum, kDecay}.at();
  Affine model;
  ParameterStore store{context(), model};
  Sgd sgd{store};
  InputBuffer inputs{context()};
  Tensor target = to_tensor(context(), {}, std::vector{3.0F});
  int forward_passes = 0;
};
UNET_TEST_ON(OwnLoop, fp32_targets());

TEST_P(OwnLoop, SgdWithClippingFollowsItsFormulaAlsoWhenReplayed) {
  constexpr double kMaxNorm = 2;
  Stepper stepper(store, sgd, {.max_grad_norm = kMaxNorm});
  double w = 1, b = 0, w_velocity = 0, b_velocity = 0;
  std::vector<double> losses;
  for (const float x : {2.0F, 1.0F, -1.0F, 0.5F, 2.0F, 2.5F, 1.5F}) {
    stepper.replay(settings, loss_at(x));
    const double error = w * x + b - 3;
    const double clipped = error * std::min(1.0, kMaxNorm / std::hypot(error * x, error));
    losses.push_back(error * error / 2);
    w_velocity = kMomentum * w_velocity + clipped * x;
    b_velocity = kMomentum * b_velocity + clipped;
    w -= kRate * (w_velocity + kDecay * w);
    b -= kRate * b_velocity;
  }
  EXPECT_THAT(stepper.take_losses(), Pointwise(DoubleNear(1e-5), losses));
  EXPECT_THAT(weights(), Pointwise(FloatNear(1e-5), std::vector<float>{float(w), float(b)}));
  EXPECT_EQ(forward_passes, GetParam().device.gpu ? 2 : 7);
}

TEST_P(OwnLoop, APenaltyIsMinimisedButNotReported) {
  Stepper stepper(store, sgd);
  const Tensor x = inputs.upload({}, std::vector{2.0F});
  stepper.step(settings, [&] {
    const Tensor y = model.line(x);
    stepper.add_penalty(squared_error(y, {}, 1));
    return squared_error(y, target, 0.5F);
  });
  EXPECT_THAT(stepper.take_losses(), ElementsAre(0.5));
  EXPECT_NEAR(weights()[1], -kRate * (-1 + 4), 1e-6);
}

TEST_P(OwnLoop, ALossThatIsNotFiniteThrowsAndChangesNothing) {
  Stepper stepper(store, sgd);
  EXPECT_THAT(message_of<Error>([&] {
                stepper.step(settings, loss_at(NAN));
                stepper.take_losses();
              }),
              HasSubstr("the loss became NaN or infinite in step 1"));
  EXPECT_THAT(weights(), ElementsAre(1, 0));
}

TEST_P(OwnLoop, ACheckpointKeepsTheMomentumAndRefusesOtherSettingsAndDamage) {
  const TempFolder folder;
  dist::ProcessGroup group({}, {});
  const Rank rank(group, context());
  Stepper stepper(store, sgd);
  const Checkpointer checkpointer(rank, stepper, folder / "c", {{"the rate", "0.05"}});
  EXPECT_FALSE(checkpointer.load());

  const auto step = [&] {
    stepper.step(settings, loss_at(2));
    stepper.take_losses();
    return weights();
  };
  step();
  checkpointer.save({{{"carried", {2}, {7, 8}}}, {{"step", "1"}}});
  const std::vector<float> second = step();
  const StateDict progress = checkpointer.load().value();
  EXPECT_EQ(step(), second);
  EXPECT_THAT(progress.at("carried").values, ElementsAre(7, 8));
  EXPECT_EQ(progress.metadata.at("step"), "1");

  const Checkpointer other(rank, stepper, folder / "c", {{"the rate", "1"}});
  EXPECT_THAT(message_of<InputError>([&] { other.load(); }),
              HasSubstr("the rate was 0.05, and is now 1"));
  std::string bytes = read_file(folder / "c");
  bytes[bytes.size() - 6] ^= 1;
  write_file(folder / "c", bytes);
  EXPECT_THAT(message_of<InputError>([&] { checkpointer.load(); }), HasSubstr("checksum"));
}

TEST_P(OwnLoop, WeightsLoadStrictly) {
  const auto refusal = [&](const StateDict& state) {
    return message_of<InputError>([&] { load_state_dict(store, state); });
  };
  const HostTensor weight{"line.weight", {1, 1}, {5}}, bias{"line.bias", {1}, {6}};
  EXPECT_THAT(refusal({{weight}}), HasSubstr("no tensor line.bias"));
  EXPECT_THAT(refusal({{weight, bias, {"more", {1}, {0}}}}), HasSubstr("no place for more"));
  EXPECT_THAT(refusal({{weight, {"line.bias", {2}, {0, 0}}}}), HasSubstr("the model's is [1]"));
  EXPECT_THAT(refusal({{weight, {"line.bias", {1}, {NAN}}}}), HasSubstr("NaN"));
  EXPECT_THAT(weights(), ElementsAre(1, 0));

  const TempFolder folder;
  save_safetensors(folder / "w", {{weight, bias}});
  EXPECT_EQ(load_weights(folder / "w").tensors[0].name, "line.weight");
  load_state_dict(store, load_weights(folder / "w"));
  EXPECT_THAT(weights(), ElementsAre(5, 6));
}

}  // namespace
}  // namespace unet::test
