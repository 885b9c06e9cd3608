#pragma once

#include <functional>
#include <memory>
#include "nn/infer/predictor.h"

namespace unet {

/// A predictor that keeps to a budget of memory. Each job is run on a plan device first,
/// which says how much to take at a time and how large an arena that needs.
class PlannedPredictor : Immovable {
 public:
  /// Does a job, or one with the same shapes, taking so many images or tiles at once.
  using DryRun = std::function<void(const Predictor&, int64_t at_once)>;

  struct Batching {
    int64_t at_once = 1;
    int64_t strip_rows = 0;  ///< See MemoryStrategy.
    int64_t peak_bytes = 0;
  };

  /// Nothing else may use the context's arena.
  PlannedPredictor(Context& context, const ModelInfo& info, const Predictor::Options& options,
                   int64_t budget);

  void load(const SafetensorsReader& file) { real_->load(file); }
  const Predictor& predictor() const { return *real_; }

  /// Makes the predictor and its arena ready for a job on inputs that the network sees at that
  /// size. Fewer at once cost no work, so they come before strips. Throws DoesNotFit if nothing
  /// fits.
  Batching prepare(Extent seen, int64_t max_at_once, const DryRun& dry_run);
  /// The same for a job that has been planned before.
  void adopt(const Batching& plan);

 private:
  Context planning_;
  Predictor stand_in_;
  int64_t budget_;
  std::unique_ptr<Predictor> real_;
};

}  // namespace unet
