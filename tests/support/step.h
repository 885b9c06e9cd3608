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
  uint64_t seed = 0;     ///< Of the images.
  Architecture encoder;  ///< In place of the narrow ResNet.

  /// smp's U-Net on the narrow ResNet, and on a narrow one of each other family.
  static std::vector<StepCase> of_smp(Shape shape);

  struct Result {
    Precision precision = Precision::kFp32;
    double loss = 0;
    std::vector<Array> gradients;  ///< Of each trained parameter.
    Array statistics;
    std::vector<int64_t> counters;
    Array evaluated;  ///< This rank's rows of the output in evaluation, after the step, which moves
                      ///< no weight.

    static Result of(const Learner& learner, double loss);
  };

  /// With weights that are noisy all over, so that no layer starts as zero.
  std::unique_ptr<Learner> learner(Context& context, const MemoryStrategy& strategy) const;
  /// In fp16, small enough not to overflow, and large enough that no gradient is lost.
  float loss_scale(const Context& context) const {
    return context.precision() == Precision::kFp16 && loss != LossKind::kFeature ? 1024 : 1;
  }
  /// Some of the images; this rank's shard of them if there are shards.
  data::Batch batch(Context& context, Interval images,
                    const std::shared_ptr<const RowPartition>& partition = {}) const;
  /// A context with several ranks splits the images into shards.
  Result run(Context& context, const MemoryStrategy& strategy = {}) const;

  friend std::ostream& operator<<(std::ostream& out, const StepCase& step);
};

/// The largest error of any parameter's gradient, as a share of its norm.
double gradient_error(const StepCase::Result& got, const StepCase::Result& want);

/// Expects the same loss and statistics to rounding, and returns that error.
double compare_steps(const StepCase::Result& got, const StepCase::Result& want);

/// What rounding alone does to a step whose sums are cut otherwise, as shares.
struct StepTolerance {
  double loss;       ///< And statistics.
  double output;     ///< Of the largest value.
  double gradients;  ///< As compare_steps() gives them, if no ReLU flips.
  double flipped;    ///< The same if some do.

  static StepTolerance of(Precision precision);
};

/// Rounding may put a value on the other side of a ReLU's zero, which moves a small map's gradient
/// by some percent. That is an accident of the images, as a fault is not. So `error_of` is given
/// several sets of images, and for most of them its error must be rounding's alone.
void expect_exact_but_for_flips(StepCase step, Precision precision,
                                const std::function<double(const StepCase&)>& error_of);

}  // namespace unet::test
