// Stands in for the part of the CUDA runtime that the project uses. A call that is missing here is
// missing on purpose, or yet to be needed: either way the simulator's build fails to link.

#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "tests/sim/machine.h"

using unet::sim::Counters;
using unet::sim::guarded;
using unet::sim::Machine;
using unet::sim::Refusal;
using unet::sim::SimEvent;
using unet::sim::SimStream;

namespace {

/// Captured work, which counts each time that it is launched and not when it is noted.
struct Graph {
  unet::sim::Graph tasks;
  int64_t launches, kernel_bytes, copies;
};

thread_local Counters before_capture;

SimEvent& event_of(cudaEvent_t handle) { return *reinterpret_cast<SimEvent*>(handle); }

void require_gpu(int device) {
  if (device < 0 || device >= Machine::kGpus) throw Refusal(cudaErrorInvalidDevice, "no such GPU");
}

/// One side of a copy, by its real address.
std::byte* copy_operand(Machine& m, const SimStream& stream, const void* pointer, int64_t bytes,
                        bool on_device) {
  if (on_device) return m.memory.translate(stream.device, pointer, bytes);
  if (m.memory.is_device_pointer(pointer)) {
    throw Refusal(cudaErrorInvalidValue, "a device pointer is used as host memory");
  }
  if (!m.memory.is_pinned(pointer, bytes))
    m.scheduler.forbid_in_capture("a copy of pageable memory");
  return static_cast<std::byte*>(const_cast<void*>(pointer));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

cudaError_t cudaGetLastError() { return unet::sim::take_last_error(); }
const char* cudaGetErrorString(cudaError_t /*status*/) { return unet::sim::last_reason(); }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = Machine::kGpus;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return guarded([&](Machine&) {
    require_gpu(device);
    unet::sim::set_current_device(device);
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return guarded([&](Machine& m) {
    require_gpu(device);
    *properties = {};
    fmt::format_to(properties->name, "simulated {}", m.card->name);
    properties->major = m.card->version / 100;
    properties->minor = m.card->version / 10 % 10;
    properties->totalGlobalMem = m.card->memory;
    properties->uuid.bytes[0] = static_cast<char>(device + 1);
  });
}

cudaError_t cudaDeviceSynchronize() {
  return guarded([](Machine& m) {
    ++m.counters.drains;
    m.scheduler.synchronize_device(Machine::current_device());
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return guarded([&](Machine& m) {
    *total = m.card->memory;
    *free = m.card->memory - m.memory.used(Machine::current_device());
  });
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return guarded([&](Machine& m) {
    m.scheduler.forbid_in_capture("cudaMalloc");
    ++m.counters.allocations;
    *pointer =
        m.memory.allocate(Machine::current_device(), static_cast<int64_t>(bytes), m.card->memory);
    if (*pointer == nullptr) throw Refusal(cudaErrorMemoryAllocation, "out of memory");
  });
}

cudaError_t cudaFree(void* pointer) {
  return guarded([&](Machine& m) {
    m.scheduler.forbid_in_capture("cudaFree");
    m.scheduler.synchronize_device(Machine::current_device());
    m.memory.free(pointer);
  });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return guarded([&](Machine& m) {
    Machine::current_device();
    m.scheduler.forbid_in_capture("cudaMallocHost");
    ++m.counters.allocations;
    *pointer = m.memory.allocate_pinned(static_cast<int64_t>(bytes));
  });
}

cudaError_t cudaFreeHost(void* pointer) {
  return guarded([&](Machine& m) {
    m.scheduler.forbid_in_capture("cudaFreeHost");
    m.memory.free_pinned(pointer);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t count, cudaMemcpyKind kind,
                            cudaStream_t handle) {
  return guarded([&](Machine& m) {
    SimStream& stream = m.current_stream(handle);
    const auto bytes = static_cast<int64_t>(count);
    std::byte* const target = copy_operand(m, stream, to, bytes, kind != cudaMemcpyDeviceToHost);
    std::byte* const source = copy_operand(m, stream, from, bytes, kind != cudaMemcpyHostToDevice);
    ++m.counters.copies;
    m.scheduler.enqueue(stream, {"a copy", {{target, bytes, true}, {source, bytes, false}}, [=] {
                                   std::memcpy(target, source, count);
                                 }});
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t count, cudaStream_t handle) {
  return guarded([&](Machine& m) {
    SimStream& stream = m.current_stream(handle);
    const auto bytes = static_cast<int64_t>(count);
    std::byte* const target = m.memory.translate(stream.device, to, bytes);
    ++m.counters.copies;
    m.scheduler.enqueue(
        stream, {"a fill", {{target, bytes, true}}, [=] { std::memset(target, value, count); }});
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* handle, unsigned flags) {
  return guarded([&](Machine& m) {
    if (flags != cudaStreamNonBlocking) {
      throw Refusal(cudaErrorInvalidValue, "a stream would order itself with the default stream");
    }
    *handle = reinterpret_cast<cudaStream_t>(m.scheduler.create_stream(Machine::current_device()));
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return guarded([&](Machine& m) { m.scheduler.destroy_stream(m.current_stream(handle)); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return guarded([&](Machine& m) {
    ++m.counters.drains;
    m.scheduler.synchronize(m.current_stream(handle));
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned /*flags*/) {
  return guarded([&](Machine& m) { m.scheduler.wait(m.current_stream(handle), event_of(event)); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return guarded([&](Machine&) {
    const int device = Machine::current_device();
    *event = reinterpret_cast<cudaEvent_t>(
        new SimEvent{.device = device, .timed = (flags & cudaEventDisableTiming) == 0});
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return guarded([&](Machine&) { delete &event_of(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t handle) {
  return guarded(
      [&](Machine& m) { m.scheduler.record(m.current_stream(handle), event_of(event)); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return guarded([&](Machine& m) { m.scheduler.synchronize(event_of(event)); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return guarded([&](Machine&) {
    if (!event_of(start).timed || !event_of(end).timed)
      throw Refusal(cudaErrorInvalidResourceHandle, "an event keeps no time");
    *milliseconds = static_cast<float>(event_of(end).ticks - event_of(start).ticks);
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return guarded([&](Machine& m) {
    if (mode != cudaStreamCaptureModeThreadLocal) {
      throw Refusal(cudaErrorInvalidValue,
                    "a capture must be thread-local, or it binds the others");
    }
    m.scheduler.begin_capture(m.current_stream(handle));
    before_capture = m.counters;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  return guarded([&](Machine& m) {
    unet::sim::Graph tasks = m.scheduler.end_capture(m.current_stream(handle));
    const auto take = [&](int64_t Counters::*count) {
      return std::exchange(m.counters.*count, before_capture.*count) - before_capture.*count;
    };
    *graph = reinterpret_cast<cudaGraph_t>(new Graph{std::move(tasks), take(&Counters::launches),
                                                     take(&Counters::kernel_bytes),
                                                     take(&Counters::copies)});
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  *executable = reinterpret_cast<cudaGraphExec_t>(new Graph(*reinterpret_cast<Graph*>(graph)));
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t handle) {
  return guarded([&](Machine& m) {
    SimStream& stream = m.current_stream(handle);
    const Graph& graph = *reinterpret_cast<Graph*>(executable);
    for (const unet::sim::Task& task : graph.tasks) m.scheduler.enqueue(stream, task);
    ++m.counters.graph_launches;
    m.counters.launches += graph.launches;
    m.counters.kernel_bytes += graph.kernel_bytes;
    m.counters.copies += graph.copies;
    m.counters.replayed += graph.launches + graph.copies;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete reinterpret_cast<Graph*>(graph);
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete reinterpret_cast<Graph*>(executable);
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
