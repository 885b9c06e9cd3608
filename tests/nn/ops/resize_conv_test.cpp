#include "nn/ops/resize_conv.h"

#include <cmath>

#include "core/error.h"
#include "tests/support/conv.h"
#include "tests/support/files.h"

namespace unet::test {
namespace {

/// Inputs: x, the filter, a bias, and the skip if it has channels.
OpCase resized(const std::string& name, Shape x, int64_t skip_channels, int64_t outputs,
               bool relu = false) {
  const Shape joined = x.with_extent(x.extent() * 2).with_channels(x.c + skip_channels);
  const double deviation = 1 / std::sqrt(static_cast<double>(9 * joined.c));
  OpCase op{.name = name,
            .inputs = {activation(x, 1),
                       {OpInput::kFilter, Array::normal({outputs, 3, 3, joined.c}, 2, deviation)},
                       vector_of(outputs, 3)},
            .relu = relu,
            .fp32_tolerance = 2e-5};  // Winograd's transforms magnify rounding about tenfold.
  if (skip_channels > 0) op.inputs.push_back(activation(joined.with_channels(skip_channels), 4));
  op.run = [=](const Tensors& in) {
    return resize_conv2d(in[0], skip_channels > 0 ? in[3] : Tensor(),
                         {outputs, Window::same(3), in[1], in[2]}, relu);
  };
  op.reference = [=](const Arrays& in) {
    const Array input = Array::of(joined, [&](auto n, auto row, auto column, auto c) {
      return c < x.c ? in[0].at(n, row / 2, column / 2, c) : in[3].at(n, row, column, c - x.c);
    });
    return with_bias(naive_conv(input, in[1], Window::same(3)), in[2]);
  };
  return op;
}

std::vector<OpCase> cases() {
  return {resized("no_skip", {2, 7, 6, 32}, 0, 16), resized("skip", {2, 5, 8, 32}, 19, 11, true),
          resized("few_tiles_deep", {1, 2, 3, 96}, 40, 50),
          resized("one_pixel", {3, 1, 1, 32}, 8, 8),
          resized("a_slab_of_tiles", {1, 23, 22, 32}, 3, 2)};
}

UNET_TEST_OP(ResizeConv, cases());

TEST(ResizeConv, EveryVectorWidthMatchesReference) { check_at_every_vector_width(cases()); }

TEST(ResizeConv, TheNumberOfThreadsChangesNoBit) { check_that_threads_change_no_bit(cases()); }

TEST(ResizeConv, SumsAThinLayersGradientInParts) {
  const OpCase op = resized("parts", {1, 80, 78, 32}, 1, 1);
  check_op(op, {});
  check_that_threads_change_no_bit({op});
}

class ResizeConvOn : public OnTarget {};
UNET_TEST_ON(ResizeConvOn, fp32_targets());

TEST_P(ResizeConvOn, MatchesReferenceInPieces) {
  OpCase op = resized("rows", {1, 13, 6, 32}, 8, 16);
  op.device.workspace_bytes = 32 << 10;
  check_op(op, GetParam());
}

TEST_P(ResizeConvOn, GivesOneMapsGradientWithoutTheOthers) {
  const OpCase op = resized("skip", {2, 5, 8, 32}, 19, 11);
  const auto all = run_op(op, context());
  for (const auto& [constant, other] : {std::pair(0, 3), std::pair(3, 0)}) {
    OpCase partial = op;
    partial.inputs[constant].kind = OpInput::kConstant;
    EXPECT_EQ(run_op(partial, context())[other == 0 ? 1 : 3], all[other + 1]);
  }
}

TEST(ResizeConv, RefusesASkipOfAnotherSize) {
  const auto context = Target{}.open();
  const auto zeros = [&](Shape shape) { return Tensor::zeros(*context, shape, DType::kF32); };
  EXPECT_THAT(
      message_of<Error>([&] {
        resize_conv2d(zeros({1, 4, 4, 32}), zeros({1, 7, 8, 8}),
                      {8, Window::same(3), zeros({8, 3, 3, 40})}, false);
      }),
      AllOf(HasSubstr("resize_conv2d"), HasSubstr("[1, 8, 8, 8]"), HasSubstr("[1, 7, 8, 8]")));
}

}  // namespace
}  // namespace unet::test
