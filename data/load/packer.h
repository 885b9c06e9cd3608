#pragma once

#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "data/cache/store.h"
#include "data/load/requests.h"

namespace unet::data {

class Targets;

/// Lays a batch out in one buffer of bytes: a table of kernels::PackedItem for the inputs, the
/// Targets' header, and then each item's pixels.
class Packer {
 public:
  struct BatchLayout {
    int64_t bytes = 0;
    /// One for each item, to write it, on any thread.
    std::vector<std::function<void()>> jobs;
  };

  /// One side of one item.
  struct Picture {
    Rect part;  ///< Of its canvas.
    kernels::PackedItem entry;
  };

  /// Where one item goes.
  struct Slot {
    std::byte* memory = nullptr;  ///< The batch's.
    int64_t index = 0;
    int64_t items = 0;  ///< In the batch.
    int64_t end = 0;    ///< The offset after all that has been placed.
    Picture input, target;

    /// Takes the Targets' header as an array of T.
    template <class T>
    void put_in_header(int64_t position, const T& value) const {
      std::memcpy(memory + table_bytes(items) + position * sizeof value, &value, sizeof value);
    }
  };

  explicit Packer(const Dataset& dataset);

  static int64_t table_bytes(int64_t items) { return items * int64_t{sizeof(kernels::PackedItem)}; }
  /// Room for any batch of up to so many items.
  int64_t capacity(int64_t items) const;
  /// With no memory, it only counts.
  BatchLayout lay_out(std::span<const Request> requests, std::byte* memory);

  // For the Targets.
  const Dataset& dataset() const { return dataset_; }
  ItemStore& store() { return store_; }
  /// Places an image's levels at `end`, and moves that on.
  Picture place(const Request& request, Side side, int64_t& end) const;
  void copy_levels(const Request& request, Side side, const Slot& slot);

 private:
  int64_t header_bytes(int64_t items) const;
  /// With both sides placed from its `end` on.
  Slot filled(Slot slot, const Request& request) const;

  const Dataset& dataset_;
  const Targets& targets_;
  ItemStore store_;
};

}  // namespace unet::data
