#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <semaphore>
#include <span>
#include <string>
#include <vector>

#include "data/cache/cache.h"
#include "data/patches/stored_case.h"
#include "data/volumes/volume_dataset.h"

namespace unet::data {

/// Gives the cases of a surveyed data set as the plans prepare them.
///
/// The first call for a case prepares it, and leaves it in the cache. With no room there, it is
/// prepared each time, to the same bytes. Any thread may call; faults of files are thrown as
/// InputErrors. It refers to the data set, the plans and the cache, and opens nothing until asked.
class CaseStore : Immovable {
 public:
  CaseStore(const VolumeDataset& dataset, const VolumePlans& plans, Cache& cache);

  const VolumeDataset& dataset() const { return dataset_; }
  const VolumePlans& plans() const { return plans_; }

  /// Of a prepared case.
  Index3 size_of(int64_t index) const;
  /// What all training and validation cases take in the cache, but for a few percent.
  int64_t bytes() const;

  /// `threads` prepare it, if need be.
  StoredCase open(int64_t index, int threads = 1);

  /// Prepares those of these cases that the cache lacks, until it is full. That is optional, but
  /// uses more threads than a loader can.
  void fill(std::span<const int64_t> cases, int threads,
            const std::function<void(int64_t done, int64_t count)>& progress = {});

 private:
  int64_t max_at_once() const;
  std::string key_of(int64_t index) const;
  PreparedScan prepare(int64_t index, int threads) const;

  const VolumeDataset& dataset_;
  const VolumePlans& plans_;
  Cache& cache_;
  std::vector<std::mutex> making_;     // By case, so that two threads do not prepare one.
  std::counting_semaphore<> at_once_;  // Keeps huge cases from filling the host's memory.
};

}  // namespace unet::data
