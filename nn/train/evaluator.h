#pragma once

#include <optional>
#include <span>
#include <vector>
#include "data/load/loader.h"
#include "nn/losses/loss.h"
#include "nn/metrics/metric.h"
#include "nn/train/run_config.h"

namespace unet {

struct Validation {
  double loss = 0;  ///< As in fastai, the batches' means weighted by their sizes.
  std::vector<double> parts;
  MetricState metric_state;
  /// Of each view: its cross-entropy, or NaN if no pixel counts; or its squared error over its
  /// input's.
  std::vector<double> errors;
};

/// Adds up one validation on the device, without waiting for it until the end.
class Evaluator {
 public:
  Evaluator(Context& context, const RunConfig& config);

  void begin() const;

  /// Some `views` of the batch with that index. Of shards, it is collective.
  void add(int64_t index, std::span<const int64_t> views, const data::Batch& batch,
           const Tensor& output, const Loss::Value& loss);

  /// Over all ranks. Collective.
  Validation finish(std::span<const data::BatchIndices> batches);

 private:
  void add_image_quality(int64_t view, const Tensor& input, const Tensor& output,
                         const Tensor& target) const;
  void read_losses(std::span<const data::BatchIndices> batches, Validation& result) const;
  void read_image_quality(Validation& result) const;

  Context& context_;
  const RunConfig& config_;
  int64_t terms_;  // The loss and its parts.
  Tensor batch_losses_;
  Tensor by_view_;  // Cross-entropies, or what kernels::image_quality() gives for the output and
                    // for the input.
  Tensor normalization_;
  std::optional<ConfusionCounter> confusion_;
};

}  // namespace unet
