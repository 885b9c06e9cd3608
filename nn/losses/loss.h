#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>
#include "core/image/class_list.h"
#include "core/named.h"
#include "nn/layers/parameter_store.h"
#include "nn/models/encoders/vgg.h"
#include "nn/ops/open_head.h"

namespace unet {

enum class LossKind : uint8_t {
  kCrossEntropy,
  kDice,
  kCrossEntropyAndDice,
  kFocal,
  kL1,
  kMse,
  kFeature
};

template <>
inline constexpr std::array kNames<LossKind>{"ce", "dice", "ce+dice", "focal",
                                             "l1", "mse",  "feature"};

/// The terms that a loss shows by themselves, if any.
std::vector<std::string> part_names(LossKind kind);

/// What a network's output should be, for some part of a batch.
struct Truth {
  Tensor labels;           ///< Beside images, they only say which pixels count.
  Tensor images;           ///< To be restored; or the class bits, where classes may overlap.
  int64_t batch_size = 0;  ///< Over all ranks.
  Tensor
      count;  ///< Loss::count(). It may be undefined if this is all that the rank has of the batch.
};

/// A loss that a program defines for itself: fp32 [1], this part's share of the whole batch's.
using OwnLoss = std::function<Tensor(const Tensor& output, const Truth& truth)>;

/// Any of the losses, on one context. A value is a share of the whole batch's, so the
/// values and their gradients add up over ranks, shards and micro-batches.
class Loss : Immovable {
 public:
  struct Options {
    LossKind kind = LossKind::kCrossEntropy;
    ClassList classes;
    std::vector<float> class_weights;  ///< Empty if all count alike.
    int64_t bands = 3;
    OwnLoss own;  ///< Replaces `kind`.
    /// Each class has a sigmoid of its own, and a class weight is PyTorch's `pos_weight`.
    bool multilabel = false;
  };

  struct Value {
    Tensor total;
    std::vector<Tensor> parts;  ///< As part_names() has them.
  };

  Loss(Context& context, const Options& options, bool recomputes_features = false);

  /// What a mean over the batch's pixels divides by, from all of this rank's labels. Collective.
  Tensor count(const Tensor& labels) const;
  /// Then it also adds up over strips of an image.
  bool is_sum_over_pixels() const;

  Value operator()(const Tensor& output, Truth truth) const;
  /// The total, for Stepper::backward(). Where the loss is fused with its gradient, that has been
  /// seeded already, times `loss_scale` (fp32 [1]).
  Tensor for_backward(const Tensor& output, const Truth& truth, const Tensor& loss_scale) const;
  /// It is a cross-entropy alone, so it can also take an open head.
  bool is_fused() const;
  Tensor for_backward(const OpenHead& head, const Truth& truth, const Tensor& loss_scale) const;

  /// Undefined if there are none.
  const Tensor& class_weights() const { return class_weights_; }
  /// The feature loss's network, to be loaded; null for any other loss.
  const ParameterStore* feature_store() const { return features_ ? &features_->store : nullptr; }

 private:
  struct FeatureNetwork {
    FeatureNetwork(Context& context, int64_t bands, bool recomputed)
        : network(bands, recomputed), store(context, network, ParameterStore::Use::kInference) {}
    Vgg16 network;
    ParameterStore store;
  };

  static Value with_features(const Vgg16& network, const Tensor& output, const Truth& truth);

  LossKind kind_;
  OwnLoss own_;
  Tensor class_weights_;
  Tensor dice_weights_;    // They add up to 1.
  Tensor binary_weights_;  // Defined if classes may overlap.
  std::optional<FeatureNetwork> features_;
};

}  // namespace unet
