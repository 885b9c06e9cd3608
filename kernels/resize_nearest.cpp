#include "kernels/resize_nearest.h"

#include "kernels/map.h"
#include "kernels/math/resize_nearest.h"

namespace unet::kernels {

using math::NearestAxis;

void resize_nearest(Stream& stream, ConstView x, View y) {
  Map<math::ResizeNearest>::run(stream, Domain::of(y), NearestAxis::of(x.shape.h, y.shape.h),
                                NearestAxis::of(x.shape.w, y.shape.w), x, y);
}

void resize_nearest_backward(Stream& stream, ConstView dy, GradView dx) {
  Map<math::ResizeNearestGrad>::run(stream, Domain::of(dx), NearestAxis::of(dx.shape.h, dy.shape.h),
                                    NearestAxis::of(dx.shape.w, dy.shape.w), dy, dx);
}

}  // namespace unet::kernels
