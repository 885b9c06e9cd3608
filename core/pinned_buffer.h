#pragma once

#include <cstddef>
#include <cstdint>

#include "core/driver.h"
#include "core/immovable.h"

namespace unet {

/// Host memory that a stream can read or write while the host goes on.
class PinnedBuffer : Immovable {
 public:
  PinnedBuffer(Driver& driver, int64_t bytes)
      : driver_(driver), data_(driver.allocate_pinned(bytes)) {}
  ~PinnedBuffer() { driver_.release_pinned(data_); }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  Driver& driver_;
  std::byte* data_;
};

}  // namespace unet
