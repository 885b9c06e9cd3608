#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/image/labels.h"
#include "core/random.h"
#include "kernels/argmax.h"
#include "nn/metrics/metric.h"
#include "nn/train/tasks/task.h"
#include "tests/support/array.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

class Confusion : public OnTarget {};
UNET_TEST_ON(Confusion, all_targets());

TEST_P(Confusion, CountsEachLabelledPixelOnce) {
  for (const int64_t classes : {3, 12, 70}) {  // 70 outgrow a block's shared memory.
    const Shape shape{2, classes == 3 ? 100 : 20, 97, classes};
    // Few distinct values, all negative: there are ties, and the padding must not win.
    Array logits = Array::normal(shape, 1);
    for (double& value : logits.values) value = std::round(value) - 9;
    Array labels{shape.with_channels(1)};
    std::vector<int64_t> want(classes * classes);
    for (int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
      const auto label = static_cast<int64_t>(Random(2).bits(pixel) % (classes + 1));
      labels.values[pixel] = label == classes ? kIgnoredLabel : static_cast<double>(label);
      const auto first = logits.values.begin() + pixel * classes;
      if (label < classes)
        want[label * classes + (std::max_element(first, first + classes) - first)] += 2;
    }

    ConfusionCounter counter(context(), classes);
    for (int twice = 0; twice < 2; ++twice) {
      counter.add(upload(context(), logits, context().activation_dtype()),
                  upload(context(), labels, DType::kU8));
    }
    EXPECT_EQ(counter.take().counts, want);
    EXPECT_EQ(counter.take().counts, std::vector<int64_t>(classes * classes));
  }
}

TEST_P(Confusion, ArgmaxInterpolatesBetweenPixelCentres) {
  // Class 1 leads by 3 at the left centre and trails by 1 at the right: they cross 3/4 of the way,
  // which at 8 pixels is between the centres 4.5 and 5.5.
  const Tensor logits =
      upload(context(), {{1, 1, 2, 2}, {0, 3, 1, 0}}, context().activation_dtype());
  const Tensor labels = Tensor::empty(context(), {1, 2, 8, 1}, DType::kU8);
  kernels::argmax(stream(), logits.view(), labels.mutable_view());
  EXPECT_THAT(labels.read<uint8_t>(), ElementsAre(1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 0, 0, 0));
}

TEST(Metrics, MatchSumsWorkedOutByHand) {
  const ClassList classes{{"a"}, {"b"}, {"only predicted"}, {"unseen"}, {"void", 4, true}};
  const ConfusionMatrix matrix{5, {6, 1, 1, 0, 0,  //
                                   2, 3, 0, 0, 1,  //
                                   0, 0, 0, 0, 0,  //
                                   0, 0, 0, 0, 0,  //
                                   0, 0, 0, 0, 0}};
  ConfusionCounts counts(5);
  counts.add(matrix);
  EXPECT_EQ(counts.matrix().counts, matrix.counts);
  EXPECT_THAT(counts.row(1), ElementsAre(2, 3, 0, 0, 1));
  const auto score = [&](const std::string& name) {
    return metric_named(name, classes).score({counts});
  };
  EXPECT_DOUBLE_EQ(score("accuracy"), 9.0 / 14);
  EXPECT_DOUBLE_EQ(score("error_rate"), 5.0 / 14);
  EXPECT_DOUBLE_EQ(score("foreground_acc"), 3.0 / 6);
  EXPECT_DOUBLE_EQ(score("dice"), (12.0 / 16 + 6.0 / 10 + 0) / 3);
  EXPECT_DOUBLE_EQ(score("foreground_dice"), (6.0 / 10 + 0) / 2);
  EXPECT_DOUBLE_EQ(score("jaccard"), (6.0 / 10 + 3.0 / 7 + 0) / 3);
  EXPECT_DOUBLE_EQ(score("iou:b"), 3.0 / 7);
  EXPECT_TRUE(std::isnan(score("iou:unseen")));
  EXPECT_THAT(message_of<InputError>([&] { score("iou:z"); }), HasSubstr("a, b"));
}

TEST(Metrics, AnUnknownNameIsAnsweredWithThoseOfTheTask) {
  const auto refusal = [](const std::string& name, TaskKind task) {
    return message_of<InputError>([&] { choose_metrics(std::vector{name}, task, {}); });
  };
  EXPECT_THAT(refusal("f1", TaskKind::kSegment), HasSubstr("jaccard"));
  EXPECT_THAT(refusal("psnr", TaskKind::kSegment), HasSubstr("dice"));
  EXPECT_THAT(refusal("dice", TaskKind::kRestore), HasSubstr("ssim"));
}

}  // namespace

}  // namespace unet::test
