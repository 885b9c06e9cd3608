#include "core/job_queue.h"

#include <utility>

namespace unet {

JobQueue::JobQueue(int threads) {
  threads_.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }
}

std::future<void> JobQueue::submit(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  wake_.notify_one();
  return jobs_.emplace_back(std::move(job)).get_future();
}

void JobQueue::serve(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, stop, [this] { return !jobs_.empty(); });
    if (stop.stop_requested()) return;
    std::packaged_task<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
  }
}

}  // namespace unet
