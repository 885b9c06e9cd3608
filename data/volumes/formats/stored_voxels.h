#pragma once

#include <cstdint>
#include <memory>

#include "data/decode/stored_number.h"
#include "data/volumes/formats/volume_reader.h"

namespace unet::data {

/// Voxels that follow each other in a file, as in NIfTI and NRRD.
struct StoredVoxels {
  int64_t offset = 0;  ///< Where the stream starts in the file.
  bool gzip = false;
  int64_t skip = 0;  ///< Bytes of the stream before the first voxel; -1 if the last one ends it.
  StoredNumber number;
  bool swapped = false;      ///< The byte order is not the host's.
  bool interleaved = false;  ///< A voxel's channels lie side by side.
  double slope = 1;
  double intercept = 0;
};

std::unique_ptr<VolumeReader> read_stored_voxels(VolumeHeader header, const StoredVoxels& stored);

}  // namespace unet::data
