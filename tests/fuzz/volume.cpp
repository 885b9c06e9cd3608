#include <cstdlib>

#include "data/volumes/volume_file.h"
#include "tests/fuzz/target.h"

// NIfTI and NRRD. What is read must have as many voxels as its header says.
void unet::test::fuzz(std::string_view bytes) {
  const std::filesystem::path file = as_file(bytes);
  const data::VolumeHeader header = data::read_volume_header(file);
  if (header.format == data::VolumeFormat::kTiff) return;  // The target `image` has those.
  for (const Volume<float>& channel : data::read_scan({&file, 1}).channels) {
    if (std::ssize(channel.values) != voxels_in(header.size)) std::abort();
  }
  data::read_mask(file);
}
