#pragma once

#include <cstdint>
#include <memory>
#include <vector>
#include "core/shape.h"

namespace unet {

/// How an image's rows are divided among the ranks, in their order.
class RowPartition {
 public:
  /// Rank r has the rows from edges[r] up to edges[r + 1]. The first edge is 0.
  explicit RowPartition(std::vector<int64_t> edges) : edges_(std::move(edges)) {}

  /// As equal as shards can be that start on multiples of `unit`. Those that get a unit more come
  /// last, where one may be incomplete.
  static std::shared_ptr<const RowPartition> even(int64_t height, int ranks, int64_t unit);

  int ranks() const { return static_cast<int>(edges_.size()) - 1; }
  int64_t height() const { return edges_.back(); }
  Interval of(int rank) const { return {edges_[rank], edges_[rank + 1]}; }

  /// The same division of a map of `height` rows, with the inner edges at `times` / `over` of
  /// these.
  std::shared_ptr<const RowPartition> scaled(int64_t times, int64_t over, int64_t height) const;

 private:
  std::vector<int64_t> edges_;
};

}  // namespace unet
