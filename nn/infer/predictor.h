#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "core/device_list.h"
#include "nn/infer/model_runner.h"
#include "nn/infer/output_rows.h"

namespace unet {

/// An image to be predicted, with the model's bands. Its levels go up to 255 in U8 and to 65535 in
/// U16.
struct InputImage {
  Samples levels;
  Extent extent = levels.shape.extent();  ///< Its own, which a result has too.
  /// If the levels have been reduced already, the part of them that the network gets.
  std::optional<Rect> window;
  /// For tiles, an image need not be in memory: see RowSource. Only the layout of `levels` counts
  /// then.
  std::function<Samples(Interval rows)> rows;
};

/// How much of a job is done at a time.
struct Batching {
  int64_t at_once = 1;
  int64_t strip_rows = 0;  ///< See MemoryStrategy.
  int64_t peak_bytes = 0;
};

/// Predicts images as their model was trained to see them, whole or in tiles, within a budget of
/// memory. The tools, the C interface and Python all go through it. One thread at a time.
class Predictor : Immovable {
 public:
  struct Options {
    int threads = 0;
    std::optional<Precision> precision;  ///< Absent: the model's, if the device has it.
    int64_t memory_limit = 0;            ///< Shared weights do not count.
    bool flips = false;
    std::optional<Extent> tile;  ///< At the network's resolution. Absent: as in training.
    int64_t batch_size = 0;      ///< Images or tiles at once. 0: what keeps the device busy.
    int sharers = 1;             ///< The predictors that divide the device's free memory.

    /// Absent if images are predicted whole.
    std::optional<Extent> tile_for(const ModelInfo& model) const;
    int64_t batch_size_for(const ModelInfo& model, Backend backend) const;
  };

  /// Computes one image's result, and gives it to the sink from the top.
  using Output = std::function<void(const RowSink&)>;
  /// Is offered the output of the image with that index, for the time of the call.
  using Consumer = std::function<void(size_t image, const Output&)>;

  /// Work that can be done in batches of any size, and also on a plan device.
  struct Job {
    Extent seen;  ///< The size of the network's input.
    int64_t max_at_once = 1;
    std::function<void(const ModelRunner&, int64_t at_once)> run;
  };

  /// The device of a predictor, opened apart so that its faults are told from the model's.
  static std::unique_ptr<Context> open(const ModelInfo& model, DeviceId device,
                                       const Options& options);
  /// Without shared weights, it is to be loaded.
  Predictor(std::unique_ptr<Context> context, const ModelInfo& model, const Options& options,
            std::shared_ptr<const FoldedNetwork> shared_weights = {});
  void load(const SafetensorsReader& file) { runner_->load(file); }

  Context& context() const { return *context_; }
  const ModelInfo& info() const { return stand_in_.info(); }

  /// How a whole image is shown to the network. A model that was trained to segment crops gets all
  /// of it, at the scale of those.
  static Framing framing_of(const ModelInfo& model, Extent image);
  /// A class is one pixel.
  Extent result_extent(Extent image) const;

  // Rows that are not finite throw NotFinite before they are handed over. That takes a wait, so for
  // results that stay on the device, it is left to require_finite().

  /// One image in tiles, or whole ones that the network sees at one size. They must outlive it.
  Job images_job(std::span<const InputImage> images, Consumer consume,
                 bool stays_on_device = false) const;
  /// From images that are normalised already.
  Job logits_job(const Samples& images, const Samples& logits) const;
  /// Of all results since the last call. Waits for the device.
  void require_finite() const { runner_->check().require(); }

  /// Runs a job on a plan device. Fewer at once cost no work, so they come before strips. Throws
  /// DoesNotFit if nothing fits.
  Batching plan(const Job& job);
  /// `batching` is from a job with the same shapes.
  void run(const Job& job, const Batching& batching);

 private:
  Job tiles_job(const InputImage& image, Extent tile, Consumer consume, bool stays_on_device) const;

  std::shared_ptr<const FoldedNetwork> shared_weights_;
  std::unique_ptr<Context> context_;
  Options options_;
  int64_t budget_;
  Context planning_;
  ModelRunner stand_in_;
  std::optional<ModelRunner> runner_;
};

}  // namespace unet
