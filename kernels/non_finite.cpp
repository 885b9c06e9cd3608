#include "kernels/non_finite.h"

#include "kernels/map.h"
#include "kernels/math/non_finite.h"

namespace unet::kernels {

void count_non_finite(Stream& stream, ConstView values, GradView counts) {
  const ConstView flat(values.data, Shape::matrix(values.elements() / kPackSize, kPackSize),
                       values.dtype);
  const ScratchTensor parts = Sum<math::CountNonFinite>::parts(stream, Domain::of(flat), flat);
  Join<math::StoreTotalsAsGrad>::run(stream, values.dtype, parts.view(), counts);
}

}  // namespace unet::kernels
