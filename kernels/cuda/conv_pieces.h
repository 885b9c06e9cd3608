#pragma once

#include <cstdint>
#include <vector>

#include "core/shape.h"
#include "kernels/window.h"

namespace unet::kernels::cuda {

/// A part of a convolution that is contiguous on both sides: whole images, or rows of one image.
struct ConvPiece {
  int64_t x_pixel = 0;  ///< Where it starts in x.
  int64_t y_pixel = 0;
  Shape x;
  Shape y;
  Window
      window;  ///< A piece is padded only at the image's own edges, and reads real rows elsewhere.
};

struct ConvPieces {
  std::vector<ConvPiece> pieces;
  /// Pieces of rows cover y exactly, but in x they share the rows between them, and a stride may
  /// skip some.
  bool by_rows = false;
};

/// Cuts a convolution so that neither side of a piece has more than `max_elements`, padding
/// included: by images if one fits, otherwise by rows, down to one row of y.
ConvPieces cut_convolution(const Window& window, const Shape& x, const Shape& y,
                           int64_t max_elements);

}  // namespace unet::kernels::cuda
