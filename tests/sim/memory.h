#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace unet::sim {

/// Device and pinned memory. A device pointer is an address that the host cannot touch; the bytes
/// lie elsewhere, and only work on a stream of the owning device is given their real address.
class Memory {
 public:
  /// Null if the device's `capacity` would be exceeded.
  void* allocate(int device, int64_t bytes, int64_t capacity);
  void free(void* pointer);
  int64_t used(int device) const;

  void* allocate_pinned(int64_t bytes);
  void free_pinned(void* pointer);
  bool is_pinned(const void* pointer, int64_t bytes) const;

  bool is_device_pointer(const void* pointer) const { return find(blocks_, pointer) != nullptr; }

  /// Where the bytes really are. Throws Refusal unless all lie in one allocation of `device`.
  std::byte* translate(int device, const void* pointer, int64_t bytes) const;

 private:
  struct Block {
    int device;
    int64_t bytes;
    std::byte* backing;
  };
  using Blocks = std::map<const std::byte*, Block>;

  static const Blocks::value_type* find(const Blocks& blocks, const void* pointer);

  Blocks blocks_;
  Blocks pinned_;
};

}  // namespace unet::sim
