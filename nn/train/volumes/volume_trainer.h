#pragma once

#include "data/patches/patch_loader.h"
#include "nn/losses/deep_supervision.h"
#include "nn/metrics/patch_counts.h"
#include "nn/train/trainer.h"
#include "nn/train/volumes/volume_set.h"

namespace unet {

/// Trains on `volumes`, which are the data of `config`. A sample's error is 1 − its mean Dice.
class VolumeTrainer final : public Trainer {
 public:
  VolumeTrainer(Context& context, const RunConfig& config, const VolumeSet& volumes,
                const MemoryStrategy& strategy);

  TrainState& learner() override { return state_; }
  double waited_seconds() const override { return loader_.waited_seconds(); }
  std::optional<Validation> validate(std::span<const data::BatchIndices> batches,
                                     const Abandon& abandon) override;
  Example example(int64_t sample, double error) override;

 private:
  void start_loading(std::vector<data::BatchIndices> batches, int64_t epoch,
                     int64_t first_step) override;
  Sent send(int64_t batch_size) override;

  void run_passes(const data::StagedPatches& staged, int64_t batch_size);
  /// Adds a batch of validation samples to the sums below.
  void evaluate(const data::StagedPatches& staged, const data::BatchIndices& samples);
  Validation read_validation(int64_t batches);
  DeepSupervisionLoss::Forward forward_of(const data::StagedPatches& staged) const;

  const VolumeSet& volumes_;
  TrainState state_;
  DeepSupervisionLoss loss_;
  data::PatchLoader loader_;

  Tensor valid_loss_;
  PatchCounter patch_counts_;
  std::optional<ConfusionCounter> confusion_;  // Regions overlap, and so have none.
};

}  // namespace unet
