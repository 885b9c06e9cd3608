#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "core/error.h"
#include "kernels/cuda/conv_pieces.h"
#include "nn/ops/bias.h"
#include "nn/ops/conv.h"
#include "tests/support/conv.h"
#include "tests/support/files.h"
#include "tests/support/norm.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

OpCase plain(const std::string& name, Shape x, int64_t outputs, Window window) {
  const double deviation = 1 / std::sqrt(static_cast<double>(window.size * window.size * x.c));
  return {.name = name,
          .inputs = {activation(x, 1),
                     {OpInput::kFilter,
                      Array::normal({outputs, window.size, window.size, x.c}, 2, deviation)}},
          .run =
              [=](const Tensors& in) {
                return conv2d(in[0], {outputs, window, in[1]});
              },
          .reference = [=](const Arrays& in) { return naive_conv(in[0], in[1], window); },
          .fp32_tolerance = 2e-5};  // Winograd's transforms magnify rounding about tenfold.
}

/// With a bias, a residual and a ReLU: in one op, or in the plain ones that it replaces.
OpCase finished(const std::string& name, Shape x, int64_t outputs, Window window, bool fused) {
  OpCase op = plain(name, x, outputs, window);
  op.inputs.push_back(vector_of(outputs, 3));
  op.inputs.push_back(
      activation(x.with_extent(window.output(x.extent())).with_channels(outputs), 4));
  op.run = [=](const Tensors& in) {
    if (fused) return conv2d(in[0], {outputs, window, in[1], in[2]}, {in[3], true});
    return relu(unet::add(add_bias(conv2d(in[0], {outputs, window, in[1]}), in[2]), in[3]));
  };
  op.reference = [=](const Arrays& in) {
    return with_bias(add(naive_conv(in[0], in[1], window), in[3]), in[2]);
  };
  op.relu = true;
  return op;
}

OpCase activated(const std::string& name, Window window) {
  OpCase op = plain(name, {2, 9, 7, 12}, 19, window);
  op.run = [=](const Tensors& in) {
    return conv2d_activated(in[0], {19, window, in[1]}, Activation::kSilu);
  };
  op.reference = [=](const Arrays& in) { return naive_silu(naive_conv(in[0], in[1], window)); };
  return op;
}

/// A workspace so small that a GPU must cut fp32 convolutions into pieces.
OpCase in_pieces(OpCase op, int64_t workspace) {
  op.device.workspace_bytes = workspace;
  return op;
}

std::vector<OpCase> cases() {
  const Window k3 = Window::same(3);
  OpCase shortcut = plain("own_input_as_residual", {2, 6, 5, 11}, 11, k3);
  shortcut.run = [=](const Tensors& in) {
    return conv2d(in[0], {11, k3, in[1]}, {.residual = in[0]});
  };
  shortcut.reference = [=](const Arrays& in) { return add(naive_conv(in[0], in[1], k3), in[0]); };
  OpCase biased = plain("bias_alone", {2, 6, 5, 11}, 12, Window::same(1));
  biased.inputs.push_back(vector_of(12, 3));
  biased.run = [](const Tensors& in) { return conv2d(in[0], {12, Window::same(1), in[1], in[2]}); };
  biased.reference = [](const Arrays& in) {
    return with_bias(naive_conv(in[0], in[1], Window::same(1)), in[2]);
  };
  return {
      plain("many_tiles", {3, 29, 26, 5}, 7, k3),
      plain("few_tiles_deep", {2, 5, 7, 70}, 83, k3),
      plain("blocks_of_tiles_for_each_filter", {1, 33, 32, 3}, 83, k3),
      plain("deeper_than_a_block", {1, 11, 12, 131}, 5, k3),
      plain("several_slabs", {1, 4, 1100, 2}, 3, k3),
      plain("thin_in_parts", {2, 110, 113, 2}, 2, k3),
      plain("tiny_map", {3, 2, 1, 20}, 9, k3),
      plain("top_shard", {2, 9, 8, 8}, 16, {3, 1, {1, 0, 1, 1}}),
      plain("middle_shard", {2, 9, 8, 8}, 16, {3, 1, {0, 0, 1, 1}}),
      plain("strided_bottom_shard", {1, 10, 7, 8}, 8, {3, 2, {0, 1, 1, 1}}),
      plain("strided_odd", {2, 11, 9, 13}, 18, Window::same(3, 2)),
      plain("stem", {2, 19, 14, 3}, 16, Window::same(7, 2)),
      plain("patches_with_rows_left_over", {2, 19, 14, 3}, 16, {4, 4}),
      plain("small_patches", {2, 7, 6, 12}, 20, {2, 2}),
      plain("pointwise", {2, 9, 7, 99}, 70, Window::same(1)),
      plain("pointwise_many_pixels", {1, 60, 50, 99}, 3, Window::same(1)),
      plain("pointwise_rows_a_power_of_two_apart", {1, 9, 17, 128}, 128, Window::same(1)),
      plain("pointwise_read_in_place", {1, 9, 17, 48}, 30, Window::same(1)),
      plain("one_band", {2, 11, 9, 1}, 8, Window::same(3, 2)),
      activated("silu", Window::same(1)),
      activated("silu_3x3", k3),
      plain("pointwise_strided", {2, 8, 7, 12}, 20, Window::same(1, 2)),
      plain("one_pixel_strided", {2, 1, 1, 8}, 8, Window::same(3, 2)),
      finished("fused", {2, 10, 9, 19}, 21, k3, true),
      finished("unfused", {2, 10, 9, 19}, 21, k3, false),
      finished("fused_pointwise", {2, 5, 9, 19}, 21, Window::same(1), true),
      biased,
      shortcut,
  };
}

