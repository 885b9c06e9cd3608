#include "core/row_partition.h"

namespace unet {

std::shared_ptr<const RowPartition> RowPartition::even(int64_t height, int ranks, int64_t unit) {
  std::vector<int64_t> edges(ranks + 1, height);
  for (int rank = 0; rank < ranks; ++rank)
    edges[rank] = ceil_div(height, unit) * rank / ranks * unit;
  return std::make_shared<RowPartition>(std::move(edges));
}

std::shared_ptr<const RowPartition> RowPartition::scaled(int64_t times, int64_t over,
                                                         int64_t height) const {
  std::vector<int64_t> edges = edges_;
  for (int64_t& edge : edges) edge = edge * times / over;
  edges.back() = height;
  return std::make_shared<RowPartition>(std::move(edges));
}

}  // namespace unet
