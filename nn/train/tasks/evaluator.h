#pragma once

#include <span>
#include <vector>

#include "data/load/loader.h"
#include "nn/losses/loss.h"
#include "nn/metrics/metric.h"
#include "nn/train/images/image_set.h"
#include "nn/train/trainer.h"

namespace unet {

/// Adds up one validation on the device, without waiting for it until the end. It sums the losses
/// itself, and each task derives from it for the rest.
class Evaluator : Immovable {
 public:
  virtual ~Evaluator() = default;

  void begin() const;
  /// The requests with these `indices`, of the batch with that index. Where ranks divide the
  /// images, it is collective.
  void add(int64_t index, std::span<const int64_t> indices, const data::Batch& batch,
           const Tensor& output, const Loss::Value& loss);
  /// Over all ranks. Collective.
  Validation finish(std::span<const data::BatchIndices> batches);

  /// Predicts one request again, to be looked at. Where ranks divide the images it is collective,
  /// and only rank 0 gets the pictures. `error` is the request's in the Validation.
  Example example(const Network& network, data::Loader& loader, int64_t which, double error) const;

 protected:
  /// `by_request` has the shape of one request's sums.
  Evaluator(Context& context, const RunConfig& config, const ImageSet& images, Shape by_request,
            DType dtype);

  Context& context() const { return context_; }
  const RunConfig& config() const { return config_; }
  const ImageSet& images() const { return images_; }
  /// A request's sums are its image here. They start as zeros, and end as sums over the ranks.
  const Tensor& by_request() const { return by_request_; }

  /// One request, as a subject for illustrate().
  struct Subject {
    const data::Item& item;
    double error;
    const Network& network;
    data::Loader& loader;  ///< Its next two batches are that request.
    std::shared_ptr<const RowPartition> partition;

    /// At the network's size; only this rank's rows, if there is a partition.
    data::Batch next() const { return loader.stage(partition).all(); }
  };

  /// No picture is larger, in either direction.
  static constexpr int64_t kPictureSide = 192;
  /// The network's size, shrunk to that.
  Extent thumbnail() const;
  /// A subject's logits, to be stretched over that. Ranks other than 0 that share it get no rows.
  /// The example gets its close-up.
  Tensor thumbnail_logits(const Subject& subject, Example& example) const;
  /// These rows of an image on rank 0, and none on the ranks that share it.
  static Tensor gathered(const Tensor& image, Interval rows);

 private:
  virtual void add_outputs(std::span<const int64_t> indices, const data::Batch& batch,
                           const Tensor& output) = 0;
  /// Fills in the metric state and the errors. Collective.
  virtual void read(Validation& result) = 0;
  /// Fills in the pictures and the caption.
  virtual void illustrate(const Subject& subject, Example& example) const = 0;

  void read_losses(std::span<const data::BatchIndices> batches, Validation& result) const;

  Context& context_;
  const RunConfig& config_;
  const ImageSet& images_;
  int64_t terms_;  // The loss and its parts.
  Tensor batch_losses_;
  Tensor by_request_;
};

}  // namespace unet
