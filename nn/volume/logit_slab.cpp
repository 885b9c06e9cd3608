#include "nn/volume/logit_slab.h"

#include <algorithm>

#include "kernels/volume/windows.h"

namespace unet {
namespace {

/// Logits on their way to labels take about so much, or one slice's.
constexpr int64_t kLabellingBytes = int64_t{16} << 20;

}  // namespace

LogitSlab::LogitSlab(Context& context, const VolumePlans& plans, const ScanGeometry& geometry,
                     const WindowGrid& grid, Interval rows, LabelVolume* labels)
    : context_(context),
      plans_(plans),
      geometry_(geometry),
      grid_(grid),
      rows_(rows),
      labels_(labels) {
  const auto taps_along = [&](int axis, int64_t first_held) {
    return kernels::linear_taps(geometry.resampled[axis], geometry.cropped[axis],
                                axis == geometry.nearest_axis_back,
                                grid.padding[axis] - first_held);
  };
  std::vector<kernels::LinearTap> down = taps_along(1, 0);
  ring_rows_ = {down[rows.first].low, down[rows.end - 1].high + 1};
  down = taps_along(1, ring_rows_.first);
  depth_taps_ = taps_along(0, 0);
  taps_ = {kernels::upload_table(context, depth_taps_),
           kernels::upload_table(context,
                                 std::vector(down.begin() + rows.first, down.begin() + rows.end)),
           kernels::upload_table(context, taps_along(2, 0))};
  weights_ = kernels::upload_table(context, grid.weights());
  if (const std::vector<int>& order = plans.labels.paint_order; !order.empty())
    paint_order_ = kernels::upload_table(context, std::vector<uint8_t>(order.begin(), order.end()));
  const int64_t depth = std::min(grid.patch[0] + 1, grid.size[0]);
  ring_ = Tensor::empty(context, {depth, ring_rows_.size(), grid.size[2], plans.labels.outputs()},
                        DType::kF32);
}

void LogitSlab::add(const Tensor& logits, const Index3& window) {
  Index3 corner = grid_.corner(window);
  label_slices(corner[0]);
  for (; cleared_ < corner[0] + grid_.patch[0]; ++cleared_)
    context_.stream().zero(ring_.mutable_view().image(cleared_ % ring_.shape().n));
  corner[1] -= ring_rows_.first;
  kernels::blend_window(context_.stream(), kernels::by_slices(logits.view(), grid_.patch),
                        weights_.view(), {corner, grid_.weights_of(window)}, ring_.mutable_view());
}

void LogitSlab::label_slices(int64_t end) {
  const int64_t ready = std::ranges::lower_bound(depth_taps_, end, {}, &kernels::LinearTap::high) -
                        depth_taps_.begin();
  const Shape slice = ring_.shape().with_batch(1).with_height(rows_.size());
  const Shape mask{1, rows_.size(), geometry_.cropped[2], 1};
  const int64_t at_once =
      std::max<int64_t>(kLabellingBytes / (slice.bytes(DType::kF32) + mask.pixels()), 1);
  while (labelled_ < ready) {
    const Interval some{labelled_, std::min(labelled_ + at_once, ready)};
    const Tensor logits = Tensor::empty(context_, slice.with_batch(some.size()), DType::kF32);
    const Tensor chosen = Tensor::empty(context_, mask.with_batch(some.size()), DType::kU8);
    kernels::interpolate_rows(context_.stream(), ring_.view(), taps_[0].view(), some.first,
                              taps_[1].view(), logits.mutable_view());
    kernels::choose_labels(context_.stream(), logits.view(), taps_[2].view(), paint_order_.view(),
                           chosen.mutable_view());
    if (labels_ != nullptr) put_back(chosen.read<uint8_t>(), some);
    labelled_ = some.end;
  }
}

void LogitSlab::put_back(const std::vector<uint8_t>& some, Interval slices) const {
  const Index3& size = geometry_.original;
  const Box& crop = geometry_.crop;
  const Index3 step = permuted(Index3{size[1] * size[2], size[2], 1}, plans_.transpose_forward);
  const int64_t width = geometry_.cropped[2];
  uint8_t* const corner = labels_->row(crop[0].first, crop[1].first) + crop[2].first;
  const uint8_t* from = some.data();
  for (int64_t z = slices.first; z < slices.end; ++z) {
    for (int64_t y = rows_.first; y < rows_.end; ++y, from += width) {
      uint8_t* const to = corner + z * step[0] + y * step[1];
      for (int64_t x = 0; x < width; ++x) to[x * step[2]] = from[x];
    }
  }
}

}  // namespace unet
