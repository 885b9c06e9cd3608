#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "nn/objects/object_map.h"

namespace unet {

/// The earlier neighbours that are in a pixel's object, as bits.
enum Link : uint8_t { kLinkLeft = 1, kLinkUpLeft = 2, kLinkUp = 4, kLinkUpRight = 8 };

/// Links each pixel to those of its eight neighbours that have its key. `above` is empty for the
/// first row.
void link_equal_keys(std::span<const uint32_t> above, std::span<const uint32_t> keys,
                     std::span<uint8_t> links);

/// Finds the connected components of one layer, a row at a time. Its memory grows with their
/// number, and not with the image's height.
class ComponentFinder {
 public:
  explicit ComponentFinder(int64_t width) : above_(width), here_(width) {}

  /// Only the links of objects' pixels are read, and those lead to objects' pixels.
  void add_row(std::span<const Decision> row, std::span<const uint8_t> links);

  /// Once. It adds the layer to `map`, with the objects of at least `min_area` pixels.
  void finish(int64_t min_area, ObjectMap& map);

 private:
  struct Sums {
    int64_t area = 0;
    int64_t x = 0;
    int64_t y = 0;
    int64_t probability = 0;
    Interval rows, columns;
    uint8_t label = 0;
    int64_t lead = 0;  ///< By which `label` wins Boyer and Moore's vote.

    void add(const Sums& other);
  };

  uint32_t root_of(uint32_t number);
  uint32_t join(uint32_t number, uint32_t other);
  /// The provisional number of pixels that are linked to each other.
  uint32_t number_for(std::span<const uint8_t> links, Interval columns);
  void add_run(std::span<const Decision> row, Interval columns, uint32_t number);

  ObjectLayer layer_;
  std::vector<uint32_t> parents_{0};         // By provisional number. A parent's is lower.
  std::unordered_map<uint32_t, Sums> sums_;  // Of the roots.
  std::vector<uint32_t> above_, here_;
  std::vector<ObjectRun> runs_;
};

}  // namespace unet
