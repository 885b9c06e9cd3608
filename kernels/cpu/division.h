#pragma once

#include <cstdint>

#include "kernels/cpu/filter.h"
#include "kernels/cpu/gemm.h"

namespace unet::kernels::cpu {

/// `count` items in the fewest blocks of at most `max`, all about equal and in whole
/// micro-kernels.
int64_t even_block(int64_t count, int64_t max);

constexpr Range block_of(int64_t index, int64_t size, int64_t count) {
  return {index * size, std::min(size, count - index * size)};
}

/// A product's result cut into tasks, each a block of its rows by a run of its panels. The blocks
/// and panels are those that suit the caches, unless there would then be too few to keep the
/// threads busy. No sum is cut, so the result's bits do not depend on this.
class Division {
 public:
  /// What a task should have all to itself, because it must prepare that first.
  enum Keeps : uint8_t { kRows, kPanel };

  Division(int64_t rows, int64_t max_rows, int64_t columns, Keeps keeps, int threads);

  const Panels& panels() const { return panels_; }
  int64_t block() const { return block_; }
  int64_t tasks() const { return blocks() * groups_; }
  Range rows_of(int64_t task) const { return block_of(task % blocks(), block_, rows_); }
  Interval panels_of(int64_t task) const {
    return Interval{0, panels_.count()}.part(task / blocks(), groups_);
  }

 private:
  int64_t blocks() const { return ceil_div(rows_, block_); }

  int64_t rows_;
  Panels panels_;
  int64_t block_ = 0;
  int64_t groups_ = 1;
};

}  // namespace unet::kernels::cpu
