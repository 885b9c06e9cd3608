// Kernels between a fine volume and a coarse one, each of whose voxels stands for a cell of the
// fine one's. The cells do not overlap, and leave nothing out.
#pragma once

#include "core/stream.h"
#include "core/view.h"
#include "core/volume/volume.h"

namespace unet::kernels {

struct Cells {
  Index3 size;
  Extent coarse;  ///< Of a slice.

  constexpr int64_t voxels() const { return voxels_in(size); }
  constexpr Extent fine() const { return {coarse.h * size[1], coarse.w * size[2]}; }
};

/// y: coarse; x: fine.
void average_cells(Stream& stream, const Cells& cells, ConstView x, View y);
void average_cells_backward(Stream& stream, const Cells& cells, ConstView dy, GradView dx);

/// y = concat(shuffled + bias, skip). `packed` is coarse, and has the padded channels of each of a
/// cell's voxels in turn. The bias is fp32, and gives the number of channels.
void shuffle_concat(Stream& stream, const Cells& cells, ConstView packed, ConstView bias,
                    ConstView skip, View y);

/// dy's first `channels` are the shuffled ones.
void shuffle_concat_backward(Stream& stream, const Cells& cells, ConstView dy, int64_t channels,
                             View dpacked, GradView dbias, GradView dskip);

}  // namespace unet::kernels
