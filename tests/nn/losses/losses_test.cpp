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

/// The same for classes that overlap, in two bytes of bits.
OpCase multilabel_case(const std::string& name, LossKind kind, bool weighted) {
  const Array labels = labels_for(kLogits, 1);
  const Array bits =
      Array::of(kLogits.with_channels(2), [](int64_t n, int64_t y, int64_t x, int64_t byte) {
        return static_cast<double>(Random(n).fork(y).fork(x).bits(byte) % (byte == 0 ? 256 : 8));
      });
  Loss::Options options{.kind = kind, .classes = ClassList(11), .multilabel = true};
  options.classes[10].ignored = true;
  std::vector<float> weights(11, 1);
  if (weighted) options.class_weights = weights = {1, 0.5, 4, 0, 1, 1, 2, 1, 1, 3, 7};

  const auto reference = [=](const Arrays& in) {
    double by_pixel = 0;
    double count = 0;
    double dice = 0;
    for (int64_t i = 0; i < 20; ++i) {
      const int64_t c = i % 10;
      double both = 0;
      double sizes = 0;
      for (int64_t pixel = i / 10 * 63; pixel < (i / 10 + 1) * 63; ++pixel) {
        if (labels.values[pixel] == kIgnoredLabel) continue;
        const int y = static_cast<int>(bits.values[2 * pixel + c / 8]) >> c % 8 & 1;
        const double p = 1 / (1 + std::exp(-in[0].values[pixel * 11 + c]));
        const double right = y == 1 ? p : 1 - p;
        by_pixel -= (y == 1 ? weights[c] : 1) * std::log(right) *
                    (kind == LossKind::kFocal ? std::pow(1 - right, 2) : 1);
        ++count;
        both += p * y;
        sizes += p + y;
      }
      dice += weights[c] * (1 - (2 * both + 1e-6) / (sizes + 1e-6)) / (4 * (weighted ? 14.5 : 10));
    }
    return Array{Shape::vector(1),
                 {by_pixel / count + (kind == LossKind::kCrossEntropyAndDice ? dice : 0)}};
  };
  const auto run = [=](const Tensors& in) {
    Context& context = in[0].context();
    return Loss(context, options)(
               in[0], {upload(context, labels, DType::kU8), upload(context, bits, DType::kU8), 4})
        .total;
  };
  return {name, {{OpInput::kActivation, Array::normal(kLogits, 1, 3)}}, run, reference};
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
                          multilabel_case("binary", LossKind::kCrossEntropy, false),
                          multilabel_case("binary_focal", LossKind::kFocal, true),
                          multilabel_case("binary_and_dice", LossKind::kCrossEntropyAndDice, true),
                          image_case("l1", LossKind::kL1), image_case("mse", LossKind::kMse)}));

}  // namespace
}  // namespace unet::test
