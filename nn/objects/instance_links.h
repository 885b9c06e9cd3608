#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "nn/objects/components.h"

namespace unet {

/// Parts objects that touch. The pixels inside their boundaries are the objects' cores, and each
/// pixel of a boundary goes to the core that it can reach in the fewest steps. A boundary that is
/// near no core, as a very small object's is, makes an object by itself.
class InstanceLinker {
 public:
  /// The most steps to a core. A result depends on no row that is farther away.
  static constexpr int64_t kReach = 64;

  /// It passes each row on to `finder`, some rows later.
  InstanceLinker(Extent extent, ComponentFinder& finder) : extent_(extent), finder_(finder) {}

  void add_row(std::span<const Decision> row);

 private:
  void pass_on(int64_t end);

  Extent extent_;
  ComponentFinder& finder_;
  std::vector<Decision> held_;  // The rows from top_ on.
  int64_t top_ = 0;
  int64_t passed_ = 0;
};

}  // namespace unet
