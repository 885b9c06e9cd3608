#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "core/driver.h"
#include "core/immovable.h"
#include "core/stream.h"
#include "core/view.h"

namespace unet {

class Allocator;
class MemoryCheck;

/// Owns a block of device memory, and returns it to its allocator.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  std::byte* data() const { return data_; }
  int64_t bytes() const { return bytes_; }
  View view(Shape shape, DType dtype) const { return {data_, shape, dtype}; }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  friend class Allocator;
  Buffer(Allocator& owner, std::byte* data, int64_t bytes)
      : owner_(&owner), data_(data), bytes_(bytes) {}

  Allocator* owner_ = nullptr;
  std::byte* data_ = nullptr;
  int64_t bytes_ = 0;
};

/// A best-fit arena, ordered on one stream: a freed block may be handed out again at once, because
/// whatever uses it next is queued behind whatever used it last. Another stream may use a block
/// only between events that tie it to that order. One thread at a time.
///
/// The open end of a segment is used only when no hole fits. Where a block lands therefore does not
/// depend on the arena's size, and the peak of a plan is exactly the arena that the real run needs.
class Allocator : Immovable {
 public:
  static constexpr int64_t kAlignment = 256;

  struct Options {
    int64_t limit = 0;   ///< The most to take from the driver.
    bool check = false;  ///< See MemoryCheck.
  };

  Allocator(Driver& driver, Stream& stream, const Options& options);
  ~Allocator();

  /// Takes a segment from the driver now, so that later requests need not.
  void reserve(int64_t bytes);

  /// Grows the arena if it must; throws OutOfMemory if it cannot.
  Buffer allocate(int64_t bytes);

  /// Gives the segments that hold no block back to the driver.
  void trim();

  /// In check mode, throws if a block freed so far was written out of bounds.
  void verify();

  int64_t limit() const { return options_.limit; }
  int64_t in_use() const { return in_use_; }
  int64_t reserved() const { return reserved_; }
  /// The most of the arena that was ever needed, holes between blocks included.
  int64_t peak() const { return peak_; }
  void reset_peak();

 private:
  friend class Buffer;

  struct Segment {
    std::byte* base = nullptr;
    int64_t size = 0;
    int64_t top = 0;                   // Everything from here on is free.
    std::map<int64_t, int64_t> holes;  // Offset to size, below top; never adjacent.
  };

  int64_t footprint(int64_t bytes) const;
  std::byte* take_hole(int64_t size);
  std::byte* take_top(int64_t size);
  void grow(int64_t size);
  bool add_segment(int64_t size);
  void free(std::byte* data, int64_t bytes) noexcept;

  Driver& driver_;
  Options options_;
  int64_t guard_bytes_;
  std::unique_ptr<MemoryCheck> check_;
  std::vector<Segment> segments_;
  int64_t in_use_ = 0;
  int64_t reserved_ = 0;
  int64_t peak_ = 0;
};

}  // namespace unet
