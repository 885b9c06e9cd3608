#include "core/image/labels.h"
#include "core/random.h"
#include "core/tape.h"
#include "kernels/conv.h"
#include "nn/losses/cross_entropy.h"
#include "tests/support/array.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

class HeadLoss : public OnTarget {
 protected:
  struct Case {
    Shape features;
    int64_t classes;
    bool focal = false;  ///< And with class weights.
  };

  /// The loss, and the gradients of a 1×1 convolution with a ReLU and of the head after it.
  std::vector<Array> run(const Case& one, bool fused) const {
    const DType dtype = context().activation_dtype();
    const int64_t width = one.features.c;
    std::vector<Tensor> leaves;
    const auto leaf = [&](Shape shape, DType type, DType gradient_type, double deviation) {
      const bool filter = type != gradient_type;
      Tensor tensor = upload(context(), Array::normal(shape, leaves.size(), deviation), type,
                             filter ? padded(shape.n) : 0);
      tensor.set_gradient(std::make_shared<Gradient>(Gradient{tensor.shape(), gradient_type}));
      return leaves.emplace_back(tensor);
    };
    const Tensor x = leaf(one.features, dtype, dtype, 1);
    const auto layer = [&](int64_t outputs) {
      return ConvOperands{outputs, Window::same(1),
                          leaf({outputs, 1, 1, width}, dtype, DType::kF32, 0.2),
                          leaf(Shape::vector(outputs), DType::kF32, DType::kF32, 0.5)};
    };
    const ConvOperands last = layer(width);
    const ConvOperands head = layer(one.classes);

    Array labels{one.features.with_channels(1)};
    for (size_t i = 0; i < labels.values.size(); ++i) {
      const auto label = static_cast<int64_t>(Random(1).bits(i) % (one.classes + 1));
      labels.values[i] = static_cast<double>(label == one.classes ? kIgnoredLabel : label);
    }
    const Tensor truth = upload(context(), labels, DType::kU8);
    const Tensor weights =
        one.focal
            ? upload(context(), Array::normal(Shape::vector(one.classes), 9, 0.2, 1), DType::kF32)
            : Tensor();
    const Tensor count = count_labelled(truth, weights);
    const auto factor = [&] { return upload(context(), {Shape::vector(1), {512}}, DType::kF32); };

    Tape tape(context());
    const Tensor features = conv2d(x, last, {.relu = true, .defers_gradient = fused});
    const Tensor loss =
        fused ? head_cross_entropy({features, last.bias, head}, truth, count, weights, one.focal,
                                   factor())
              : cross_entropy(conv2d(features, head), truth, count, weights, one.focal);
    tape.backward(loss, factor());
    std::vector results{download(loss)};
    for (const Tensor& tensor : leaves) results.push_back(download(tensor.gradient()->value));
    return results;
  }
};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(HeadLoss);
UNET_TEST_ON(HeadLoss, half_targets());

TEST_P(HeadLoss, IsThePlainOpsInOnePass) {
  // Several blocks and a ragged last tile; the most that it takes; and less than one tile.
  for (const Case& one :
       {Case{{2, 23, 29, 99}, 12}, {{1, 16, 16, 104}, 16, true}, {{1, 5, 7, 11}, 2}}) {
    const std::vector<Array> got = run(one, true);
    const std::vector<Array> want = run(one, false);
    for (size_t i = 0; i < got.size(); ++i) {
      // A logit may round the other way, and cuDNN rounds the filter's gradient.
      EXPECT_LT(relative_error(got[i], want[i]), i == 0 ? 1e-4 : 4 * GetParam().rounding())
          << "result " << i << " with " << one.classes << " classes";
    }
  }
}

}  // namespace
}  // namespace unet::test
