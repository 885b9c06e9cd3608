#include "tests/sim/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

#include "tests/sim/refusal.h"

namespace unet::sim {

struct Capture {
  int origin;
  std::thread::id thread;
  std::set<int> streams;
  Graph graph;  // In the order of issue, which every event agrees with.
  bool spoiled = false;
};

namespace {

void merge(Clock& clock, const Clock& other) {
  for (const auto& [id, count] : other) clock[id] = std::max(clock[id], count);
}

[[noreturn]] void spoil(Capture& capture, const char* call) {
  capture.spoiled = true;
  throw Refusal(cudaErrorStreamCaptureUnsupported, fmt::format("{} is illegal in a capture", call));
}

}  // namespace

SimStream* Scheduler::create_stream(int device) {
  const int id = next_id_++;
  return &streams_.emplace(id, SimStream{id, device}).first->second;
}

void Scheduler::destroy_stream(SimStream& stream) {
  synchronize(stream);
  const int id = stream.id;
  streams_.erase(id);
  host_.erase(id);
}

SimStream& Scheduler::stream(void* handle) {
  for (auto& [id, stream] : streams_) {
    if (&stream == handle) return stream;
  }
  throw Refusal(cudaErrorInvalidResourceHandle,
                handle == nullptr ? "the default stream is used" : "a stream does not exist");
}

void Scheduler::enqueue(SimStream& stream, Task task) {
  merge(stream.clock, host_);
  check_races(stream, task);
  stream.ticks += task.ticks;
  const Clock after = stream.clock;
  const int64_t number = ++stream.clock[stream.id];
  for (const Access& access : task.accesses) stream.log.push_back({number, task.name, access});
  if (stream.capture) {
    stream.capture->graph.push_back(std::move(task));
  } else {
    stream.queue.push_back({number, after, std::move(task.run)});
  }
}

void Scheduler::check_races(const SimStream& stream, const Task& task) {
  for (const auto& [id, other] : streams_) {
    const auto known = stream.clock.find(id);
    const int64_t ordered = known == stream.clock.end() ? 0 : known->second;
    for (auto old = other.log.rbegin(); old != other.log.rend() && old->number > ordered; ++old) {
      const auto hits = [&](const Access& access) { return access.conflicts_with(old->access); };
      if (std::ranges::none_of(task.accesses, hits)) continue;
      throw Refusal(cudaErrorLaunchFailure,
                    fmt::format("missing stream wait: {} races with {} on another stream",
                                task.name, old->name));
    }
  }
}

void Scheduler::record(SimStream& stream, SimEvent& event) {
  if (event.device != stream.device) {
    throw Refusal(cudaErrorInvalidResourceHandle, "an event is recorded on another GPU's stream");
  }
  event.clock = stream.clock;
  event.ticks = stream.ticks;
  event.capture = stream.capture;
}

void Scheduler::wait(SimStream& stream, const SimEvent& event) {
  if (event.capture && !stream.capture && !event.capture->streams.empty()) {
    stream.capture = event.capture;
    stream.capture->streams.insert(stream.id);
  }
  if (stream.capture != event.capture && !event.clock.empty()) {
    if (stream.capture) spoil(*stream.capture, "waiting for an event from outside");
    throw Refusal(cudaErrorCapturedEvent, "an event of a finished capture is waited for");
  }
  merge(stream.clock, event.clock);
}

void Scheduler::synchronize(SimStream& stream) {
  if (stream.capture) spoil(*stream.capture, "cudaStreamSynchronize");
  run_until(stream.clock);
}

void Scheduler::synchronize(const SimEvent& event) {
  if (event.capture) spoil(*event.capture, "cudaEventSynchronize");
  run_until(event.clock);
}

void Scheduler::synchronize_device(int device) {
  for (auto& [id, stream] : streams_) {
    if (stream.device == device) synchronize(stream);
  }
}

int64_t Scheduler::pending_tasks() const {
  int64_t count = 0;
  for (const auto& [id, stream] : streams_) count += std::ssize(stream.queue);
  return count;
}

bool Scheduler::reached(const Clock& clock) const {
  return std::ranges::all_of(clock, [this](const auto& entry) {
    const auto stream = streams_.find(entry.first);
    return stream == streams_.end() || stream->second.done >= entry.second;
  });
}

void Scheduler::run_until(const Clock& target) {
  std::vector<SimStream*> runnable;
  while (!reached(target)) {
    runnable.clear();
    for (auto& [id, stream] : streams_) {
      if (!stream.queue.empty() && reached(stream.queue.front().after)) runnable.push_back(&stream);
    }
    if (runnable.empty()) throw Refusal(cudaErrorLaunchFailure, "the streams wait for each other");

    SimStream& stream = *runnable[random_() % runnable.size()];
    const SimStream::Queued next = std::move(stream.queue.front());
    stream.queue.pop_front();
    stream.done = next.number;
    next.run();
  }
  for (auto& [id, stream] : streams_) {
    if (target.contains(id)) host_[id] = std::max(host_[id], target.at(id));
    while (!stream.log.empty() && stream.log.front().number <= host_[id]) stream.log.pop_front();
  }
}

void Scheduler::begin_capture(SimStream& stream) {
  if (stream.capture) spoil(*stream.capture, "cudaStreamBeginCapture");
  stream.capture =
      std::make_shared<Capture>(Capture{stream.id, std::this_thread::get_id(), {stream.id}});
}

Graph Scheduler::end_capture(SimStream& stream) {
  const std::shared_ptr<Capture> capture = stream.capture;
  if (!capture || capture->origin != stream.id) {
    throw Refusal(cudaErrorStreamCaptureUnmatched, "no capture began on this stream");
  }
  bool joined = true;
  for (const int id : std::exchange(capture->streams, {})) {
    SimStream& member = streams_.at(id);
    joined = joined && stream.clock[id] >= member.clock[id];
    member.capture = nullptr;
    // What was captured never runs here, so this stands in for it in the stream's count.
    member.queue.push_back({member.clock[id], {}, [] {}});
  }
  if (capture->spoiled) throw Refusal(cudaErrorStreamCaptureInvalidated, "the capture was spoiled");
  if (!joined) throw Refusal(cudaErrorStreamCaptureUnjoined, "a forked stream has not rejoined");
  return std::move(capture->graph);
}

void Scheduler::forbid_in_capture(const char* call) {
  for (auto& [id, stream] : streams_) {
    if (stream.capture && stream.capture->thread == std::this_thread::get_id()) {
      spoil(*stream.capture, call);
    }
  }
}

}  // namespace unet::sim
