#include "kernels/cuda/conv_pieces.h"

#include <algorithm>

namespace unet::kernels::cuda {
namespace {

/// The fewest equal shares of `count` that are at most `max`: equal ones share cuDNN's plans.
int64_t even_share(int64_t count, int64_t max) {
  return ceil_div(count, ceil_div(count, std::max<int64_t>(max, 1)));
}

ConvPiece row_piece(const Window& window, const Shape& x, const Shape& y, int64_t image,
                    int64_t first_row, int64_t rows) {
  const Interval out{first_row, first_row + rows};
  const Interval in = window.reach(out).within({0, x.h});
  return {.x_pixel = (image * x.h + in.first) * x.w,
          .y_pixel = (image * y.h + first_row) * y.w,
          .x = {1, in.size(), x.w, x.c},
          .y = {1, rows, y.w, y.c},
          .window = window.over(out, x.h)};
}

}  // namespace

ConvPieces cut_convolution(const Window& window, const Shape& x, const Shape& y,
                           int64_t max_elements) {
  const int64_t x_row = x.w * padded(x.c);
  const int64_t y_row = y.w * padded(y.c);
  const int64_t images_that_fit = max_elements / std::max(x.h * x_row, y.h * y_row);

  ConvPieces cut{.by_rows = images_that_fit == 0};
  if (!cut.by_rows) {
    const int64_t share = even_share(x.n, images_that_fit);
    for (int64_t image = 0; image < x.n; image += share) {
      const int64_t count = std::min(share, x.n - image);
      cut.pieces.push_back(
          {image * x.h * x.w, image * y.h * y.w, x.with_batch(count), y.with_batch(count), window});
    }
    return cut;
  }

  const int64_t rows_that_fit =
      std::min(max_elements / y_row, (max_elements / x_row - window.size) / window.stride + 1);
  const int64_t share = even_share(y.h, rows_that_fit);
  for (int64_t image = 0; image < x.n; ++image) {
    for (int64_t row = 0; row < y.h; row += share) {
      cut.pieces.push_back(row_piece(window, x, y, image, row, std::min(share, y.h - row)));
    }
  }
  return cut;
}

}  // namespace unet::kernels::cuda
