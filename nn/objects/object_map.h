#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/image/decision.h"
#include "core/shape.h"
#include "nn/objects/spool.h"

namespace unet {

/// What a user may ask of objects, and so of masks.
struct ObjectOptions {
  float threshold = 0;   ///< See DecisionRule.
  int64_t min_area = 0;  ///< Objects of fewer pixels become background.
};

/// Pixels that belong together, such as one cell or one scratch.
struct Object {
  int64_t area = 0;
  double x = 0;  ///< The mean of its columns, as scikit-image's centroid is.
  double y = 0;
  Rect box;
  float confidence = 0;  ///< The mean of its pixels' probabilities.
  uint8_t label = 0;
};

/// Neighbouring pixels of a row that have one object and one class.
struct ObjectRun {
  static constexpr uint32_t kNoData = 0;

  uint32_t first = 0;
  uint32_t end = 0;
  uint32_t object = kNoData;  ///< Its number.
  uint32_t label = 0;
};

/// Which object each pixel of a layer is in.
struct ObjectLayer {
  std::unique_ptr<Spool> runs = std::make_unique<Spool>();  ///< With provisional numbers.
  std::vector<int64_t> row_ends;                            ///< In `runs`.
  std::vector<uint32_t> numbers;  ///< The final one for each provisional one; 0 if it is dropped.
};

/// All the objects of an image. They are numbered from 1, layer by layer, in the order in which
/// their first pixels come.
struct ObjectMap {
  Extent extent;
  DecisionRule rule;
  std::vector<Object> objects;
  std::vector<ObjectLayer> layers;

  /// From the left.
  std::vector<ObjectRun> runs(int64_t layer, int64_t y) const;

  /// Each pixel's object, or 0. Where layers overlap, the later one shows.
  void draw_numbers(int64_t y, std::span<uint32_t> row) const;
  /// As kernels::decide_labels() does. `no_data` gets a 1 at such pixels, unless it is empty.
  void draw_labels(int64_t y, std::span<uint8_t> row, std::span<uint8_t> no_data = {}) const;
};

}  // namespace unet
