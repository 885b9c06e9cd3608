#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/immovable.h"

namespace unet {

/// The CPUs that this process may use: its affinity mask, capped by its container's quota.
int available_cpus();

/// Runs the iterations of a loop on several threads, the caller's among them. One loop at a time.
class ThreadPool : Immovable {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  /// Calls body(task, thread) for each task in [0, count), and returns when all are done. `thread`
  /// is below size(), and picks scratch space; a result must not depend on it. Subnormal floats
  /// count as zero inside. The first exception ends the loop and is thrown again here.
  template <class Body>
  void for_each(int64_t count, const Body& body) {
    run({count, &body, [](const void* closure, int64_t task, int thread) {
           (*static_cast<const Body*>(closure))(task, thread);
         }});
  }

 private:
  struct Loop {
    int64_t count;
    const void* closure;
    void (*call)(const void* closure, int64_t task, int thread);
  };

  void run(const Loop& loop);
  void serve(int thread);
  void take_tasks(int thread) noexcept;
  void stop() noexcept;

  static constexpr int kOpen = 1 << 30;

  const Loop* loop_ = nullptr;
  std::mutex error_mutex_;
  std::exception_ptr error_;
  std::vector<std::thread> workers_;
  std::atomic<int> generation_ = 0;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> door_ = 0;  // The workers inside the loop, plus kOpen while more may enter.
  std::atomic<int64_t> next_task_ = 0;
};

}  // namespace unet