UNET_TEST_OP(Conv, cases());

class ConvInPieces : public OnTarget {};
UNET_TEST_ON(ConvInPieces, fp32_targets());

TEST_P(ConvInPieces, MatchesReference) {
  constexpr int64_t kRoom = 32 << 10;  // For 3,072 elements a side.
  check_op(in_pieces(plain("images", {5, 9, 9, 8}, 16, Window::same(3)), kRoom), GetParam());
  check_op(in_pieces(plain("rows", {2, 37, 20, 8}, 16, Window::same(3)), kRoom), GetParam());
  check_op(in_pieces(plain("stem", {1, 45, 20, 3}, 8, Window::same(7, 2)), kRoom), GetParam());
  check_op(in_pieces(plain("skips", {1, 44, 20, 8}, 8, Window::same(1, 2)), kRoom), GetParam());
}

TEST(Conv, EveryVectorWidthMatchesReference) { check_at_every_vector_width(cases()); }

TEST(Conv, TheNumberOfThreadsChangesNoBit) {
  check_that_threads_change_no_bit(cases());
  check_that_threads_change_no_bit(
      {plain("deep_in_slabs", {1, 44, 48, 264}, 256, Window::same(3))});
}

TEST(Conv, RefusesAFilterOfAnotherShapeOrContext) {
  const auto here = Target{}.open();
  const auto there = Target{}.open();
  const Tensor x = Tensor::zeros(*here, {1, 4, 4, 8}, DType::kF32);
  const auto with_filter = [&](Context& context, int64_t channels) {
    return message_of<Error>([&] {
      conv2d(x, {8, Window::same(3), Tensor::zeros(context, {8, 3, 3, channels}, DType::kF32)});
    });
  };
  EXPECT_THAT(with_filter(*here, 5),
              AllOf(HasSubstr("conv2d"), HasSubstr("[8, 3, 3, 8]"), HasSubstr("[8, 3, 3, 5]")));
  EXPECT_THAT(with_filter(*there, 8), HasSubstr("two contexts"));
}

RC_GTEST_PROP(ConvPieces, CoverTheOutputOnceWithinTheLimit, ()) {
  const Window window =
      Window::same(*rc::gen::element<int64_t>(1, 3, 7), *rc::gen::inRange<int64_t>(1, 3));
  const auto side = rc::gen::resize(100, rc::gen::inRange<int64_t>(1, 60));
  const Shape x{*rc::gen::inRange<int64_t>(1, 6), *side, *side, 8};
  const Shape y = x.with_extent(window.output(x.extent())).with_channels(16);
  const int64_t limit = x.w * 16 * (window.size + *side * *rc::gen::inRange<int64_t>(1, 4));

  int64_t covered = 0;
  for (const auto& piece : kernels::cuda::cut_convolution(window, x, y, limit).pieces) {
    RC_ASSERT(piece.y_pixel == covered);
    RC_ASSERT(piece.window.output(piece.x.extent()).h == piece.y.h);
    RC_ASSERT(std::max(piece.x.pixels() * 8, piece.y.pixels() * 16) <= limit);
    RC_ASSERT(piece.x_pixel + piece.x.pixels() <= x.pixels());
    covered += piece.y.pixels();
  }
  RC_ASSERT(covered == y.pixels());
}

}  // namespace

}  // namespace unet::test
