#include "tests/sim/machine.h"

#include <fmt/core.h>

#include <cstdlib>
#include <string>
#include <utility>

#include "core/environment.h"

namespace unet::sim {
namespace {

thread_local int thread_device = -1;
thread_local cudaError_t thread_error = cudaSuccess;
thread_local std::string thread_reason;

[[maybe_unused]] const int kCheckByDefault = setenv("UNET_CHECK_MEMORY", "1", 0);

}  // namespace

Machine& machine() {
  static Machine* const instance = [] {  // Never destroyed, since devices may outlive main.
    auto* made = new Machine{.card = &card_named(environment("UNET_SIM_CARD").value_or("H100"))};
    made->scheduler.random().seed(std::stoull(environment("UNET_SIM_SEED").value_or("0")));
    return made;
  }();
  return *instance;
}

int Machine::current_device() {
  if (thread_device < 0) throw Refusal(cudaErrorInvalidDevice, "this thread has set no device");
  return thread_device;
}

SimStream& Machine::current_stream(void* handle) {
  SimStream& stream = scheduler.stream(handle);
  if (stream.device != current_device()) {
    throw Refusal(cudaErrorInvalidResourceHandle,
                  fmt::format("a stream of GPU {} is used while GPU {} is current", stream.device,
                              current_device()));
  }
  return stream;
}

cudaError_t guarded(const std::function<void(Machine&)>& call) {
  const std::lock_guard lock(machine().mutex);
  try {
    call(machine());
    return cudaSuccess;
  } catch (const Refusal& refusal) {
    thread_reason = refusal.what();
    return thread_error = refusal.status;
  }
}

void set_current_device(int device) { thread_device = device; }
cudaError_t take_last_error() { return std::exchange(thread_error, cudaSuccess); }
const char* last_reason() { return thread_reason.c_str(); }

}  // namespace unet::sim
