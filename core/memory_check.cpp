#include "core/memory_check.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace unet {
namespace {

constexpr uint8_t kNan = 0xFF;  // Repeated, it is a NaN of every width.
// Not the same byte, or poison copied out of bounds would go unseen. This one reads as 3e38, or in
// fp16 as NaN, so a stray read shows too.
constexpr uint8_t kGuard = 0x7F;
constexpr int64_t kBatch = 4096;

}  // namespace

MemoryCheck::MemoryCheck(Driver& driver, Stream& stream)
    : driver_(driver), stream_(stream), guards_(driver, kBatch * 2 * kGuardBytes) {}

void MemoryCheck::on_allocate(std::byte* data, int64_t bytes) {
  throw_if_faulty();
  void* const stream = stream_.native();
  driver_.fill(stream, data - kGuardBytes, kGuard, kGuardBytes);
  driver_.fill(stream, data, kNan, bytes);
  driver_.fill(stream, data + bytes, kGuard, kGuardBytes);
}

void MemoryCheck::on_free(std::byte* data, int64_t bytes) noexcept {
  try {
    void* const stream = stream_.native();
    driver_.fill(stream, data, kNan, bytes);
    if (stream_.captures()) return;  // The same work has run with its guards watched.
    if (std::ssize(pending_) == kBatch) inspect_guards();
    uint8_t* const copy = guards_.as<uint8_t>() + std::ssize(pending_) * 2 * kGuardBytes;
    driver_.copy(stream, copy, data - kGuardBytes, kGuardBytes, CopyKind::kToHost);
    driver_.copy(stream, copy + kGuardBytes, data + bytes, kGuardBytes, CopyKind::kToHost);
    pending_.push_back(bytes);
  } catch (const std::exception& error) {
    fault_ = error.what();
  }
}

void MemoryCheck::verify() {
  inspect_guards();
  throw_if_faulty();
}

void MemoryCheck::inspect_guards() {
  stream_.synchronize();
  const uint8_t* guard = guards_.as<uint8_t>();
  for (const int64_t bytes : pending_) {
    for (const char* side : {"before the start", "past the end"}) {
      if (std::count(guard, guard + kGuardBytes, kGuard) != kGuardBytes) {
        fault_ = fmt::format("something wrote {} of a block of {} bytes", side, bytes);
      }
      guard += kGuardBytes;
    }
  }
  pending_.clear();
}

void MemoryCheck::throw_if_faulty() {
  if (!fault_.empty()) throw Error("memory check: {}", std::exchange(fault_, {}));
}

}  // namespace unet
