#pragma once

#include <ostream>
#include "nn/train/learner.h"
#include "tests/support/array.h"

namespace unet::test {

/// One training step of a narrow network on noise, with some labels ignored.
struct StepCase {
  Shape shape;  ///< Of the images.
  LossKind loss = LossKind::kCrossEntropy;
  DecoderOptions decoder;
  bool xresnet = false;
  bool frozen = false;
  uint64_t seed = 0;  ///< Of the images.

  struct Result {
    double loss = 0;
    std::vector<Array> gradients;  ///< Of each trained parameter.
    Array statistics;
    std::vector<int64_t> counters;
    Array evaluated;  ///< This rank's rows of the output in evaluation, before the step.

    static Result of(const Learner& learner, double loss);
  };

  /// With weights that are noisy all over, so that no layer starts as zero.
  std::unique_ptr<Learner> learner(Context& context, const Savings& savings) const;
  /// Some of the images; this rank's band of them if there are bands.
  data::Batch batch(Context& context, Interval images,
                    const std::shared_ptr<const Bands>& bands = {}) const;
  /// A context with several ranks splits the images into bands.
  Result run(Context& context, const Savings& savings = {}) const;

  friend std::ostream& operator<<(std::ostream& out, const StepCase& step);
};

/// Expects the same loss and statistics to rounding. Returns the largest error of any parameter's
/// gradient, as a share of its norm.
double compare_steps(const StepCase::Result& got, const StepCase::Result& want);

/// Rounding may put a value on the other side of a ReLU's zero, which moves a small map's gradient
/// by some percent. That is an accident of the images, as a fault is not. So `error_of` is given
/// other images until its error is rounding's alone.
void expect_exact_but_for_flips(StepCase step,
                                const std::function<double(const StepCase&)>& error_of);

}  // namespace unet::test
