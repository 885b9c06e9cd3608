#include "nn/volume/window_runner.h"

#include <algorithm>

#include "kernels/conv.h"
#include "kernels/volume/windows.h"

namespace unet {

WindowRunner::WindowRunner(Context& context, const Network& network,
                           const std::array<bool, 3>& mirror_axes)
    : context_(context), network_(network), mirrorings_(1), check_(context) {
  kernels::reserve_conv_workspace(context.stream());
  for (int axis = 0; axis < 3; ++axis) {
    const size_t before = mirrorings_.size();
    for (size_t i = 0; mirror_axes[axis] && i < before; ++i) {
      mirrorings_.push_back(mirrorings_[i]);
      mirrorings_.back()[axis] = true;
    }
  }
}

Tensor WindowRunner::logits(const PreparedScan& scan, const WindowGrid& grid,
                            std::span<const Index3> windows) {
  using kernels::by_slices;
  Stream& stream = context_.stream();
  const Shape shape = volume_shape(std::ssize(windows), grid.patch, std::ssize(scan.channels));
  const Tensor planes = upload(scan, grid, windows);
  const auto forward = [&](const kernels::Mirror& mirror) {
    const Tensor input = Tensor::empty(context_, shape, context_.activation_dtype());
    kernels::load_windows(stream, planes.view(), mirror,
                          by_slices(input.mutable_view(), grid.patch));
    return network_.forward(input);
  };

  Tensor mean;
  for (const std::array<bool, 3>& axes : mirrorings_) {
    const kernels::Mirror mirror{grid.patch[0], axes};
    const Tensor one = forward(mirror);
    if (mirrorings_.size() == 1) {
      mean = one;
      break;
    }
    const GradMode mode = mean.defined() ? GradMode::kAdd : GradMode::kOverwrite;
    if (!mean.defined()) mean = Tensor::empty(context_, one.shape(), DType::kF32);
    kernels::add_mirrored(stream, by_slices(one.view(), grid.patch), mirror,
                          1 / static_cast<float>(mirrorings_.size()),
                          {by_slices(mean.mutable_view(), grid.patch), mode});
  }
  check_.add(mean);
  return mean;
}

// The host cuts these windows while the device is still at work on the last ones.
Tensor WindowRunner::upload(const PreparedScan& scan, const WindowGrid& grid,
                            std::span<const Index3> windows) {
  const Index3& patch = grid.patch;
  const int64_t count = std::ssize(windows) * std::ssize(scan.channels) * voxels_in(patch);
  Tensor planes =
      Tensor::empty(context_, Shape::vector(count * int64_t{sizeof(float)}), DType::kU8);
  if (!context_.device().runs_kernels()) return planes;

  planes_.assign(count, 0);
  float* plane = planes_.data();
  for (const Index3& window : windows) {
    Index3 origin = grid.corner(window);
    Box part;
    for (int axis = 0; axis < 3; ++axis) {
      origin[axis] -= grid.padding[axis];
      part[axis] =
          Interval{0, scan.geometry.resampled[axis]}.from(origin[axis]).within({0, patch[axis]});
    }
    for (const Volume<float>& channel : scan.channels) {
      for (int64_t z = part[0].first; z < part[0].end; ++z) {
        for (int64_t y = part[1].first; y < part[1].end; ++y) {
          std::copy_n(channel.row(origin[0] + z, origin[1] + y) + (origin[2] + part[2].first),
                      part[2].size(), plane + (z * patch[1] + y) * patch[2] + part[2].first);
        }
      }
      plane += voxels_in(patch);
    }
  }
  planes.write(planes_);
  return planes;
}

}  // namespace unet
