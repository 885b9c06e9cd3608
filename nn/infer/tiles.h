#pragma once

#include <cstddef>
#include <functional>
#include <vector>
#include "nn/infer/band.h"
#include "nn/infer/predictor.h"

namespace unet {

/// An image that comes a row at a time, from the top, with the model's bands.
struct RowSource {
  Extent extent;
  bool wide = false;  ///< As in a Frame.
  std::function<const std::byte*()> next_row;
};

/// For each tile along one direction, the weight of each of its pixels. It falls towards the tile's
/// ends, where the network sees least, and the weights at any pixel of the image add up to 1.
std::vector<std::vector<float>> blend_weights(const std::vector<int64_t>& starts, int64_t tile);

/// Predicts an image at full resolution, in overlapping tiles whose logits are blended. It holds
/// one row of tiles, so the image's height does not matter. A band's logits are its own rows.
/// `tile` is in the image's pixels, and the result is the model's scale times as large.
void predict_in_tiles(const Predictor& predictor, const RowSource& image, Extent tile,
                      int64_t batch_size, const BandSink& sink);

}  // namespace unet
