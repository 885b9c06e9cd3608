#include <iostream>

#include "tests/card/card.h"
#include "tests/support/nnunet.h"

namespace unet::test {
namespace {

// At full size a norm sums two million voxels, which no op test does. The CPU shares neither the
// convolutions nor the sums with a GPU.
TEST_P(Card, VolumePassesMatchTheCpus) {
  for (const bool residual : {false, true}) {
    NnUNetOptions options =
        full_size() ? planned_nnunet({128, 128, 128}, 6) : planned_nnunet({8, 8, 8}, 2);
    options.residual = residual;
    const Array patches = Array::normal(volume_shape(2, options.patch_size, 1), 1);
    const auto pass_on = [&](const std::unique_ptr<Context>& context) {
      const NnUNetPass pass(*context, options, 1, 3);
      pass.draw_weights();
      return pass.run(patches);
    };
    const NnUNetPass::Result want = pass_on(Target{}.open({.check_memory = false}));

    // Rounding flips some leaky ReLUs, so the gradients' error goes with its square root. fp16's
    // would overflow, since nothing scales them here.
    for (const Target gpu : {Target{{0}, Precision::kFp32}, GetParam()}) {
      const NnUNetPass::Result got = pass_on(open(gpu.precision));
      const double logits = relative_error(got.logits[0], want.logits[0]);
      const double gradients = norm(add(got.gradients, want.gradients, -1)) / norm(want.gradients);
      std::cout << (residual ? "residual" : "plain") << " on " << gpu << ": errors of " << logits
                << " in the logits and " << gradients << " in the gradients\n";
      const bool is_fp32 = gpu.precision == Precision::kFp32;
      EXPECT_LT(logits, is_fp32 ? 5e-4 : 30 * gpu.rounding());
      EXPECT_TRUE(gradients < (is_fp32 ? 0.02 : 0.2) || gpu.precision == Precision::kFp16);
    }
  }
}

}  // namespace
}  // namespace unet::test
