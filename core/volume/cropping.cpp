#include "core/volume/cropping.h"

#include <algorithm>
#include <vector>

namespace unet {
namespace {

enum : uint8_t { kOutside, kInside, kUnreached };

/// Marks the unreached voxels that faces join to `seed` as outside, a run of a row at a time.
void flood(Volume<uint8_t>& mask, const Index3& seed) {
  std::vector<Index3> pending{seed};
  while (!pending.empty()) {
    const auto [z, y, x] = pending.back();
    pending.pop_back();
    uint8_t* const row = mask.row(z, y);
    if (row[x] != kUnreached) continue;
    Interval run{x, x + 1};
    while (run.first > 0 && row[run.first - 1] == kUnreached) --run.first;
    while (run.end < mask.size[2] && row[run.end] == kUnreached) ++run.end;
    std::fill(row + run.first, row + run.end, kOutside);

    for (const auto& [nz, ny] : {std::pair{z - 1, y}, {z + 1, y}, {z, y - 1}, {z, y + 1}}) {
      if (nz < 0 || nz >= mask.size[0] || ny < 0 || ny >= mask.size[1]) continue;
      const uint8_t* const beside = mask.row(nz, ny);
      for (int64_t i = run.first; i < run.end; ++i) {
        if (beside[i] == kUnreached && (i == run.first || beside[i - 1] != kUnreached))
          pending.push_back({nz, ny, i});
      }
    }
  }
}

}  // namespace

Box nonzero_box(const Scan& scan) {
  const Index3& size = scan.size();
  Box box{{{size[0], 0}, {size[1], 0}, {size[2], 0}}};
  const auto include = [&](int axis, int64_t first, int64_t end) {
    box[axis] = {std::min(box[axis].first, first), std::max(box[axis].end, end)};
  };
  for (const Volume<float>& channel : scan.channels) {
    for (int64_t z = 0; z < size[0]; ++z) {
      for (int64_t y = 0; y < size[1]; ++y) {
        const float* const row = channel.row(z, y);
        Interval run{0, size[2]};
        while (!run.empty() && row[run.first] == 0) ++run.first;
        while (!run.empty() && row[run.end - 1] == 0) --run.end;
        if (run.empty()) continue;
        include(0, z, z + 1);
        include(1, y, y + 1);
        include(2, run.first, run.end);
      }
    }
  }
  return box[0].empty() ? box_of(size) : box;
}

Volume<uint8_t> nonzero_mask(const Scan& scan) {
  const auto [depth, height, width] = scan.size();
  Volume<uint8_t> mask(scan.size(), kUnreached);
  for (const Volume<float>& channel : scan.channels) {
    std::ranges::transform(
        channel.values, mask.values, mask.values.begin(),
        [](float value, uint8_t state) { return value != 0 ? uint8_t{kInside} : state; });
  }
  for (int64_t z = 0; z < depth; ++z) {
    for (int64_t y = 0; y < height; ++y) {
      const bool on_face = z == 0 || z == depth - 1 || y == 0 || y == height - 1;
      for (int64_t x = 0; x < width; x += on_face ? 1 : std::max<int64_t>(width - 1, 1)) {
        if (mask.row(z, y)[x] == kUnreached) flood(mask, {z, y, x});
      }
    }
  }
  std::ranges::replace(mask.values, kUnreached, kInside);
  return mask;
}

template <class T>
Volume<T> cropped(Volume<T> volume, const Box& box, const Index3& order) {
  if (box == box_of(volume.size) && order == Index3{0, 1, 2}) return volume;
  Volume<T> part(permuted(size_of(box), order));
  const Index3 step = permuted(Index3{volume.size[1] * volume.size[2], volume.size[2], 1}, order);
  const T* const corner = volume.row(box[0].first, box[1].first) + box[2].first;
  for (int64_t z = 0; z < part.size[0]; ++z) {
    for (int64_t y = 0; y < part.size[1]; ++y) {
      const T* const from = corner + z * step[0] + y * step[1];
      T* const to = part.row(z, y);
      for (int64_t x = 0; x < part.size[2]; ++x) to[x] = from[x * step[2]];
    }
  }
  return part;
}

template Volume<float> cropped(Volume<float>, const Box&, const Index3&);
template Volume<uint8_t> cropped(Volume<uint8_t>, const Box&, const Index3&);

}  // namespace unet
