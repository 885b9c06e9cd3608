// What programs written against an earlier release may use, and the library itself no longer does.
#pragma once

// They came with the headers of release 0.1.
#include <array>
#include <deque>

#include "nn/layers/module.h"
#include "nn/models/memory_strategy.h"

namespace unet {

using Bands = RowPartition;
using Savings = MemoryStrategy;

template <class M>
std::vector<std::pair<std::string, M*>> Module::all() const {
  std::vector<std::pair<std::string, M*>> found;
  for (const auto& [name, module] : modules()) {
    if (auto* match = dynamic_cast<M*>(module)) found.emplace_back(name, match);
  }
  return found;
}

}  // namespace unet
