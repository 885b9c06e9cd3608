#pragma once

#include <map>
#include <memory>
#include <tuple>
#include "nn/infer/output_rows.h"
#include "nn/infer/planned_predictor.h"
#include "nn/infer/shared_model.h"

namespace unet {

/// What unet_predict does, from and to a caller's memory. One thread at a time.
///
/// Where any of that memory is a GPU's, the work follows what is queued on the caller's `stream`,
/// and what is queued there later follows it. Where all of it is, nothing is waited for. A shape
/// that has been seen before takes no more memory from the driver.
class FramePredictor : Immovable {
 public:
  struct Options {
    int threads = 0;
    std::optional<Precision> precision;  ///< Absent: the model's, if the device has it.
    int64_t memory_limit = 0;            ///< Without the weights, which are shared.
    bool flips = false;
  };

  enum class Result : uint8_t { kLabels, kProbabilities, kRestored, kLogits };

  /// The device of a predictor, opened apart so that its faults are told from the model's.
  static std::unique_ptr<Context> open(const ModelInfo& model, DeviceId device,
                                       const Options& options);
  FramePredictor(const SharedModel& model, DeviceId device, std::unique_ptr<Context> context,
                 const Options& options);

  const ModelInfo& info() const { return weights_->info(); }

  /// Throws InputError if the model does not take that input, or has no such result.
  Shape shape_of(Result result, const Shape& input) const;

  /// For logits, the input is any number of normalised images in fp32. For the rest, it is one
  /// image of levels, of any size.
  void predict(const Samples& input, Result result, const Samples& output, void* stream = nullptr);

 private:
  struct Job {
    Samples input;
    Result result;
    Samples output;
  };

  void prepare_and_run(const Job& job);
  void run(const Predictor& predictor, const Job& job, int64_t at_once) const;
  static void deliver_rows(const Predictor& predictor, const OutputRows& output, const Job& job);

  std::shared_ptr<const FoldedNetwork> weights_;
  std::unique_ptr<Context> context_;
  PlannedPredictor planned_;
  Event handover_;
  std::map<std::tuple<Shape, Shape, Sample, bool, bool, Result>, PlannedPredictor::Batching> plans_;
};

}  // namespace unet
