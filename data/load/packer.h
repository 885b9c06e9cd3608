#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>
#include "data/cache/store.h"
#include "data/image/mask.h"
#include "data/load/requests.h"

namespace unet::data {

/// Lays a batch out in one buffer of bytes: a table of kernels::PackedItem for the inputs; then one
/// for the image targets, whose offsets count from its own start, or else any I64 labels and seeds;
/// and then the pixels.
class Packer {
 public:
  struct BatchLayout {
    int64_t bytes = 0;
    std::vector<std::function<void()>>
        jobs;  ///< One for each item, to fill its pixels in, on any thread.
  };

  explicit Packer(const Dataset& dataset);

  static int64_t table_bytes(int64_t items) { return items * int64_t{sizeof(kernels::PackedItem)}; }

  /// Room for any batch of up to so many items.
  int64_t capacity(int64_t items) const;

  /// Writes all but the pixels. With no memory, it only counts.
  BatchLayout plan(std::span<const Request> requests, std::byte* memory);

 private:
  /// One side of one item.
  struct Picture {
    Rect part;  ///< Of its canvas.
    kernels::PackedItem entry;
    int64_t bytes = 0;
  };

  int64_t header_bytes(int64_t items) const;
  Picture place(const Request& request, Side side, int64_t offset) const;
  void fill(const Request& request, const Picture& input, const Picture& target, std::byte* memory);

  const Dataset& dataset_;
  Store store_;
  Labeller labeller_;
};

}  // namespace unet::data
