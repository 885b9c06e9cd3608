#include "data/patches/patch_dump.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "core/file.h"
#include "core/format.h"
#include "data/encode/overlay.h"
#include "data/encode/png.h"
#include "data/load/dump.h"
#include "data/patches/patch_loader.h"

namespace unet::data {
namespace {

/// The slices side by side, in rows, as grey(voxel) gives them.
template <class Grey>
Raster sheet_of(const Index3& size, const Grey& grey) {
  const auto across = static_cast<int64_t>(std::ceil(std::sqrt(size[0])));
  Raster sheet{{{ceil_div(size[0], across) * size[1], across * size[2]}}};
  for (int64_t voxel = 0; voxel < voxels_in(size); ++voxel) {
    const int64_t z = voxel / size[2] / size[1];
    sheet.row(z / across * size[1] +
              voxel / size[2] % size[1])[z % across * size[2] + voxel % size[2]] =
        static_cast<std::byte>(grey(voxel));
  }
  return sheet;
}

/// From black at its lowest value to white at its highest.
Raster channel_sheet(const Index3& size, const std::vector<float>& values, int64_t channel) {
  const int64_t pitch = std::ssize(values) / voxels_in(size);
  float low = values[channel];
  float high = low;
  for (int64_t at = channel; at < std::ssize(values); at += pitch) {
    low = std::min(low, values[at]);
    high = std::max(high, values[at]);
  }
  return sheet_of(size, [&](int64_t voxel) {
    return high > low ? std::lround(255 * (values[voxel * pitch + channel] - low) / (high - low))
                      : 0;
  });
}

}  // namespace

void dump_patches(CaseStore& store, int threads, const std::filesystem::path& folder) {
  const VolumeDataset& dataset = store.dataset();
  for (const VolumeCase& one : dataset.cases) {
    require_dump_apart(one.images, folder);
    require_dump_apart({&one.mask, 1}, folder);
  }
  std::vector<int64_t> cases = dataset.train;
  cases.insert(cases.end(), dataset.valid.begin(), dataset.valid.end());

  Context context(Device::cpu({.threads = threads}), {});
  PatchLoader loader(context, store, 1, {});
  loader.start({std::ssize(cases), [&](int64_t batch) {
                  return std::vector{PatchRequest::middle(store.plans(), cases[batch])};
                }});
  for (const int64_t index : cases) {
    const std::string& name = dataset.cases[index].name;
    const StagedPatches patch = loader.send();
    const std::vector<float> values = patch.images({0, 1}).read<float>();
    for (int64_t c = 0; c < patch.channels; ++c) {
      const std::string ending = patch.channels > 1 ? fmt::format("_{:04}.png", c) : ".png";
      write_png(folder / "images" / (name + ending), channel_sheet(patch.size, values, c));
    }
    const std::vector<uint8_t> labels = patch.labels().read<uint8_t>();
    const Raster target = sheet_of(patch.size, [&](int64_t voxel) { return labels[voxel]; });
    write_png(folder / "targets" / (name + ".png"), target);
    write_png(folder / "overlays" / (name + ".png"),
              overlay_of(channel_sheet(patch.size, values, 0), target.samples<uint8_t>()));
  }
  std::string valid_list;
  for (const int64_t index : dataset.valid) valid_list += dataset.cases[index].name + '\n';
  write_file(folder / "valid.txt", valid_list);
}

}  // namespace unet::data
