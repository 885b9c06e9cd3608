#pragma once

#include <cstdint>
#include <functional>
#include <vector>
#include "core/tensor.h"
#include "kernels/argmax.h"

namespace unet {

/// Some whole rows of one image's prediction, at the image's own size, still on the device. Reading
/// them waits for it.
struct Band {
  int64_t top = 0;
  Extent extent;
  Tensor logits;
  kernels::Stretch stretch;  ///< From the logits to these rows.

  Tensor labels_on_device() const;
  Tensor probabilities_on_device() const;

  /// H × W.
  std::vector<uint8_t> labels() const { return labels_on_device().read<uint8_t>(); }
  /// C × H × W.
  std::vector<float> probabilities() const;
};

/// Takes an image's bands from the top. A band's logits last only through the call.
using BandSink = std::function<void(const Band&)>;

/// The rows of a band, which keep its memory apart from the image's size.
int64_t band_rows(int64_t width, int64_t classes);

/// Stretches one image's logits over `window`, which covers `image`, and gives the image's rows.
void stretch_into_bands(const Tensor& logits, const Rect& window, Extent image,
                        const BandSink& sink);

/// One image as C × H × W floats.
std::vector<float> channels_first(const Tensor& image);

}  // namespace unet
