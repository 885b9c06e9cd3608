#pragma once

#include <string>
#include <vector>

#include "data/cache/cache.h"
#include "data/image/raster.h"

namespace unet::data {

// An image as an entry of the cache, with some notes after it. Its pixels lie in blocks, so a
// window of any image costs a few reads of little more than its own size.

class CachedRasterWriter {
 public:
  CachedRasterWriter(Cache& cache, const std::string& key, const RasterInfo& info);

  void add_row(const std::byte* row);
  void commit(const std::string& notes);

 private:
  RasterInfo info_;
  Cache::Draft draft_;
  std::vector<std::byte> blocks_;  // One row of them.
  int64_t rows_ = 0;
};

class CachedRaster {
 public:
  explicit CachedRaster(Cache::Entry entry);

  Raster read(const Rect& part) const;
  std::string notes() const;

 private:
  Cache::Entry entry_;
  RasterInfo info_;
};

}  // namespace unet::data
