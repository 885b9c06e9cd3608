#include "dist/shared_sum.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <string>

namespace unet::dist {
namespace {

/// Each rank's window: small enough to stay in L3 between one rank's write and another's read.
constexpr int64_t kWindowFloats = int64_t{1} << 20;
constexpr size_t kHeaderBytes = 4096;  // It holds the barrier.

size_t total_bytes(int ranks) { return kHeaderBytes + ranks * kWindowFloats * sizeof(float); }

std::byte* map_file(int file, int ranks) {
  void* memory = mmap(nullptr, total_bytes(ranks), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<std::byte*>(memory);
}

pthread_barrier_t* barrier_in(std::byte* memory) {
  return reinterpret_cast<pthread_barrier_t*>(memory);
}

}  // namespace

// The memory has no name in any file system, so a killed run leaves nothing, and /dev/shm's size
// does not matter. The others reach it through /proc.
std::unique_ptr<SharedSum> SharedSum::open(ProcessGroup& group) {
  if (!group.placement().one_machine) return nullptr;
  const std::string name =
      group.broadcast_bytes(fmt::format("libunet-{:08x}", std::random_device()()));
  int file = group.is_root() ? memfd_create(name.c_str(), MFD_CLOEXEC) : -1;
  const bool made =
      file >= 0 && ftruncate(file, static_cast<off_t>(total_bytes(group.size()))) == 0;
  const std::string path =
      group.broadcast_bytes(made ? fmt::format("/proc/{}/fd/{}", getpid(), file) : "");

  // In another PID namespace, that path would be some other process's file.
  std::error_code error;
  const bool found =
      std::filesystem::read_symlink(path, error).native().starts_with("/memfd:" + name);
  if (found && !group.is_root()) file = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
  std::byte* const memory = found ? map_file(file, group.size()) : nullptr;
  auto sum =
      memory != nullptr ? std::make_unique<SharedSum>(group.rank(), group.size(), memory) : nullptr;
  if (sum && group.is_root()) {
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(barrier_in(memory), &attributes, group.size());
    pthread_barrierattr_destroy(&attributes);
  }
  const bool all_have_it = std::ranges::count(group.all_gather_bytes(sum ? "mapped" : ""), "") == 0;
  if (file >= 0) close(file);
  return all_have_it ? std::move(sum) : nullptr;
}

SharedSum::~SharedSum() { munmap(memory_, total_bytes(size_)); }

float* SharedSum::window(int rank) const {
  return reinterpret_cast<float*>(memory_ + kHeaderBytes) + rank * kWindowFloats;
}

void SharedSum::wait_for_all() const { pthread_barrier_wait(barrier_in(memory_)); }

// In its window, a rank puts its terms at the others' parts and its sums at its own. Each is read
// in the stage after the one that wrote it, and the parts never move, so two waits a round are
// enough.
void SharedSum::all_reduce(std::span<float> values) const {
  const int64_t part_size = kWindowFloats / size_;
  for (int64_t start = 0; start < std::ssize(values); start += part_size * size_) {
    const auto each_other_rank = [&](const auto& visit) {
      for (int other = 0; other < size_; ++other) {
        if (other != rank_) visit(other);
      }
    };
    const auto part = [&](int owner) {
      const int64_t first = std::min(start + owner * part_size, std::ssize(values));
      return values.subspan(first, std::min(part_size, std::ssize(values) - first));
    };
    const auto place = [&](int writer, int owner) { return window(writer) + owner * part_size; };

    each_other_rank([&](int other) { std::ranges::copy(part(other), place(rank_, other)); });
    wait_for_all();
    const std::span<float> mine = part(rank_);
    each_other_rank([&](int other) {
      const float* const terms = place(other, rank_);
      for (size_t i = 0; i < mine.size(); ++i) mine[i] += terms[i];
    });
    std::ranges::copy(mine, place(rank_, rank_));
    wait_for_all();
    each_other_rank([&](int other) {
      std::copy_n(place(other, other), part(other).size(), part(other).begin());
    });
  }
}

}  // namespace unet::dist
