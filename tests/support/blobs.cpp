#include "tests/support/blobs.h"

#include <cmath>
#include <vector>

#include "core/file.h"
#include "core/format.h"
#include "core/random.h"

namespace unet::test {
namespace {

void write_nrrd(const std::filesystem::path& path, const Index3& size, const std::string& voxels) {
  std::filesystem::create_directories(path.parent_path());
  write_file(path, fmt::format("NRRD0004\ntype: uint8\ndimension: 3\nsizes: {} {} {}\n"
                               "spacings: 1 1 1\nencoding: raw\n\n{}",
                               size[2], size[1], size[0], voxels));
}

std::string blob(const Index3& size, const Random& random) {
  std::string labels(voxels_in(size), 0);
  for (int64_t i = 0; i < std::ssize(labels); ++i) {
    const Index3 voxel{i / (size[1] * size[2]), i / size[2] % size[1], i % size[2]};
    double square = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double place =
          (static_cast<double>(voxel[axis]) + 0.5) / static_cast<double>(size[axis]);
      square += std::pow(place - 0.4 - 0.2 * random.uniform(axis), 2);
    }
    labels[i] = static_cast<char>(int{square < 0.17} + int{square < 0.07});
  }
  return labels;
}

}  // namespace

void write_blobs(const std::filesystem::path& folder, const BlobOptions& options) {
  std::filesystem::remove_all(folder);
  for (int index = 0; index < options.count; ++index) {
    const Random random = Random(options.seed).fork(index);
    std::string labels = blob(options.size, random);
    for (int channel = 0; channel < options.channels; ++channel) {
      const Random noise = random.fork(channel);
      std::string image = labels;
      for (size_t i = 0; i < image.size(); ++i)
        image[i] = static_cast<char>(10 + 40 * labels[i] + noise.bits(i) % 16);
      write_nrrd(folder / fmt::format("imagesTr/case_{}_{:04}.nrrd", index, channel), options.size,
                 image);
    }
    if (options.ignores) std::fill_n(labels.begin(), options.size[1] * options.size[2], 3);
    write_nrrd(folder / fmt::format("labelsTr/case_{}.nrrd", index), options.size, labels);
  }
  std::vector<std::string> channels(options.channels);
  for (int c = 0; c < options.channels; ++c) channels[c] = fmt::format(R"("{}": "MRI")", c);
  write_file(
      folder / "dataset.json",
      fmt::format(R"({{"channel_names": {{{}}}, {}, "numTraining": {}, "file_ending": ".nrrd"}})",
                  joined(channels), options.labels, options.count));
}

}  // namespace unet::test
