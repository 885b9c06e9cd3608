#include "nn/losses/loss.h"

#include <algorithm>
#include <numeric>
#include "core/error.h"
#include "nn/losses/cross_entropy.h"
#include "nn/losses/dice.h"
#include "nn/losses/distance.h"
#include "nn/losses/multilabel.h"
#include "nn/ops/gram.h"

namespace unet {
namespace {

/// Those of fastai's course, for VGG's three maps.
constexpr std::array<float, 3> kFeatureWeights{5, 15, 2};
constexpr float kGramWeight = 5000;

Tensor on_device(Context& context, std::vector<float> values) {
  Tensor tensor = Tensor::empty(context, Shape::vector(std::ssize(values)), DType::kF32);
  values.resize(tensor.view().elements());
  tensor.write(values);
  return tensor;
}

std::vector<float> dice_weights(const Loss::Options& options) {
  std::vector<float> weights = options.class_weights;
  weights.resize(options.classes.size(), 1);
  for (size_t c = 0; c < weights.size(); ++c) weights[c] *= options.classes[c].ignored ? 0 : 1;
  const float sum = std::accumulate(weights.begin(), weights.end(), 0.0F);
  for (float& weight : weights) weight /= sum;
  return weights;
}

/// They make the loss a mean over the classes that are not ignored.
Tensor binary_weights(Context& context, const Loss::Options& options) {
  const ClassList& classes = options.classes;
  const auto counted = static_cast<float>(std::ranges::count(classes, false, &ClassInfo::ignored));
  const int64_t pitch = padded(std::ssize(classes));
  std::vector<float> weights(2 * pitch);
  for (size_t c = 0; c < classes.size(); ++c) {
    if (classes[c].ignored) continue;
    weights[c] = 1 / counted;
    weights[pitch + c] = (options.class_weights.empty() ? 1 : options.class_weights[c]) / counted;
  }
  Tensor tensor = Tensor::empty(context, Shape::matrix(2, std::ssize(classes)), DType::kF32);
  tensor.write(weights);
  return tensor;
}

Tensor pixel_distance(const Tensor& output, const Truth& truth, bool squared) {
  return distance(output, truth.images, {squared, 1 / static_cast<float>(output.channels())},
                  truth.labels, truth.count);
}

Tensor mean_l1(const Tensor& x, const Tensor& target, float weight, int64_t batch_size) {
  return distance(x, target,
                  {.factor = weight / static_cast<float>(batch_size * x.whole_extent().pixels() *
                                                         x.channels())});
}

}  // namespace

std::vector<std::string> part_names(LossKind kind) {
  if (kind != LossKind::kFeature) return {};
  return {"pixel", "feat_0", "feat_1", "feat_2", "gram_0", "gram_1", "gram_2"};
}

Loss::Loss(Context& context, const Options& options, bool recomputes_features)
    : kind_(options.kind), own_(options.own) {
  if (options.multilabel) {
    binary_weights_ = binary_weights(context, options);
  } else if (!options.class_weights.empty()) {
    class_weights_ = on_device(context, options.class_weights);
  }
  if (kind_ == LossKind::kDice || kind_ == LossKind::kCrossEntropyAndDice)
    dice_weights_ = on_device(context, dice_weights(options));
  if (kind_ == LossKind::kFeature) features_.emplace(context, options.bands, recomputes_features);
}

Tensor Loss::count(const Tensor& labels) const { return count_labelled(labels, class_weights_); }

bool Loss::is_sum_over_pixels() const { return !own_ && !features_ && !dice_weights_.defined(); }

Loss::Value Loss::operator()(const Tensor& output, Truth truth) const {
  if (!truth.count.defined()) truth.count = count(truth.labels);
  if (own_) {
    const Tensor value = own_(output, truth);
    if (!value.defined() || value.shape() != Shape::vector(1) || value.dtype() != DType::kF32)
      throw Error("the program's own loss must be one fp32 number");
    return {value};
  }
  if (features_) return with_features(features_->network, output, truth);
  if (kind_ == LossKind::kL1 || kind_ == LossKind::kMse)
    return {pixel_distance(output, truth, kind_ == LossKind::kMse)};

  const bool multilabel = binary_weights_.defined();
  const auto dice = [&] {
    const float share = 1 / static_cast<float>(truth.batch_size);
    return multilabel ? sigmoid_dice_loss(output, truth.labels, truth.images, dice_weights_, share)
                      : dice_loss(output, truth.labels, dice_weights_, share);
  };
  if (kind_ == LossKind::kDice) return {dice()};
  const bool focal = kind_ == LossKind::kFocal;
  const Tensor by_pixel =
      multilabel ? binary_cross_entropy(output, truth.labels, truth.images, truth.count,
                                        binary_weights_, focal)
                 : cross_entropy(output, truth.labels, truth.count, class_weights_, focal);
  return {kind_ == LossKind::kCrossEntropyAndDice ? add_losses(by_pixel, dice()) : by_pixel};
}

Tensor Loss::for_backward(const Tensor& output, const Truth& truth,
                          const Tensor& loss_scale) const {
  if (is_fused()) {
    return seed_cross_entropy(output, truth.labels, truth.count, class_weights_,
                              kind_ == LossKind::kFocal, loss_scale);
  }
  Tensor total = (*this)(output, truth).total;
  if (!total.gradient()) throw Error("the loss does not depend on any parameter that is trained");
  return total;
}

bool Loss::is_fused() const {
  return !own_ && !binary_weights_.defined() &&
         (kind_ == LossKind::kCrossEntropy || kind_ == LossKind::kFocal);
}

Tensor Loss::for_backward(const OpenHead& head, const Truth& truth,
                          const Tensor& loss_scale) const {
  return head_cross_entropy(head, truth.labels, truth.count, class_weights_,
                            kind_ == LossKind::kFocal, loss_scale);
}

Loss::Value Loss::with_features(const Vgg16& network, const Tensor& output, const Truth& truth) {
  // The target first: nothing of its pass is recorded, so that is over before the other's piles up.
  const Vgg16::Features wanted = network.forward(truth.images);
  const Vgg16::Features got = network.forward(output);
  std::vector<Tensor> parts{pixel_distance(output, truth, false)};
  for (size_t k = 0; k < got.size(); ++k)
    parts.push_back(mean_l1(got[k], wanted[k], kFeatureWeights[k], truth.batch_size));
  // With shards, every rank has the whole Gram matrices, and takes an equal share of their terms.
  const int64_t copies = output.partition() ? output.partition()->ranks() : 1;
  for (size_t k = 0; k < got.size(); ++k) {
    const Tensor wanted_gram = gram(wanted[k]);
    parts.push_back(mean_l1(gram(got[k]), wanted_gram,
                            kGramWeight * kFeatureWeights[k] * kFeatureWeights[k],
                            copies * truth.batch_size));
  }
  return {std::accumulate(parts.begin() + 1, parts.end(), parts[0], add_losses), parts};
}

}  // namespace unet
