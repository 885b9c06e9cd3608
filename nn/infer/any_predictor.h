#pragma once

#include <optional>

#include "nn/infer/frame_predictor.h"
#include "nn/volume/volume_predictor.h"

namespace unet {

/// The predictor that suits a model, on one device, for callers that open any.
class AnyPredictor : Immovable {
 public:
  /// `context` is from Predictor::open().
  AnyPredictor(const SharedModel& model, DeviceId device, std::unique_ptr<Context> context,
               const Predictor::Options& options) {
    if (model.info().volume) {
      std::vector<VolumePredictor::Opened> devices;
      devices.push_back({device, std::move(context)});
      volumes_.emplace(model, std::move(devices), options);
    } else {
      frames_.emplace(model, device, std::move(context), options);
    }
  }

  const ModelInfo& info() const { return frames_ ? frames_->info() : volumes_->info(); }

  // Each throws InputError for a model of the other kind.
  FramePredictor& frames() {
    if (!frames_) throw InputError("the model is for volumes, and not for images");
    return *frames_;
  }
  VolumePredictor& volumes() {
    if (!volumes_) throw InputError("the model is for images, and not for volumes");
    return *volumes_;
  }

  /// See FramePredictor. A volume's prediction has checked itself.
  void require_finite() const {
    if (frames_) frames_->require_finite();
  }

 private:
  std::optional<FramePredictor> frames_;
  std::optional<VolumePredictor> volumes_;
};

}  // namespace unet
