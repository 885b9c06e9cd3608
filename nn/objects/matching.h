#pragma once

#include <cstdint>
#include <span>

#include "nn/objects/object_map.h"

namespace unet {

struct ObjectCounts {
  int64_t found = 0;     ///< True objects that a predicted one matches.
  int64_t missed = 0;    ///< Those that none does.
  int64_t spurious = 0;  ///< Predicted objects that match none.

  ObjectCounts& operator+=(const ObjectCounts& other);
  // Each is NaN if it would be a share of nothing.
  double precision() const;
  double recall() const;
  double f1() const;
};

/// Adds to the counts of each class. Two objects match if they have one class and an IoU of at
/// least a half. Pixels that either map has no data for do not count, nor does an unmatched object
/// that is mostly such. The maps have one size.
void match_objects(const ObjectMap& truth, const ObjectMap& predicted,
                   std::span<ObjectCounts> by_class);

}  // namespace unet
