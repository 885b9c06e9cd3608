#include "kernels/volume/resample.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "kernels/map.h"
#include "kernels/math/volume/resample.h"

namespace unet::kernels {
namespace {

/// Output slices at a time: about so many voxels of the input or the output, whichever are more.
int64_t slab_depth(const Index3& from, const Index3& to) {
  constexpr int64_t kSlabVoxels = int64_t{1} << 22;
  const int64_t slice = std::max(from[1], to[1]) * std::max(from[2], to[2]);
  return std::max<int64_t>(kSlabVoxels / (slice * ceil_div(from[0], to[0])), 1);
}

/// For each output along the nearest axis, the range of its slice. Without such an axis, the whole
/// image's for each output along the first.
std::vector<ValueRange> output_ranges(const Volume<float>& image, int nearest_axis,
                                      const std::vector<SplineTaps>& taps) {
  constexpr float kHuge = std::numeric_limits<float>::max();
  std::vector<ValueRange> own(nearest_axis < 0 ? 1 : image.size[nearest_axis], {kHuge, -kHuge});
  for (int64_t z = 0; z < image.size[0]; ++z) {
    for (int64_t y = 0; y < image.size[1]; ++y) {
      const std::span row(image.row(z, y), image.size[2]);
      const auto widen = [](ValueRange range, float value) {
        return ValueRange{std::min(range.min, value), std::max(range.max, value)};
      };
      if (nearest_axis == 2) {
        std::ranges::transform(own, row, own.begin(), widen);
      } else {
        ValueRange& range = own[nearest_axis == 0 ? z : nearest_axis == 1 ? y : 0];
        range = std::accumulate(row.begin(), row.end(), range, widen);
      }
    }
  }
  std::vector<ValueRange> ranges(taps.size());
  for (size_t i = 0; i < taps.size(); ++i) ranges[i] = own[nearest_axis < 0 ? 0 : taps[i].first];
  return ranges;
}

void copy_rows(const float* from, int64_t from_pitch, float* to, int64_t to_pitch, Shape rows) {
  for (int64_t row = 0; row < rows.pixels(); ++row)
    std::copy_n(from + row * from_pitch, rows.c, to + row * to_pitch);
}

}  // namespace

Volume<float> resample_image(Context& context, const Volume<float>& image, const Index3& size,
                             int nearest_axis) {
  std::array<std::vector<SplineTaps>, 3> taps;
  std::array<Tensor, 3> tables;
  for (int axis = 0; axis < 3; ++axis) {
    taps[axis] = spline_taps(image.size[axis], size[axis], axis == nearest_axis);
    tables[axis] = upload_table(context, taps[axis]);
  }
  const int range_axis = std::max(nearest_axis, 0);
  const Tensor ranges = upload_table(context, output_ranges(image, nearest_axis, taps[range_axis]));

  Stream& stream = context.stream();
  Volume<float> result(size);
  std::vector<float> staged;
  const int64_t depth = slab_depth(image.size, size);
  for (int64_t first = 0; first < size[0]; first += depth) {
    const int64_t slices = std::min(depth, size[0] - first);
    const SplineTaps& last = taps[0][first + slices - 1];
    const SlabStarts slab{taps[0][first].first, first};
    Shape shape{1, last.first + last.count - slab.in, image.size[1], image.size[2]};
    Tensor x = Tensor::empty(context, shape, DType::kF32);
    staged.assign(x.view().elements(), 0);
    copy_rows(image.row(slab.in, 0), shape.c, staged.data(), padded(shape.c), shape);
    x.write(staged);

    for (const bool along_depth : {true, false}) {
      (along_depth ? shape.h : shape.w) = along_depth ? slices : size[1];
      const Tensor y = Tensor::empty(context, shape, DType::kF32);
      Map<math::SplineDown>::run(stream, {shape}, x.view(), tables[along_depth ? 0 : 1].view(),
                                 along_depth, slab, y.mutable_view());
      x = y;
    }
    shape.c = size[2];
    const Tensor y = Tensor::empty(context, shape, DType::kF32);
    Map<math::SplineAcross>::run(stream, {shape}, x.view(), tables[2].view(), ranges.view(),
                                 range_axis, slab, y.mutable_view());
    staged.resize(y.view().elements());
    y.read(std::as_writable_bytes(std::span(staged)));
    copy_rows(staged.data(), padded(shape.c), result.row(first, 0), shape.c, shape);
  }
  return result;
}

LabelVolume resample_labels(Context& context, const LabelVolume& labels, const Index3& size,
                            int nearest_axis) {
  std::array<std::vector<LinearTap>, 3> taps;
  std::array<Tensor, 3> tables;
  for (int axis = 0; axis < 3; ++axis) {
    taps[axis] = linear_taps(labels.size[axis], size[axis], axis == nearest_axis);
    tables[axis] = upload_table(context, taps[axis]);
  }
  LabelVolume result(size);
  const int64_t depth = slab_depth(labels.size, size);
  for (int64_t first = 0; first < size[0]; first += depth) {
    const Shape to{std::min(depth, size[0] - first), size[1], size[2], 1};
    const SlabStarts slab{taps[0][first].low, first};
    const Shape from{taps[0][first + to.n - 1].high + 1 - slab.in, labels.size[1], labels.size[2],
                     1};
    const Tensor x = Tensor::empty(context, from, DType::kU8);
    const Tensor y = Tensor::empty(context, to, DType::kU8);
    x.write(std::as_bytes(std::span(labels.row(slab.in, 0), from.pixels())));
    Map<math::ResampleLabels>::run(context.stream(), {to}, x.view(), tables[0].view(),
                                   tables[1].view(), tables[2].view(), slab, y.mutable_view());
    y.read(std::as_writable_bytes(std::span(result.row(first, 0), to.pixels())));
  }
  return result;
}

}  // namespace unet::kernels
