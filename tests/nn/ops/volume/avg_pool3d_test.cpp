#include "nn/ops/volume/avg_pool3d.h"

#include "tests/support/op_case.h"
#include "tests/support/volume_ops.h"

namespace unet::test {
namespace {

OpCase pooled(const std::string& name, Index3 size, Index3 stride) {
  const Extent slice{size[1], size[2]};
  return {.name = name,
          .inputs = {activation(volume_shape(2, size, 11), 1)},
          .run = [=](const Tensors& in) { return avg_pool3d(in[0], slice, stride); },
          .reference = [=](const Arrays& in) { return naive_avg_pool3d(in[0], slice, stride); }};
}

std::vector<OpCase> cases() {
  return {pooled("cubes", {4, 6, 2}, {2, 2, 2}), pooled("in_slices", {1, 4, 6}, {1, 2, 2}),
          pooled("a_stride_for_each_axis", {6, 5, 4}, {3, 1, 2})};
}

UNET_TEST_OP(AvgPool3d, cases());

}  // namespace
}  // namespace unet::test
