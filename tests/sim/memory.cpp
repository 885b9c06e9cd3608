#include "tests/sim/memory.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstring>

#include "tests/sim/refusal.h"

namespace unet::sim {
namespace {

std::byte* map_pages(int64_t bytes, int protection) {
  void* pages =
      mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw Refusal(cudaErrorMemoryAllocation, "the host is out of memory");
  return static_cast<std::byte*>(pages);
}

}  // namespace

void* Memory::allocate(int device, int64_t bytes, int64_t capacity) {
  if (bytes > capacity - used(device)) return nullptr;
  std::byte* const address = map_pages(bytes, PROT_NONE);
  std::byte* const backing = map_pages(bytes, PROT_READ | PROT_WRITE);
  madvise(backing, bytes, MADV_HUGEPAGE);
  blocks_.emplace(address, Block{device, bytes, backing});
  return address;
}

void Memory::free(void* pointer) {
  const auto block = blocks_.extract(static_cast<std::byte*>(pointer));
  if (!block) throw Refusal(cudaErrorInvalidValue, "cudaFree of what cudaMalloc did not give");
  munmap(block.mapped().backing, block.mapped().bytes);
  munmap(pointer, block.mapped().bytes);
}

int64_t Memory::used(int device) const {
  int64_t bytes = 0;
  for (const auto& [address, block] : blocks_) bytes += block.device == device ? block.bytes : 0;
  return bytes;
}

void* Memory::allocate_pinned(int64_t bytes) {
  if (bytes == 0) return nullptr;
  std::byte* const memory = map_pages(bytes, PROT_READ | PROT_WRITE);
  std::memset(memory, 0xFF, bytes);  // A result that is read too early is then NaN.
  pinned_.emplace(memory, Block{-1, bytes, memory});
  return memory;
}

void Memory::free_pinned(void* pointer) {
  if (pointer == nullptr) return;
  const auto block = pinned_.extract(static_cast<std::byte*>(pointer));
  if (!block) throw Refusal(cudaErrorInvalidValue, "cudaFreeHost of memory that is not pinned");
  munmap(pointer, block.mapped().bytes);
}

bool Memory::is_pinned(const void* pointer, int64_t bytes) const {
  const auto* found = find(pinned_, pointer);
  if (found == nullptr) return false;
  if (static_cast<const std::byte*>(pointer) - found->first + bytes > found->second.bytes) {
    throw Refusal(cudaErrorInvalidValue, "a copy runs past the end of a pinned buffer");
  }
  return true;
}

std::byte* Memory::translate(int device, const void* pointer, int64_t bytes) const {
  const auto* found = find(blocks_, pointer);
  if (found == nullptr) {
    throw Refusal(cudaErrorIllegalAddress,
                  "a host pointer, or a freed one, is used as device memory");
  }
  const auto& [address, block] = *found;
  if (block.device != device) {
    throw Refusal(cudaErrorIllegalAddress,
                  fmt::format("work on GPU {} uses a pointer of GPU {}", device, block.device));
  }
  const int64_t offset = static_cast<const std::byte*>(pointer) - address;
  if (offset + bytes > block.bytes) {
    throw Refusal(cudaErrorIllegalAddress,
                  fmt::format("{} bytes at offset {} run past the end of an allocation of {}",
                              bytes, offset, block.bytes));
  }
  return block.backing + offset;
}

const Memory::Blocks::value_type* Memory::find(const Blocks& blocks, const void* pointer) {
  const auto* const byte = static_cast<const std::byte*>(pointer);
  const auto after = blocks.upper_bound(byte);
  if (after == blocks.begin()) return nullptr;
  const auto& entry = *std::prev(after);
  return byte < entry.first + entry.second.bytes ? &entry : nullptr;
}

}  // namespace unet::sim
