#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace unet::data {

/// Of the patches of one value: its pixels that touch, at a side or a corner.
struct PatchCounts {
  static constexpr int64_t kMinObjectPixels = 4;  ///< Fewer are a speck.

  int64_t all = 0;
  int64_t seen = 0;     ///< Those of which the network sees some pixel.
  int64_t objects = 0;  ///< Those that are no specks.
  int64_t erased = 0;   ///< Of these, those of which it sees none.
  int64_t solid = 0;    ///< The squares of 2×2 pixels in them. A line has none.

  PatchCounts& operator+=(const PatchCounts& other);
};

/// Counts patches from runs that come in reading order. It holds only two rows of those.
class PatchCounter {
 public:
  void add(int64_t y, int64_t first, int64_t end, bool seen);
  PatchCounts finish();

 private:
  struct Run {
    int64_t first;
    int64_t end;
    int64_t patch;
  };
  struct Patch {
    int64_t parent;
    int64_t pixels;
    bool seen;
  };

  int64_t root(int64_t patch);
  void join(int64_t a, int64_t b);
  /// Counts the patches that the last row has not continued, and renumbers the rest.
  void end_row();

  std::vector<Run> above_, row_;
  std::vector<Patch> patches_, continued_;
  std::vector<int64_t> numbers_;
  std::size_t next_above_ = 0;
  int64_t y_ = -1;
  PatchCounts counts_;
};

}  // namespace unet::data
