#include "nn/ops/join.h"

#include <algorithm>

#include "nn/ops/concat.h"
#include "tests/support/norm.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

struct Parts {
  bool norm = true;
  bool blur = false;
  bool fused = true;
};

/// Inputs: the deep map, its bias, the skip, and the norm's weight and bias.
OpCase join_case(const std::string& name, Shape deep, Shape skip, Parts parts) {
  const int64_t split = deep.c / 4;
  OpCase op{.name = name,
            .inputs = {activation(deep, 1), vector_of(deep.c, 2), activation(skip, 3)},
            .fp32_tolerance = 5e-6};
  if (parts.norm) op.inputs.insert(op.inputs.end(), {vector_of(skip.c, 4), vector_of(skip.c, 5)});

  op.run = [=](const Tensors& in) {
    const Upsampled up{in[0], in[1], parts.blur};
    if (!parts.norm) return join(up, in[2]);
    const auto zeros = [&](int64_t length, DType dtype) {
      return Tensor::zeros(in[0].context(), Shape::vector(length), dtype);
    };
    const BatchNormOperands norm{in[3], in[4], zeros(skip.c, DType::kF32),
                                 zeros(skip.c, DType::kF32), zeros(1, DType::kI64)};
    return parts.fused ? join(up, in[2], &norm)
                       : concat(upsample(up), batch_norm(in[2], norm, {.relu = true}));
  };
  op.reference = [=](const Arrays& in) {
    const Array normed = parts.norm ? naive_norm(in[2], naive_moments(in[2]), in[3], in[4]) : in[2];
    return Array::of(
        skip.with_channels(split + skip.c), [&](int64_t n, int64_t y, int64_t x, int64_t c) {
          if (c >= split) {
            const double value = normed.at(n, y, x, c - split);
            return parts.norm ? std::max(value, 0.0) : value;
          }
          const auto doubled = [&](int64_t down, int64_t across) {
            const int64_t row = std::max<int64_t>(y - down, 0);
            const int64_t column = std::max<int64_t>(x - across, 0);
            const int64_t source = 4 * c + 2 * (row % 2) + column % 2;
            return std::max(in[0].at(n, row / 2, column / 2, source) + in[1].values[source], 0.0);
          };
          return parts.blur ? (doubled(0, 0) + doubled(0, 1) + doubled(1, 0) + doubled(1, 1)) / 4
                            : doubled(0, 0);
        });
  };
  return op;
}

UNET_TEST_OP(Join,
             (std::vector{join_case("skip", {2, 3, 4, 64}, {2, 6, 8, 24}, {}),
                          join_case("plain_ops", {2, 3, 4, 64}, {2, 6, 8, 24}, {.fused = false}),
                          join_case("blurred", {2, 3, 4, 64}, {2, 6, 8, 11}, {.blur = true}),
                          join_case("blurred_plain_ops", {2, 3, 4, 64}, {2, 6, 8, 11},
                                    {.blur = true, .fused = false}),
                          join_case("blurred_pixel", {3, 1, 1, 32}, {3, 2, 2, 8}, {.blur = true}),
                          join_case("image", {1, 20, 19, 96}, {1, 40, 38, 3}, {.norm = false}),
                          join_case("odd_skip", {2, 3, 4, 64}, {2, 5, 7, 8}, {}),
                          join_case("broken_pack", {2, 3, 4, 20}, {2, 6, 8, 8}, {})}));

}  // namespace

}  // namespace unet::test
