#include "tools/predict/slice_overlay.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "data/encode/overlay.h"

namespace unet::tools {
namespace {

constexpr int64_t kSlicesInRow = 5;
constexpr int64_t kLongestSide = 320;
constexpr int64_t kGap = 4;

Box labelled_box(const LabelVolume& labels) {
  const Index3& size = labels.size;
  Box box{{{size[0], 0}, {size[1], 0}, {size[2], 0}}};
  for (Index3 at{}; at[0] < size[0]; ++at[0]) {
    for (at[1] = 0; at[1] < size[1]; ++at[1]) {
      for (at[2] = 0; at[2] < size[2]; ++at[2]) {
        if (labels.row(at[0], at[1])[at[2]] == 0) continue;
        for (int axis = 0; axis < 3; ++axis)
          box[axis] = {std::min(box[axis].first, at[axis]), std::max(box[axis].end, at[axis] + 1)};
      }
    }
  }
  return box[0].empty() ? box_of(size) : box;
}

/// Black and white are the 1st and 99th percentiles of a sample.
std::pair<float, float> grey_range(const std::vector<float>& values) {
  std::vector<float> sample;
  for (size_t i = 0; i < values.size(); i += values.size() / 65537 | 1) sample.push_back(values[i]);
  std::ranges::sort(sample);
  return {sample[sample.size() / 100], sample[sample.size() - 1 - sample.size() / 100]};
}

}  // namespace

data::Raster slice_overlay(const Volume<float>& image, const LabelVolume& labels,
                           const Spacing& spacing) {
  Spacing lengths = spacing;
  for (int axis = 0; axis < 3; ++axis) lengths[axis] *= static_cast<double>(image.size[axis]);
  Index3 shown{};
  for (int axis = 0; axis < 3; ++axis)
    shown[axis] =
        std::max(std::llround(kLongestSide * lengths[axis] / std::ranges::max(lengths)), 1LL);
  const int64_t cell = std::max(shown[1], shown[2]) + kGap;
  data::Raster sheet{{{shown[1] + 2 * (shown[0] + kGap), kSlicesInRow * cell - kGap}, 3}};
  std::ranges::fill(sheet.pixels, std::byte{});

  const Box box = labelled_box(labels);
  const auto [black, white] = grey_range(image.values);
  int64_t top = 0;
  for (const auto& [normal, down, across] : {Index3{0, 1, 2}, Index3{1, 0, 2}, Index3{2, 0, 1}}) {
    std::vector<uint8_t> row(shown[across]);
    for (int64_t slice = 0; slice < kSlicesInRow; ++slice) {
      Index3 at{};
      at[normal] = box[normal].first + nearest(slice, box[normal].size(), kSlicesInRow);
      for (int64_t y = 0; y < shown[down]; ++y) {
        // The last slice of a file is the top of most scans.
        at[down] = nearest(down == 0 ? shown[0] - 1 - y : y, image.size[down], shown[down]);
        const std::span rgb(&sheet.pixels[3 * ((top + y) * sheet.info.extent.w + slice * cell)],
                            3 * row.size());
        for (int64_t x = 0; x < shown[across]; ++x) {
          at[across] = nearest(x, image.size[across], shown[across]);
          const float value = image.row(at[0], at[1])[at[2]];
          const float grey = value <= black  ? 0
                             : value < white ? (value - black) / (white - black)
                                             : 1;
          std::fill_n(&rgb[3 * x], 3, static_cast<std::byte>(std::lround(255 * grey)));
          row[x] = labels.row(at[0], at[1])[at[2]];
        }
        data::tint(row, rgb);
      }
    }
    top += shown[down] + kGap;
  }
  return sheet;
}

}  // namespace unet::tools
