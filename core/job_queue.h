#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "core/immovable.h"

namespace unet {

/// Background threads that take jobs in order. Jobs not yet begun when it is destroyed are dropped.
class JobQueue : Immovable {
 public:
  explicit JobQueue(int threads);

  /// The future rethrows whatever the job threw.
  std::future<void> submit(std::function<void()> job);

 private:
  void serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::packaged_task<void()>> jobs_;
  std::vector<std::jthread> threads_;
};

}  // namespace unet
