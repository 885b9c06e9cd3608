#include "nn/ops/dropout.h"

#include <algorithm>

#include "core/error.h"
#include "core/tape.h"
#include "nn/layers/tensor_io.h"
#include "tests/support/files.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

constexpr float kChance = 0.75F;

using DropoutOp = Tensor (*)(const Tensor&, const Tensor&, float, uint64_t);

class DropoutRule : public OnTarget {
 protected:
  /// What the op makes of ones. It checks what all the rules share.
  Array mask_of(DropoutOp op, Shape shape, const std::vector<int64_t>& seeds, DType gradient) {
    const Array ones = Array::of(shape, [](auto...) { return 1; });
    Tensor x = upload(context(), ones, context().activation_dtype());
    x.set_gradient(std::make_shared<Gradient>(Gradient{shape, gradient}));
    const Tensor on_device = to_tensor(context(), Shape::vector(std::ssize(seeds)), seeds);
    EXPECT_EQ(download(op(x, {}, kChance, 0)).values, ones.values) << "in evaluation";

    const ModeScope training(context(), Mode::kTrain);
    EXPECT_THAT(message_of<Error>([&] { op(x, on_device, 1, 0); }), HasSubstr("to below 1"));
    const Array other_layer = download(op(x, on_device, kChance, 1));
    Tape tape(context());
    const Tensor y = op(x, on_device, kChance, 0);
    tape.backward(y, upload(context(), ones, gradient));
    Array mask = download(y);
    EXPECT_EQ(download(x.gradient()->value).values, mask.values);
    EXPECT_NE(other_layer.values, mask.values);

    const auto kept = static_cast<double>(std::ranges::count(mask.values, 4));
    EXPECT_EQ(std::ranges::count(mask.values, 0) + kept, mask.values.size());
    // Four standard errors of the 800 draws that each test has at least.
    EXPECT_NEAR(kept / mask.values.size(), 1 - kChance, 0.062);
    return mask;
  }
};
UNET_TEST_ON(DropoutRule, dtype_targets());

TEST_P(DropoutRule, ChannelsAreDroppedForAllTimeStepsOfASample) {
  const DType dtype = context().activation_dtype();
  const Array mask = mask_of(channel_dropout, {3, 1, 4, 801}, {5, 6, 7}, dtype);
  const auto repeated = [&](auto source) { return Array::of(mask.shape, source).values; };
  EXPECT_EQ(mask.values, repeated([&](auto n, auto, auto, auto c) { return mask.at(n, 0, 0, c); }));
  EXPECT_NE(mask.values, repeated([&](auto, auto, auto, auto c) { return mask.at(0, 0, 0, c); }));

  // A rank that has only the last sample gives it the same mask.
  const Array alone = mask_of(channel_dropout, {1, 1, 4, 801}, {7}, dtype);
  EXPECT_TRUE(std::equal(alone.values.rbegin(), alone.values.rend(), mask.values.rbegin()));
}

TEST_P(DropoutRule, RowsAreDroppedWhole) {
  const Array mask = mask_of(row_dropout, {800, 1, 1, 11}, {5}, DType::kF32);
  EXPECT_EQ(mask.values,
            Array::of(mask.shape, [&](auto k, auto...) { return mask.at(k, 0, 0, 0); }).values);
}

TEST_P(DropoutRule, WeightsAreDroppedOneByOne) {
  const Array mask = mask_of(weight_dropout, {64, 1, 1, 61}, {5}, DType::kF32);
  // Independent neighbours are both kept one time in 16; ones that share a draw, one in 4.
  for (const size_t distance : {1, 61}) {
    double both = 0;
    for (size_t i = distance; i < mask.values.size(); ++i)
      both += mask.values[i] * mask.values[i - distance] / 16;
    EXPECT_NEAR(both / mask.values.size(), 1.0 / 16, 0.02);
  }
}

}  // namespace
}  // namespace unet::test
