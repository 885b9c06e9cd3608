#include "kernels/volume/cells.h"

#include "kernels/map.h"
#include "kernels/math/volume/cells.h"
#include "kernels/volume/slice_window.h"

namespace unet::kernels {
namespace {

/// A fine volume's sites, in the order that math::fine_voxel() expects.
Domain cell_by_cell(const Cells& cells, const ConstView& fine) {
  const int64_t rows = fine.shape.pixels() / (cells.coarse.w * cells.voxels());
  return {{rows, cells.coarse.w, cells.voxels(), fine.shape.c}, fine.dtype};
}

}  // namespace

void average_cells(Stream& stream, const Cells& cells, ConstView x, View y) {
  Map<math::AverageCells>::run(stream, Domain::of(as_slices(y, cells.coarse)), cells,
                               as_slices(x, cells.fine()), y);
}

void average_cells_backward(Stream& stream, const Cells& cells, ConstView dy, GradView dx) {
  if (dx.wanted()) Map<math::AverageCellsGrad>::run(stream, cell_by_cell(cells, dx), cells, dy, dx);
}

void shuffle_concat(Stream& stream, const Cells& cells, ConstView packed, ConstView bias,
                    ConstView skip, View y) {
  const Domain domain = cell_by_cell(cells, y);
  Map<math::ShuffleConcat>::run(
      stream, domain, cells, {packed.data, domain.shape.with_channels(bias.shape.c), packed.dtype},
      bias, skip, y);
}

void shuffle_concat_backward(Stream& stream, const Cells& cells, ConstView dy, int64_t channels,
                             View dpacked, GradView dbias, GradView dskip) {
  const Domain domain = cell_by_cell(cells, dy);
  const ScratchTensor parts = Sum<math::ShuffleConcatGrad>::parts(
      stream, domain, cells, dy,
      {dpacked.data, domain.shape.with_channels(channels), dpacked.dtype}, dskip);
  if (dbias.wanted()) Join<math::StoreShuffleBiasGrad>::run(stream, dy.dtype, parts.view(), dbias);
}

}  // namespace unet::kernels
