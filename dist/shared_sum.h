#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "core/immovable.h"
#include "dist/process_group.h"

namespace unet::dist {

/// An all-reduce of floats through shared memory, for CPU ranks on one machine. There, the cores
/// that would push gradients through loopback TCP are the ones that should be computing: with
/// ResNet-34 on two cores, that cost a fifth of each step.
class SharedSum : Immovable {
 public:
  /// Collective. Null on every rank unless all can map rank 0's memory.
  static std::unique_ptr<SharedSum> open(ProcessGroup& group);

  SharedSum(int rank, int size, std::byte* memory) : rank_(rank), size_(size), memory_(memory) {}
  ~SharedSum();

  /// Collective. Each rank sums one part for all, so they get the same bits.
  void all_reduce(std::span<float> values) const;

 private:
  float* window(int rank) const;
  void wait_for_all() const;

  int rank_;
  int size_;
  std::byte* memory_;
};

}  // namespace unet::dist
