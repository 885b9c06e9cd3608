#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/random.h"
#include "data/cache/cache.h"
#include "kernels/volume/preprocess.h"

namespace unet::data {

/// What a voxel takes: its fp32 values and its label.
constexpr int64_t voxel_bytes(int64_t channels) { return channels * 4 + 1; }

/// A prepared case as the cache keeps it: in blocks, so that any box is a few small reads, and with
/// a sample of the voxels of each class. Values are fp32, as they were prepared.
class StoredCase {
 public:
  /// For each class, as in nnU-Net.
  static constexpr int64_t kMaxLocations = 10'000;

  StoredCase(const VolumePlans& plans, Cache::Entry entry);
  /// Puts it into the cache, or else holds the same bytes in memory.
  static StoredCase keep(const VolumePlans& plans, const PreparedScan& scan, Cache& cache,
                         const std::string& key);

  const Index3& size() const { return size_; }
  bool is_cached() const { return entry_.has_value(); }

  /// A voxel of one of the foreground classes or regions that it has, each as likely as another.
  std::optional<Index3> foreground_voxel(const Random& random) const;
  /// One without the ignore label. There is none if the plans have no such label.
  std::optional<Index3> annotated_voxel(const Random& random) const;

  /// A box within the case. `values` gets one channel after the other.
  void read(const Box& box, float* values, uint8_t* labels) const;

 private:
  StoredCase(const VolumePlans& plans, std::optional<Cache::Entry> entry,
             std::vector<std::byte> bytes);

  void read(int64_t offset, std::span<std::byte> bytes) const;
  Index3 voxel_of(size_t group, const Random& random) const;

  std::optional<Cache::Entry> entry_;
  std::vector<std::byte> bytes_;  // If there is no entry.
  int64_t channels_;
  Index3 block_;
  Index3 size_{};
  /// Where each class's locations start, then the annotated voxels', and then the blocks; in words.
  std::vector<int64_t> starts_;
};

}  // namespace unet::data
