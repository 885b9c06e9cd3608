#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/named.h"

namespace unet {

/// What an image with no mask is.
enum class MissingMasks : uint8_t { kRefuse, kBackground, kSkip };

template <>
inline constexpr std::array kNames<MissingMasks>{"refuse", "background", "skip"};

/// How a set's labels are found and drawn. A model keeps them, so that it is scored on the same.
struct LabelOptions {
  static constexpr double kDefaultLineWidth = 10;  ///< LabelMe's own.

  std::string pair;         ///< IMAGE:MASK, each a name with a star.
  std::string mask_folder;  ///< Its name, where several lie beside the images.
  std::optional<MissingMasks> missing_masks;
  std::string class_field;  ///< The property of a shape that has its class.
  std::optional<double> line_width;
  bool boxes = false;  ///< Labels that are all boxes are drawn, and not refused.

  bool operator==(const LabelOptions&) const = default;
};

}  // namespace unet
