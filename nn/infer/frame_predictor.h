#pragma once

#include <map>
#include <memory>
#include <tuple>
#include "nn/infer/predictor.h"
#include "nn/infer/shared_model.h"
#include "nn/objects/object_map.h"

namespace unet {

/// A Predictor that works from and to a caller's memory. One thread at a time.
///
/// Where any of that memory is a GPU's, the work follows what is queued on the caller's `stream`,
/// and what is queued there later follows it. Where all of it is, nothing is waited for. A shape
/// that has been seen before takes no more memory from the driver.
class FramePredictor : Immovable {
 public:
  enum class Result : uint8_t { kLabels, kProbabilities, kRestored, kLogits };

  /// `context` is from Predictor::open().
  FramePredictor(const SharedModel& model, DeviceId device, std::unique_ptr<Context> context,
                 const Predictor::Options& options);

  const ModelInfo& info() const { return predictor_.info(); }

  /// Throws InputError if the model does not take that input, or has no such result.
  Shape shape_of(Result result, const Shape& input) const;

  /// For logits, the input is any number of normalised images in fp32. For the rest, it is one
  /// image of levels, of any size.
  void predict(const Samples& input, Result result, const Samples& output, void* stream = nullptr);

  /// Is shown each piece's decisions, from the top, and may change them.
  using Amend = std::function<void(std::span<Decision>)>;
  /// Of one image of levels. It waits for the device.
  ObjectMap find_objects(const Samples& input, const ObjectOptions& options, void* stream = nullptr,
                         const Amend& amend = {});
  /// predict() throws NotFinite by itself, unless the output is a GPU's.
  void require_finite() const { predictor_.require_finite(); }

 private:
  /// What a plan depends on: the input, whether the output is a GPU's, and the result, which is
  /// absent for objects.
  using PlanKey = std::tuple<Shape, Shape, Sample, bool, bool, std::optional<Result>>;

  /// `stream` counts if the job uses a GPU's memory.
  void run(const Predictor::Job& job, const Samples& input, bool to_gpu,
           std::optional<Result> result, void* stream);

  Predictor predictor_;
  Event handover_;
  std::map<PlanKey, Batching> plans_;
};

}  // namespace unet
