#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include "tests/sim/cards.h"
#include "tests/sim/memory.h"
#include "tests/sim/refusal.h"
#include "tests/sim/scheduler.h"

namespace unet::sim {

/// What the host has asked of the simulator.
struct Counters {
  int64_t allocations = 0;  ///< Of device or pinned memory.
  int64_t drains = 0;       ///< Waits for a whole stream or device.
  int64_t launches = 0;     ///< Kernels and library calls.
  int64_t kernel_bytes = 0;
  int64_t copies = 0;  ///< And fills.
  int64_t graph_launches = 0;
  int64_t replayed = 0;  ///< The launches and copies that graphs made, and not the host.

  struct AllReduce {
    int64_t bytes;
    int64_t launches_before;
    const void* communicator;
  };
  std::vector<AllReduce> all_reduces;
};

/// The simulated computer: four GPUs of one kind. UNET_SIM_CARD picks the kind (an H100 by
/// default), and UNET_SIM_SEED the order of work. It also turns UNET_CHECK_MEMORY on, unless that
/// is set.
struct Machine {
  static constexpr int kGpus = 4;

  std::recursive_mutex mutex;
  const Card* card;
  Memory memory;
  Scheduler scheduler;
  Counters counters;
  /// How far one of cuDNN's engines, by its index, moves a stream's clock. Other work moves it
  /// by 1.
  std::function<int64_t(int64_t)> engine_ticks = [](int64_t /*engine*/) { return 1; };

  /// The calling thread's GPU. Throws Refusal if it has set none.
  static int current_device();
  /// A stream of that GPU.
  SimStream& current_stream(void* handle);
};

Machine& machine();

/// Runs one call of a stand-in under the machine's lock. A Refusal becomes the thread's last error.
cudaError_t guarded(const std::function<void(Machine&)>& call);

void set_current_device(int device);
cudaError_t take_last_error();
const char* last_reason();

}  // namespace unet::sim
