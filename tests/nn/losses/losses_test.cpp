#include <gtest/gtest.h>
#include <cmath>
#include "core/image/labels.h"
#include "core/random.h"
#include "nn/losses/loss.h"
#include "tests/support/op_case.h"

namespace unet::test {
namespace {

constexpr Shape kLogits{2, 7, 9, 11};

Array labels_for(Shape shape, int64_t classes) {
  return Array::of(shape.with_channels(1), [&](int64_t n, int64_t y, int64_t x, auto) {
    const Random dice = Random(n).fork(y * shape.w + x);
    return dice.uniform(0) < 0.2 ? kIgnoredLabel : static_cast<double>(dice.bits(1) % classes);
  });
}

std::vector<double> softmax(const Array& logits, int64_t pixel) {
  std::vector<double> p(logits.shape.c);
  double total = 0;
  for (int64_t c = 0; c < logits.shape.c; ++c)
    total += p[c] = std::exp(logits.values[pixel * logits.shape.c + c]);
  for (double& one : p) one /= total;
  return p;
}

/// These two images are half of a batch. Class 9 is absent, and class 10 is ignored.
OpCase class_case(const std::string& name, LossKind kind, bool weighted) {
  const Array labels = labels_for(kLogits, 9);
  Loss::Options options{kind, ClassList(11)};
  options.classes[10].ignored = true;
  std::vector<float> weights(11, 1);
  if (weighted) options.class_weights = weights = {1, 0.5, 4, 0, 1, 1, 2, 1, 1, 3, 7};

  const auto reference = [=](const Arrays& in) {
    Array sums{{2, 1, 2, 11}};
    double by_pixel = 0;
    double count = 0;
    for (int64_t pixel = 0; pixel < kLogits.pixels(); ++pixel) {
      const auto label = static_cast<int64_t>(labels.values[pixel]);
      if (label == kIgnoredLabel) continue;
      const std::vector<double> p = softmax(in[0], pixel);
      by_pixel -= weights[label] * std::log(p[label]) *
                  (kind == LossKind::kFocal ? std::pow(1 - p[label], 2) : 1);
      count += weights[label];
      sums.at(pixel / 63, 0, 0, label) += p[label];
      for (int64_t c = 0; c < 11; ++c) sums.at(pixel / 63, 0, 1, c) += p[c] + (c == label ? 1 : 0);
    }
    double dice = 0;
    for (int64_t i = 0; i < 20; ++i)
      dice += weights[i % 10] * (1 - (2 * sums.at(i / 10, 0, 0, i % 10) + 1e-6) /
                                         (sums.at(i / 10, 0, 1, i % 10) + 1e-6));
    dice /= 4 * (weighted ? 14.5 : 10);
    return Array{
        Shape::vector(1),
        {(kind == LossKind::kDice ? 0 : by_pixel / count) + (kind == LossKind::kFocal ? 0 : dice)}};
  };
  const auto run = [=](const Tensors& in) {
    Context& context = in[0].context();
    return Loss(context, options)(in[0], {upload(context, labels, DType::kU8), {}, 4}).total;
  };
  return {name, {{OpInput::kActivation, Array::normal(kLogits, 1, 2, -10)}}, run, reference};
}

OpCase many_classes_case() {
  const std::vector<int64_t> labels{299, 255, 0};
  const auto run = [=](const Tensors& in) {
    const Tensor on_device = Tensor::empty(in[0].context(), {3, 1, 1, 1}, DType::kI64);
    on_device.write(labels);
    return Loss(in[0].context(), {})(in[0], {on_device, {}, 3}).total;
  };
  const auto reference = [=](const Arrays& in) {
    double sum = 0;
    for (int64_t n = 0; n < 3; ++n) sum -= std::log(softmax(in[0], n)[labels[n]]) / 3;
    return Array{Shape::vector(1), {sum}};
  };
  return {"one_of_300", {activation({3, 1, 1, 300}, 1)}, run, reference};
}

OpCase image_case(const std::string& name, LossKind kind) {
  const Shape shape = kLogits.with_channels(3);
  const Array labels = labels_for(shape, 1);
  // Odd and even quarters, which never meet at L1's kink.
  const auto quarters = [&](uint64_t seed, int odd) {
    Array values = Array::normal(shape, seed, 3);
    for (double& value : values.values) value = (2 * std::round(value) + odd) / 4;
    return values;
  };
  const Array target = quarters(2, 0);
  const auto run = [=](const Tensors& in) {
    Context& context = in[0].context();
    return Loss(context, {kind})(in[0], {upload(context, labels, DType::kU8),
                                         upload(context, target, in[0].dtype()), 2})
        .total;
  };
  const auto reference = [=](const Arrays& in) {
    double sum = 0;
    double count = 0;
    for (size_t i = 0; i < target.values.size(); ++i) {
      if (labels.values[i / 3] == kIgnoredLabel) continue;
      sum += std::pow(std::abs(in[0].values[i] - target.values[i]), kind == LossKind::kMse ? 2 : 1);
      ++count;
    }
    return Array{Shape::vector(1), {sum / count}};
  };
  return {name, {{OpInput::kActivation, quarters(1, 1)}}, run, reference};
}

UNET_TEST_OP(Losses,
             (std::vector{class_case("dice", LossKind::kDice, false),
                          class_case("both_weighted", LossKind::kCrossEntropyAndDice, true),
                          class_case("focal", LossKind::kFocal, false),
                          class_case("focal_weighted", LossKind::kFocal, true), many_classes_case(),
                          image_case("l1", LossKind::kL1), image_case("mse", LossKind::kMse)}));

}  // namespace
}  // namespace unet::test
