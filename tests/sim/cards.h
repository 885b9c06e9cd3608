#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace unet::sim {

/// A GPU's nominal properties, from which the real cuDNN picks its engines.
struct Card {
  std::string_view name;
  int version;  ///< 100 × the compute capability.
  int multiprocessors;
  int shared_memory_opt_in;
  int blocks_per_multiprocessor;
  int threads_per_multiprocessor;
  int64_t memory;
  int clock_khz;
  int memory_clock_khz;
  int l2_bytes;
  int memory_bus_bits;

  /// The form that a cuDNN device descriptor takes.
  std::string json() const;
};

/// H100, RTX3090, RTX4090, RTX5090 or T4.
const Card& card_named(std::string_view name);

}  // namespace unet::sim
