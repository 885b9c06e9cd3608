#include <gtest/gtest.h>

#include <cmath>

#include "core/error.h"
#include "nn/ops/volume/conv3d.h"
#include "nn/ops/volume/conv_transpose3d.h"
#include "tests/support/conv.h"
#include "tests/support/files.h"
#include "tests/support/volume_ops.h"

namespace unet::test {
namespace {

struct Volumes {
  int64_t batch;
  Index3 size;
  int64_t channels;

  Shape shape() const { return volume_shape(batch, size, channels); }
  Extent slice() const { return {size[1], size[2]}; }
};

OpInput filter(int64_t rows, const Index3& size, int64_t columns) {
  const double deviation = 1 / std::sqrt(static_cast<double>(voxels_in(size) * columns));
  return {OpInput::kFilter, Array::normal(volume_shape(rows, size, columns), 2, deviation)};
}

OpCase plain(const std::string& name, Volumes x, int64_t outputs, Index3 size = {3, 3, 3},
             Index3 stride = {1, 1, 1}) {
  const Window3d window{x.slice(), size, stride};
  return {.name = name,
          .inputs = {activation(x.shape(), 1), filter(outputs, size, x.channels)},
          .run =
              [=](const Tensors& in) {
                return conv3d(in[0], {outputs, window, in[1]});
              },
          .reference = [=](const Arrays& in) { return naive_conv3d(in[0], in[1], window); },
          .fp32_tolerance = 5e-5};  // Winograd's transforms magnify rounding along each axis.
}

OpCase biased(const std::string& name, Volumes x, int64_t outputs, Index3 size) {
  const Window3d window{x.slice(), size};
  OpCase op = plain(name, x, outputs, size);
  op.inputs.push_back(vector_of(outputs, 3));
  op.run = [=](const Tensors& in) { return conv3d(in[0], {outputs, window, in[1], in[2]}); };
  op.reference = [=](const Arrays& in) {
    return with_bias(naive_conv3d(in[0], in[1], window), in[2]);
  };
  return op;
}

std::vector<OpCase> cases() {
  return {
      plain("several_columns_a_block", {2, {9, 7, 8}, 6}, 7),
      plain("a_column_in_runs", {1, {261, 4, 3}, 5}, 6),
      plain("several_blocks", {2, {22, 15, 9}, 5}, 5),
      plain("wider_than_a_panel", {1, {7, 4, 7}, 5}, 70),
      plain("deeper_than_a_block", {1, {7, 4, 7}, 131}, 5),
      plain("one_slice", {1, {1, 16, 16}, 9}, 10),
      plain("tiny_map", {2, {3, 2, 1}, 20}, 9),
      plain("one_channel", {2, {5, 6, 7}, 1}, 12),
      plain("strided", {2, {6, 8, 4}, 11}, 18, {3, 3, 3}, {2, 2, 2}),
      plain("strided_odd", {1, {5, 7, 9}, 8}, 8, {3, 3, 3}, {2, 2, 2}),
      plain("strided_in_slices", {2, {3, 6, 8}, 8}, 16, {3, 3, 3}, {1, 2, 2}),
      plain("strided_along_one_axis", {1, {4, 5, 6}, 8}, 8, {3, 3, 3}, {2, 1, 1}),
      plain("flat", {2, {3, 9, 8}, 9}, 10, {1, 3, 3}),
      plain("flat_strided", {2, {3, 8, 6}, 9}, 10, {1, 3, 3}, {1, 2, 2}),
      plain("flat_strided_across", {2, {1, 5, 8}, 9}, 10, {1, 3, 3}, {1, 1, 2}),
      plain("upright", {1, {6, 5, 7}, 8}, 8, {3, 1, 3}, {2, 1, 2}),
      biased("bias", {1, {9, 8, 8}, 8}, 11, {3, 3, 3}),
      biased("head", {2, {3, 4, 5}, 32}, 100, {1, 1, 1}),
  };
}

UNET_TEST_OP(Conv3d, cases());

OpCase transposed(const std::string& name, Volumes x, int64_t outputs, int64_t skipped,
                  Index3 stride) {
  const Index3 fine{x.size[0] * stride[0], x.size[1] * stride[1], x.size[2] * stride[2]};
  return {.name = name,
          .inputs = {activation(x.shape(), 1), filter(x.channels, stride, outputs),
                     vector_of(outputs, 3), activation(volume_shape(x.batch, fine, skipped), 4)},
          .run =
              [=](const Tensors& in) {
                return conv_transpose3d_concat(in[0], {x.slice(), stride, in[1], in[2]}, in[3]);
              },
          .reference =
              [=](const Arrays& in) {
                return naive_concat(
                    with_bias(naive_conv_transpose3d(in[0], in[1], x.slice(), stride), in[2]),
                    in[3]);
              }};
}

std::vector<OpCase> transposed_cases() {
  return {transposed("cubes", {2, {2, 3, 4}, 24}, 16, 16, {2, 2, 2}),
          transposed("odd_channels", {1, {3, 2, 3}, 13}, 5, 6, {2, 2, 2}),
          transposed("in_slices", {2, {1, 4, 3}, 16}, 8, 8, {1, 2, 2}),
          transposed("a_stride_for_each_axis", {2, {2, 3, 2}, 9}, 12, 3, {2, 1, 3})};
}

UNET_TEST_OP(ConvTranspose3d, transposed_cases());

class Conv3dInPieces : public OnTarget {};
UNET_TEST_ON(Conv3dInPieces, fp32_targets());

TEST_P(Conv3dInPieces, MatchesReference) {
  for (OpCase op : {plain("volumes", {3, {4, 6, 6}, 8}, 16), plain("slabs", {2, {15, 6, 6}, 8}, 16),
                    plain("strided", {1, {22, 6, 6}, 8}, 8, {3, 3, 3}, {2, 2, 2}),
                    transposed("transposed", {1, {6, 4, 4}, 8}, 8, 8, {2, 2, 2})}) {
    SCOPED_TRACE(op.name);
    op.device.workspace_bytes = 32 << 10;  // For 3,072 elements a side.
    check_op(op, GetParam());
  }
}

TEST(Conv3d, EveryVectorWidthMatchesReference) {
  check_at_every_vector_width({plain("thin", {1, {9, 7, 8}, 5}, 19),
                               plain("strided", {1, {4, 4, 6}, 9}, 19, {3, 3, 3}, {2, 2, 2})});
}

TEST(Conv3d, TheNumberOfThreadsChangesNoBit) {
  check_that_threads_change_no_bit(cases());
  check_that_threads_change_no_bit({plain("deep", {1, {10, 14, 10}, 136}, 80)});
}

TEST(Conv3d, RefusesOtherSlicesAndEvenWindows) {
  const auto context = Target{}.open();
  const auto error_with = [&](const Window3d& window) {
    return message_of<Error>([&] {
      conv3d(Tensor::zeros(*context, volume_shape(1, {2, 4, 4}, 8), DType::kF32),
             {8, window, Tensor::zeros(*context, filter3d_shape(8, window.size, 8), DType::kF32)});
    });
  };
  EXPECT_THAT(error_with({{4, 5}}), HasSubstr("no slices of 4x5"));
  EXPECT_THAT(error_with({{4, 4}, {3, 2, 3}}), HasSubstr("odd sides"));
}

}  // namespace
}  // namespace unet::test
