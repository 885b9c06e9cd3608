#pragma once

#include <vector>

#include "kernels/volume/preprocess.h"
#include "kernels/volume/taps.h"
#include "nn/volume/window_grid.h"

namespace unet {

/// Blends windows' logits, and turns them into labels on the scan's own grid. It holds only the
/// slices that windows still touch, in a ring: a patch's depth, and one more to interpolate with.
class LogitSlab {
 public:
  /// It labels those `rows` of each slice of the cropped scan, in the plans' order of axes.
  /// `labels` has the scan's original size, and is null on a plan device. All must outlive it.
  LogitSlab(Context& context, const VolumePlans& plans, const ScanGeometry& geometry,
            const WindowGrid& grid, Interval rows, LabelVolume* labels);

  /// Those that it is to be given, in order.
  std::vector<Index3> windows() const { return grid_.windows_in(ring_rows_); }

  void add(const Tensor& logits, const Index3& window);
  /// After the last window.
  void finish() { label_slices(grid_.size[0]); }

 private:
  /// Labels all that need no slice of the ring from `end` on.
  void label_slices(int64_t end);
  void put_back(const std::vector<uint8_t>& some, Interval slices) const;

  Context& context_;
  const VolumePlans& plans_;
  const ScanGeometry& geometry_;
  const WindowGrid& grid_;
  Interval rows_;
  Interval ring_rows_;
  LabelVolume* labels_;
  std::vector<kernels::LinearTap> depth_taps_;
  std::array<Tensor, 3> taps_;
  Tensor weights_, paint_order_, ring_;
  int64_t cleared_ = 0;   // The network's slices that the ring has been readied for.
  int64_t labelled_ = 0;  // The scan's slices that are done.
};

}  // namespace unet
