#include "core/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <utility>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "core/cgroup.h"
#include "core/shape.h"

namespace unet {
namespace {

#ifdef __x86_64__
/// Gradients of confident pixels underflow, and subnormal operands cost some cores 100 cycles each.
class FlushSubnormals : Immovable {
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | kFlushResults | kFlushOperands); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushResults = 0x8000;
  static constexpr unsigned kFlushOperands = 0x40;
  unsigned saved_ = _mm_getcsr();
};

void relax() { _mm_pause(); }
#else
struct FlushSubnormals {};

void relax() {}
#endif

/// Waits until `value` differs from `old`, and returns it. Kernels follow each other within
/// microseconds, far sooner than a sleeping thread wakes, so it polls for a moment first. It does
/// not yield: on a busy machine, that gives the core away for milliseconds.
int await_change(const std::atomic<int>& value, int old) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (value == old && std::chrono::steady_clock::now() < deadline) relax();
  value.wait(old);
  return value;
}

}  // namespace

int available_cpus() {
  cpu_set_t mask;
  int64_t cpus = sched_getaffinity(0, sizeof mask, &mask) == 0
                     ? CPU_COUNT(&mask)
                     : static_cast<int>(std::thread::hardware_concurrency());
  cpus = std::min(cpus, cgroup_cpus().value_or(cpus));
  return static_cast<int>(std::max<int64_t>(cpus, 1));
}

ThreadPool::ThreadPool(int threads) {
  try {
    for (int thread = 1; thread < threads; ++thread) {
      workers_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() noexcept {
  stopping_ = true;
  ++generation_;
  generation_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(const Loop& loop) {
  loop_ = &loop;
  next_task_ = 0;
  door_ = kOpen;
  if (loop.count > 1 && !workers_.empty()) {
    ++generation_;
    generation_.notify_all();
  }
  take_tasks(0);
  // Only workers that came in are waited for, so one that is slow to wake holds nobody up.
  for (int inside = door_ -= kOpen; inside != 0;) inside = await_change(door_, inside);
  loop_ = nullptr;
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void ThreadPool::serve(int thread) {
  for (int seen = await_change(generation_, 0); !stopping_;
       seen = await_change(generation_, seen)) {
    int door = door_;
    while (door >= kOpen && !door_.compare_exchange_weak(door, door + 1)) continue;
    if (door < kOpen) continue;
    take_tasks(thread);
    if (--door_ == 0) door_.notify_one();
  }
}

void ThreadPool::take_tasks(int thread) noexcept {
  [[maybe_unused]] const FlushSubnormals flush;
  try {
    // Neighbouring tasks read neighbouring memory, so they are taken in runs, which the prefetcher
    // can follow. The runs shrink towards the end, so that the threads finish together.
    for (int64_t left = 0; (left = loop_->count - next_task_) > 0;) {
      const int64_t run = ceil_div(left, int64_t{4} * size());
      const int64_t first = next_task_.fetch_add(run);
      for (int64_t task = first; task < std::min(first + run, loop_->count); ++task)
        loop_->call(loop_->closure, task, thread);
    }
  } catch (...) {
    next_task_ = loop_->count;
    const std::lock_guard lock(error_mutex_);
    if (!error_) error_ = std::current_exception();
  }
}

}  // namespace unet
