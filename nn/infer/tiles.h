#pragma once

#include <cstddef>
#include <functional>
#include <vector>
#include "nn/infer/model_runner.h"
#include "nn/infer/output_rows.h"

namespace unet {

/// An image that comes in runs of rows, as a Frame has them. Each run starts no higher than the
/// last did and no lower than that ended, and is read only until the next is asked for.
struct RowSource {
  Extent extent;
  std::function<Samples(Interval rows)> rows;

  /// Of an image that comes a row at a time, from the top.
  static RowSource sliding(Shape image, Sample type, std::function<const std::byte*()> next_row);
};

/// Predicts an image at full resolution, in overlapping tiles whose logits are blended. It holds
/// one row of tiles, so the image's height does not matter. The logits of each output are its own
/// rows. `tile` is in the image's pixels, and the result is the model's scale times as large.
void predict_in_tiles(const ModelRunner& runner, const RowSource& image, Extent tile,
                      int64_t batch_size, const RowSink& sink);

}  // namespace unet
