#include <cmath>

#include "core/image/labels.h"
#include "core/random.h"
#include "core/tape.h"
#include "nn/losses/cross_entropy.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

OpCase loss_case(const std::string& name, Shape shape, double ignored_share, double spread = 2,
                 const std::vector<double>& weights = {}) {
  const DType dtype = shape.c > kMaxClasses ? DType::kI64 : DType::kU8;
  const double ignored = dtype == DType::kI64 ? -1 : kIgnoredLabel;
  const Array labels =
      Array::of(shape.with_channels(1), [&](int64_t n, int64_t y, int64_t x, auto) {
        const Random dice = Random(n).fork(y * shape.w + x);
        return dice.uniform(0) < ignored_share ? ignored
                                               : static_cast<double>(dice.bits(1) % shape.c);
      });
  const auto run = [=](const Tensors& in) {
    const Tensor on_device = upload(in[0].context(), labels, dtype);
    const Tensor by_class =
        weights.empty() ? Tensor()
                        : upload(in[0].context(), {Shape::vector(shape.c), weights}, DType::kF32);
    return cross_entropy(in[0], on_device, count_labelled(on_device, by_class), by_class);
  };
  const auto reference = [=](const Arrays& in) {
    double sum = 0;
    double count = 0;
    for (int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
      if (labels.values[pixel] == ignored) continue;
      const double* logits = &in[0].values[pixel * shape.c];
      double total = 0;
      for (int64_t c = 0; c < shape.c; ++c) total += std::exp(logits[c]);
      const auto label = static_cast<int>(labels.values[pixel]);
      const double weight = weights.empty() ? 1 : weights[label];
      sum -= weight * std::log(std::exp(logits[label]) / total);
      count += weight;
    }
    return Array{Shape::vector(1), {count == 0 ? 0 : sum / count}};
  };
  // All logits are negative, so a zero from the padding would be the largest.
  return {
      name, {{OpInput::kActivation, Array::normal(shape, 1, spread, -5 * spread)}}, run, reference};
}

UNET_TEST_OP(CrossEntropy,
             (std::vector{loss_case("two_classes", {2, 5, 3, 2}, 0),
                          loss_case("ignored", {2, 7, 9, 12}, 0.3),
                          loss_case("weighted", {2, 7, 9, 4}, 0.2, 2, {0.25, 0, 8, 1}),
                          loss_case("all_ignored", {1, 3, 3, 4}, 1),
                          loss_case("many_classes", {1, 3, 4, 150}, 0.1),
                          loss_case("a_vocabulary", {2, 1, 5, 1101}, 0.2),
                          loss_case("a_vocabulary_beyond_exp", {1, 1, 3, 1025}, 0, 40),
                          loss_case("many_pixels", {1, 50, 45, 3}, 0.1),
                          loss_case("beyond_exp", {1, 4, 4, 5}, 0, 60)}));

class SeededLoss : public OnTarget {};
UNET_TEST_ON(SeededLoss, all_targets());

TEST_P(SeededLoss, IsThePlainOpWithItsBackwardPassInOnePass) {
  const Shape shape{2, 7, 9, 12};
  const Tensor labels = upload(
      context(),
      Array::of(shape.with_channels(1), [](auto, int64_t y, int64_t x,
                                           auto) { return x == 3 ? kIgnoredLabel : (x + y) % 12; }),
      DType::kU8);
  const Tensor count = count_labelled(labels);
  const auto factor = [&] { return upload(context(), {Shape::vector(1), {64}}, DType::kF32); };
  for (const bool focal : {false, true}) {
    const auto pass = [&](bool fused) {
      Tensor logits = upload(context(), Array::normal(shape, 1), context().activation_dtype());
      logits.set_gradient(std::make_shared<Gradient>(Gradient{shape, logits.dtype()}));
      const Work before = context().device().work();
      Tape tape(context());
      const Tensor loss = fused ? seed_cross_entropy(logits, labels, count, {}, focal, factor())
                                : cross_entropy(logits, labels, count, {}, focal);
      if (!fused) tape.backward(loss, factor());
      const Work work = context().device().work() - before;
      return std::tuple(download(loss).values, download(logits.gradient()->value).values,
                        work.launches);
    };
    const auto [loss, gradient, launches] = pass(false);
    EXPECT_EQ(pass(true), std::tuple(loss, gradient, launches - 2));
  }
}

}  // namespace

}  // namespace unet::test
