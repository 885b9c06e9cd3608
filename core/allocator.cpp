#include "core/allocator.h"

#include <algorithm>

#include "core/error.h"
#include "core/format.h"
#include "core/memory_check.h"

namespace unet {
namespace {

constexpr int64_t kMinGrowth = int64_t{32} << 20;

}  // namespace

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(owner_, other.owner_);
  std::swap(data_, other.data_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

Buffer::~Buffer() {
  if (owner_ != nullptr) owner_->free(data_, bytes_);
}

Allocator::Allocator(Driver& driver, Stream& stream, const Options& options)
    : driver_(driver),
      options_(options),
      guard_bytes_(options.check ? MemoryCheck::kGuardBytes : 0) {
  // A plan leaves room for the guards, but has nothing to look at.
  if (options.check && driver.info().runs_kernels) {
    check_ = std::make_unique<MemoryCheck>(driver, stream);
  }
}

Allocator::~Allocator() {
  for (const Segment& segment : segments_) driver_.release(segment.base, segment.size);
}

void Allocator::reserve(int64_t bytes) {
  if (!add_segment(round_up(bytes, kAlignment))) grow(round_up(bytes, kAlignment));
}

Buffer Allocator::allocate(int64_t bytes) {
  if (bytes < 0) throw Error("allocate: the size {} is negative", bytes);
  if (bytes == 0) return {};

  const int64_t size = footprint(bytes);
  std::byte* block = take_hole(size);
  if (block == nullptr) block = take_top(size);
  if (block == nullptr) {
    grow(size);
    block = take_top(size);
  }
  in_use_ += size;

  Buffer buffer(*this, block + guard_bytes_, bytes);
  if (check_) check_->on_allocate(buffer.data(), bytes);
  return buffer;
}

void Allocator::verify() {
  if (check_) check_->verify();
}

void Allocator::reset_peak() {
  peak_ = 0;
  for (const Segment& segment : segments_) peak_ += segment.top;
}

int64_t Allocator::footprint(int64_t bytes) const {
  return round_up(bytes, kAlignment) + 2 * guard_bytes_;
}

std::byte* Allocator::take_hole(int64_t size) {
  Segment* home = nullptr;
  std::map<int64_t, int64_t>::iterator best;
  for (Segment& segment : segments_) {
    for (auto hole = segment.holes.begin(); hole != segment.holes.end(); ++hole) {
      if (hole->second >= size && (home == nullptr || hole->second < best->second)) {
        home = &segment;
        best = hole;
      }
    }
  }
  if (home == nullptr) return nullptr;

  const auto [offset, room] = *best;
  home->holes.erase(best);
  if (room > size) home->holes.emplace(offset + size, room - size);
  return home->base + offset;
}

std::byte* Allocator::take_top(int64_t size) {
  std::byte* block = nullptr;
  int64_t needed = 0;
  for (Segment& segment : segments_) {
    if (block == nullptr && segment.size - segment.top >= size) {
      block = segment.base + segment.top;
      segment.top += size;
    }
    needed += segment.top;
  }
  peak_ = std::max(peak_, needed);
  return block;
}

void Allocator::grow(int64_t size) {
  if (add_segment(std::max(size, kMinGrowth))) return;
  trim();
  if (add_segment(size)) return;
  throw OutOfMemory(
      "out of memory on {}: {} more are needed, with {} in use and {} reserved; the limit is {} "
      "and the device has {} free",
      driver_.info().name, format_bytes(size), format_bytes(in_use_), format_bytes(reserved_),
      format_bytes(options_.limit), format_bytes(driver_.free_bytes()));
}

bool Allocator::add_segment(int64_t size) {
  if (size > options_.limit - reserved_) return false;
  std::byte* const base = driver_.allocate(size);
  if (base == nullptr) return false;
  segments_.push_back({.base = base, .size = size});
  reserved_ += size;
  return true;
}

void Allocator::trim() {
  std::erase_if(segments_, [this](const Segment& segment) {
    if (segment.top > 0) return false;
    driver_.release(segment.base, segment.size);
    reserved_ -= segment.size;
    return true;
  });
}

void Allocator::free(std::byte* data, int64_t bytes) noexcept {
  if (check_) check_->on_free(data, bytes);
  std::byte* const block = data - guard_bytes_;
  Segment& segment = *std::ranges::find_if(
      segments_, [&](const Segment& s) { return block >= s.base && block < s.base + s.size; });
  int64_t begin = block - segment.base;
  int64_t end = begin + footprint(bytes);
  in_use_ -= end - begin;

  auto next = segment.holes.lower_bound(begin);
  if (next != segment.holes.end() && next->first == end) {
    end += next->second;
    next = segment.holes.erase(next);
  }
  if (next != segment.holes.begin()) {
    if (const auto before = std::prev(next); before->first + before->second == begin) {
      begin = before->first;
      segment.holes.erase(before);
    }
  }
  if (end == segment.top) {
    segment.top = begin;
  } else {
    segment.holes.emplace(begin, end - begin);
  }
}

}  // namespace unet
