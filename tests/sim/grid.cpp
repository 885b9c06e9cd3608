#include "tests/sim/grid.h"

#include <fmt/core.h>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <utility>
#include <vector>

#include "tests/sim/refusal.h"

namespace unet::sim {
namespace {

namespace context = boost::context;

constexpr unsigned kWarpSize = 32;

uint3 unflatten(uint64_t index, dim3 size) {
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

uint64_t volume(dim3 size) { return uint64_t{size.x} * size.y * size.z; }

/// Runs blocks. A fiber takes one thread after another, and is set aside only when its thread has
/// to wait, so a kernel without barriers costs one fiber a block.
class BlockRunner {
 public:
  BlockRunner(dim3 size, const std::function<void()>& kernel, std::mt19937_64& random)
      : kernel_(kernel), random_(random), order_(volume(size)), warps_((volume(size) + 31) / 32) {
    std::iota(order_.begin(), order_.end(), 0);
    for (const unsigned thread : order_) places_.push_back(unflatten(thread, size));
    std::shuffle(order_.begin(), order_.end(), random);
  }

  void run() {
    std::rotate(order_.begin(), order_.begin() + static_cast<int>(random_() % order_.size()),
                order_.end());
    started_ = 0;
    while (started_ < order_.size()) resume(new_fiber());

    while (!ready_.empty() || !at_barrier_.empty()) {
      if (ready_.empty()) {
        require_no_shuffle_pending();
        ready_.swap(at_barrier_);  // Threads that have returned do not hold a barrier up.
      }
      std::vector<Waiting> wave = std::exchange(ready_, {});
      std::shuffle(wave.begin(), wave.end(), random_);
      for (Waiting& waiting : wave) {
        enter(waiting.thread);
        resume(std::move(waiting.fiber));
      }
    }
    require_no_shuffle_pending();
  }

  void barrier() { suspend(at_barrier_); }

  uint64_t exchange(unsigned mask, uint64_t value, unsigned distance) {
    const unsigned lane = current_ % kWarpSize;
    Warp& warp = warps_[current_ / kWarpSize];
    warp.offered[lane] = value;
    warp.arrived |= 1U << lane;
    warp.mask = mask;
    suspend(warp.waiting);
    const unsigned source = lane + distance;
    if (source >= kWarpSize) return value;
    return (mask >> source & 1) != 0 ? warp.taken[source] : ~uint64_t{0};  // Undefined on a GPU.
  }

 private:
  struct Waiting {
    unsigned thread;
    context::fiber fiber;
  };

  struct Warp {
    unsigned mask = 0;
    unsigned arrived = 0;
    std::array<uint64_t, kWarpSize> offered{};
    std::array<uint64_t, kWarpSize> taken{};  // A lane may offer again before all have read.
    std::vector<Waiting> waiting;
  };

  context::fiber new_fiber() {
    static context::pooled_fixedsize_stack stacks(size_t{64} << 10);
    return {std::allocator_arg, stacks, [this](context::fiber&& scheduler) {
              scheduler_ = std::move(scheduler);
              while (started_ < order_.size()) {
                enter(order_[started_++]);
                kernel_();
              }
              return std::move(scheduler_);
            }};
  }

  void enter(unsigned thread) {
    current_ = thread;
    position.thread = places_[thread];
  }

  void suspend(std::vector<Waiting>& queue) {
    queue_ = &queue;
    scheduler_ = std::move(scheduler_).resume();
  }

  void resume(context::fiber fiber) {
    context::fiber suspended = std::move(fiber).resume();
    if (!suspended) return;
    queue_->push_back({current_, std::move(suspended)});

    Warp& warp = warps_[current_ / kWarpSize];
    if (warp.waiting.empty() || warp.arrived != warp.mask) return;
    warp.taken = warp.offered;
    warp.arrived = 0;
    for (Waiting& waiting : std::exchange(warp.waiting, {})) ready_.push_back(std::move(waiting));
  }

  void require_no_shuffle_pending() const {
    for (const Warp& warp : warps_) {
      if (warp.waiting.empty()) continue;
      throw Refusal(cudaErrorLaunchFailure,
                    fmt::format("a shuffle names the lanes {:#x}, but only {:#x} reach it",
                                warp.mask, warp.arrived));
    }
  }

  const std::function<void()>& kernel_;
  std::mt19937_64& random_;
  std::vector<unsigned> order_;
  std::vector<uint3> places_;
  size_t started_ = 0;
  unsigned current_ = 0;
  context::fiber scheduler_;
  std::vector<Waiting>* queue_ = nullptr;  // Where the thread that has just stopped wants to wait.
  std::vector<Waiting> ready_, at_barrier_;
  std::vector<Warp> warps_;
};

BlockRunner* runner = nullptr;

}  // namespace

void check_launch_size(dim3 blocks, dim3 threads, const KernelImage& image) {
  if (volume(blocks) > 0 && blocks.x < 1U << 31 && blocks.y <= 65535 && blocks.z <= 65535 &&
      volume(threads) > 0 && std::cmp_less_equal(volume(threads), image.max_threads) &&
      threads.z <= 64) {
    return;
  }
  throw Refusal(
      cudaErrorInvalidConfiguration,
      fmt::format("bad launch size: {}x{}x{} blocks of {}x{}x{} threads, with bounds of {}",
                  blocks.x, blocks.y, blocks.z, threads.x, threads.y, threads.z,
                  image.max_threads));
}

void run_grid(dim3 blocks, dim3 threads, const KernelImage& image,
              const std::function<void()>& kernel, std::mt19937_64& random) {
  position.blocks = blocks;
  position.threads = threads;
  BlockRunner block(threads, kernel, random);
  runner = &block;

  // A stride with no factor in common visits each block once, and needs no table.
  const uint64_t count = volume(blocks);
  uint64_t stride = random() % count + 1;
  while (std::gcd(stride, count) != 1) ++stride;
  for (uint64_t done = 0, index = random() % count; done < count; ++done) {
    position.block = unflatten(index, blocks);
    for (const std::span<std::byte> variable : image.shared)
      std::ranges::fill(variable, std::byte{0xFF});
    block.run();
    index = (index + stride) % count;
  }
}

void block_barrier() { runner->barrier(); }

uint64_t shuffle(unsigned mask, uint64_t value, unsigned distance) {
  return runner->exchange(mask, value, distance);
}

}  // namespace unet::sim

/// Kernels are built with -fsanitize=alignment, which calls this. As on a GPU, it ends the process.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[noreturn]] void __ubsan_handle_type_mismatch_v1_abort(void* /*where*/, void* address) {
  std::fprintf(stderr, "simulator: a kernel used the misaligned address %p\n", address);
  std::abort();
}
