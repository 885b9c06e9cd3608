#include "kernels/volume/cells.h"

#include "kernels/map.h"
#include "kernels/math/volume/cells.h"
#include "kernels/volume/slice_window.h"

namespace unet::kernels {

void average_cells(Stream& stream, const Cells& cells, ConstView x, View y) {
  Map<math::AverageCells>::run(stream, Domain::of(as_slices(y, cells.coarse)), cells,
                               as_slices(x, cells.fine()), y);
}

void average_cells_backward(Stream& stream, const Cells& cells, ConstView dy, GradView dx) {
  if (!dx.wanted()) return;
  Map<math::AverageCellsGrad>::run(stream, Domain::of(as_slices(dx, cells.fine())), cells, dy, dx);
}

void shuffle_concat(Stream& stream, const Cells& cells, ConstView packed, ConstView bias,
                    ConstView skip, View y) {
  Map<math::ShuffleConcat>::run(stream, Domain::of(as_slices(y, cells.fine())), cells, packed, bias,
                                skip, y);
}

void shuffle_concat_backward(Stream& stream, const Cells& cells, ConstView dy, int64_t channels,
                             View dpacked, GradView dbias) {
  const ConstView own = as_slices(dy.channels(0, channels), cells.fine());
  const ScratchTensor parts =
      Sum<math::ShuffleConcatGrad>::parts(stream, Domain::of(own), cells, own, dpacked);
  if (dbias.wanted()) Join<math::StoreTotalsAsGrad>::run(stream, dy.dtype, parts.view(), dbias);
}

}  // namespace unet::kernels
