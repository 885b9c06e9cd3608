#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "nn/infer/output_rows.h"
#include "tests/support/array.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

constexpr Shape kLogits{1, 7, 9, 11};

class Decide : public OnTarget {
 protected:
  const Array logits = Array::normal(kLogits, 3, 2).rounded(context().activation_dtype());
  const OutputRows rows{0,
                        kLogits.extent(),
                        upload(context(), logits, context().activation_dtype()),
                        {kLogits.extent()}};
};
UNET_TEST_ON(Decide, dtype_targets());

TEST_P(Decide, ClassesThatExcludeEachOther) {
  for (const DecisionRule rule : {DecisionRule{Decode::kArgmax, 9},
                                  {Decode::kArgmax, 0, 0.4F},
                                  {Decode::kArgmaxWithBoundary, 2},
                                  {Decode::kArgmaxWithBoundary, 0, 0.5F}}) {
    const std::vector<Decision> decisions = rows.decisions(rule);
    const std::vector<uint8_t> labels = rows.labels(rule);
    for (int64_t pixel = 0; pixel < kLogits.pixels(); ++pixel) {
      std::vector<double> terms;
      double sum = 0;
      for (int64_t c = 0; c < kLogits.c; ++c)
        sum += terms.emplace_back(std::exp(logits.values[pixel * kLogits.c + c]));
      const double background = std::exchange(terms[rule.background], 0);
      const double boundary = rule.decode == Decode::kArgmax ? 0 : std::exchange(terms.back(), 0);
      const auto best = std::ranges::max_element(terms);
      const double probability = (*best + boundary) / sum;
      const bool is_object = rule.threshold > 0 ? probability >= rule.threshold
                                                : std::max(*best, boundary) > background;

      EXPECT_EQ(decisions[pixel].label, best - terms.begin());
      EXPECT_NEAR(decisions[pixel].probability / Decision::kCertain, probability, 2e-5);
      EXPECT_EQ(decisions[pixel].is_object(), is_object);
      EXPECT_EQ(decisions[pixel].state == Decision::kBoundary, is_object && boundary > *best);
      EXPECT_EQ(labels[pixel], is_object ? best - terms.begin() : rule.background);
    }
  }
}

TEST_P(Decide, ClassesThatOverlap) {
  for (const float threshold : {0.0F, 0.8F}) {
    const std::vector<Decision> decisions = rows.decisions({Decode::kSigmoid, 0, threshold});
    const std::vector<uint8_t> labels = rows.labels({Decode::kSigmoid, 0, threshold});
    for (size_t i = 0; i < logits.values.size(); ++i) {
      const double probability = 1 / (1 + std::exp(-logits.values[i]));
      const bool is_object = probability > (threshold > 0 ? threshold : 0.5);
      EXPECT_EQ(decisions[i].label, i % kLogits.c);
      EXPECT_NEAR(decisions[i].probability / Decision::kCertain, probability, 2e-5);
      EXPECT_EQ(decisions[i].is_object(), is_object);
      EXPECT_EQ(labels[i], is_object ? 255 : 0);
    }
  }
}

}  // namespace
}  // namespace unet::test
