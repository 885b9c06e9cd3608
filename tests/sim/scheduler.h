#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <vector>

namespace unet::sim {

/// Memory that a piece of work touches, by its real address.
struct Access {
  const std::byte* begin;
  int64_t bytes;
  bool writes;

  bool conflicts_with(const Access& other) const {
    return (writes || other.writes) && begin < other.begin + other.bytes &&
           other.begin < begin + bytes;
  }
};

struct Task {
  const char* name;
  std::vector<Access> accesses;
  std::function<void()> run;
  int64_t ticks = 1;  ///< What events take for time. It has nothing to do with any GPU's.
};

using Graph = std::vector<Task>;

/// For each stream, by its id, how much of its work is known to come before some point.
using Clock = std::map<int, int64_t>;

struct Capture;

struct SimStream {
  struct Queued {
    int64_t number;
    Clock after;
    std::function<void()> run;
  };
  struct Logged {
    int64_t number;
    const char* name;
    Access access;
  };

  int id;
  int device;
  Clock clock;
  int64_t done = 0;
  std::deque<Queued> queue;
  std::deque<Logged> log;  ///< Of the work that the host has not yet waited for.
  std::shared_ptr<Capture> capture;
  int64_t ticks = 0;
};

struct SimEvent {
  int device;
  Clock clock;
  std::shared_ptr<Capture> capture;
  bool timed = false;
  int64_t ticks = 0;
};

/// Streams and events. Work runs only when the host waits for it, in a seeded order that nothing
/// but events constrains. Two streams that touch the same memory with no event between them are
/// refused when the second is queued, whichever way the race would have gone.
class Scheduler {  // NOLINT(bugprone-random-generator-seed): it is meant to repeat.
 public:
  std::mt19937_64& random() { return random_; }

  SimStream* create_stream(int device);
  void destroy_stream(SimStream& stream);
  /// Throws Refusal for the default stream and for one that does not exist.
  SimStream& stream(void* handle);

  void enqueue(SimStream& stream, Task task);
  void record(SimStream& stream, SimEvent& event);
  void wait(SimStream& stream, const SimEvent& event);

  void synchronize(SimStream& stream);
  void synchronize(const SimEvent& event);
  void synchronize_device(int device);
  int64_t pending_tasks() const;

  void begin_capture(SimStream& stream);
  Graph end_capture(SimStream& stream);
  /// Throws Refusal, and spoils the capture, if the calling thread has begun one.
  void forbid_in_capture(const char* call);

 private:
  void check_races(const SimStream& stream, const Task& task);
  void run_until(const Clock& target);
  bool reached(const Clock& clock) const;

  std::mt19937_64 random_;
  std::map<int, SimStream> streams_;
  int next_id_ = 0;
  Clock host_;
};

}  // namespace unet::sim
