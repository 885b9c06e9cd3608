#pragma once

#include <cstdint>
#include <vector>

#include "core/random.h"
#include "data/dataset.h"
#include "data/load/augmentation.h"

namespace unet::data {

/// One image of a batch: what the loader is to make of an item.
struct Request {
  int64_t item = 0;  ///< Numbered through the whole data set.
  Rect window;       ///< In the item's canvas.
  Rect scored;       ///< At the framing's size. The labels outside it are ignored.
  kernels::Augmentation augmentation;
  uint64_t item_seed =
      0;  ///< Decides its degradation and its dropout. In validation it never changes.
};

/// An item's central window.
Request central_request(const Dataset& dataset, int64_t item);

/// Each validation item once; with tiles, each of its pixels once, in the tile where it is
/// farthest from an edge.
std::vector<Request> validation_requests(const Dataset& dataset);

/// The draws that make up a pass over the training set: its items, or windows that add up to their
/// pixels.
class TrainingDraws {
 public:
  TrainingDraws(const Dataset& dataset, const AugmentationSet& augmentations);

  int64_t count() const { return count_; }

  /// It depends on `index`, which is below count(), and on `random` alone.
  Request request(int64_t index, const Random& random) const;

 private:
  Request tile(int64_t index, const Random& random) const;

  const Dataset& dataset_;
  AugmentationSet augmentations_;
  int64_t count_;
  std::vector<int64_t>
      pixels_through_;  // Each training item, counting a small one as a whole tile.
  std::vector<int64_t> present_classes_;
};

}  // namespace unet::data
