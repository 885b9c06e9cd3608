#include <gtest/gtest.h>

#include "tests/support/nnunet.h"
#include "tests/support/ranks.h"
#include "tests/support/shards.h"

namespace unet::test {
namespace {

/// The error of the gradients, as a share of their norm. That of the logits must be `tolerance`.
double slab_error(Context& context, Context& single, const NnUNetOptions& options, uint64_t seed,
                  double tolerance) {
  const Array patches = Array::normal(volume_shape(2, options.patch_size, 2), seed);
  const NnUNetPass whole(single, options, 2, 3);
  NnUNetPass divided(context, options, 2, 3);
  if (seed % 2 == 1) divided.network.set_memory_strategy({.recomputed = SetOf<Recomputed>::all()});
  whole.draw_weights();
  divided.draw_weights();
  const NnUNetPass::Result want = whole.run(patches);
  const NnUNetPass::Result got = divided.run(patches);

  const Communicator& ranks = context.communicator();
  const Interval own = RowPartition::even(patches.shape.h, ranks.size(), 4)->of(ranks.rank());
  EXPECT_LT(relative_error(got.logits[0], rows_of(want.logits[0], own)), tolerance);
  return norm(add(got.gradients, want.gradients, -1)) / norm(want.gradients);
}

// Rounding may put a value on the other side of a leaky ReLU's zero. That is an accident of the
// patches, so the gradients must match on most of them.
void expect_as_on_one_rank(int ranks, const Target& target) {
  const bool is_fp32 = target.precision == Precision::kFp32;
  const double tolerance = is_fp32 ? 1e-4 : 20 * target.rounding();
  on_ranks(ranks, target, [&](Context& context) {
    const auto single = alone(target, context);
    for (const bool residual : {false, true}) {
      std::vector<double> errors(3);
      for (size_t seed = 0; seed < errors.size(); ++seed) {
        errors[seed] =
            slab_error(context, *single, narrow_nnunet({16, 16, 8}, residual), seed, tolerance);
      }
      std::ranges::sort(errors);
      EXPECT_LT(errors[1], is_fp32 ? tolerance : 0.06) << residual;
      EXPECT_LT(errors[2], 0.15) << residual;
    }
  });
}

class SpatialSlabs : public testing::TestWithParam<Target> {};
UNET_TEST_ON(SpatialSlabs, dtype_targets());

TEST_P(SpatialSlabs, TwoRanksGiveThePassOfOne) { expect_as_on_one_rank(2, GetParam()); }

// The slabs are unequal, and two have a single slice of the smallest map.
TEST_P(SpatialSlabs, ThreeRanksGiveThePassOfOne) { expect_as_on_one_rank(3, GetParam()); }

}  // namespace
}  // namespace unet::test
