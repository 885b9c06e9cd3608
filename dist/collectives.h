// Collectives on the host, for any type that core/packing.h can pack.
#pragma once

#include <vector>

#include "core/packing.h"
#include "dist/process_group.h"

namespace unet::dist {

/// Rank 0's value.
template <class T>
T broadcast(ProcessGroup& group, T value) {
  if (group.size() == 1) return value;
  return from_packed<T>(group.broadcast_bytes(group.is_root() ? to_packed(value) : ""));
}

/// Every rank's value, in their order.
template <class T>
std::vector<T> all_gather(ProcessGroup& group, const T& mine) {
  std::vector<T> all;
  for (const std::string& bytes : group.all_gather_bytes(to_packed(mine)))
    all.push_back(from_packed<T>(bytes));
  return all;
}

}  // namespace unet::dist
