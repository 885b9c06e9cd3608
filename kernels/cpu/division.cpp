#include "kernels/cpu/division.h"

#include <algorithm>

namespace unet::kernels::cpu {

int64_t even_block(int64_t count, int64_t max) {
  return std::min(count, round_up(ceil_div(count, ceil_div(count, max)), kMicroRows));
}

Division::Division(int64_t rows, int64_t max_rows, int64_t columns, Keeps keeps, int threads)
    : rows_(rows), panels_(columns) {
  const int64_t wanted =
      threads > 1 ? int64_t{2} * threads : 1;  // So that they end about together.
  const auto shrink_blocks = [&](int64_t count, int64_t min) {
    if (count > 1) max_rows = std::clamp(rows / count / kMicroRows * kMicroRows, min, max_rows);
  };
  if (keeps == kRows && rows >= 2 * kMicroRows * threads) {
    shrink_blocks(wanted, 2 * kMicroRows);
  } else {
    const int64_t across = ceil_div(wanted, ceil_div(rows, max_rows));
    panels_ = Panels(columns, across);
    groups_ = keeps == kPanel ? panels_.count() : std::min(panels_.count(), across);
    if (groups_ < threads) shrink_blocks(ceil_div(threads, groups_), kMicroRows);
  }
  block_ = even_block(rows, max_rows);
}

}  // namespace unet::kernels::cpu
