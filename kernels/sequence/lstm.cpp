#include "kernels/sequence/lstm.h"

#include "kernels/map.h"
#include "kernels/math/sequence/lstm.h"

namespace unet::kernels {

void lstm_cell(Stream& stream, ConstView gates, ConstView bias, ConstView old_cell, View cell,
               View hidden, View y) {
  Map<math::LstmCell>::run(stream, Domain::of(y), gates, bias, old_cell, cell, hidden, y);
}

void lstm_cell_backward(Stream& stream, View gates, ConstView bias, ConstView old_cell,
                        ConstView dhidden, View dcell) {
  Map<math::LstmCellGrad>::run(stream, Domain::of(dhidden), gates, bias, old_cell, dhidden, dcell);
}

}  // namespace unet::kernels
