#include "kernels/volume/instance_norm.h"

#include "kernels/map.h"
#include "kernels/math/volume/instance_norm.h"

namespace unet::kernels {
namespace {

/// Items that one launch sums.
struct Items {
  Shape shape;
  int64_t first;

  Domain domain(DType dtype) const {
    return {shape.with_batch(1).with_channels(instance_channels(shape)), dtype};
  }
  ConstView of(const ConstView& map) const {
    return map ? map.part(map.pixel(first, 0, 0), shape) : map;
  }
  View columns_of(const View& table) const {
    return table ? table.channels(first * padded(shape.c), instance_channels(shape)) : table;
  }
  ConstView columns_of(const ConstView& table) const {
    return table.channels(first * padded(shape.c), instance_channels(shape));
  }
};

/// A GPU sums all items at once, however many there are. The CPU reads one after the other.
template <class Visit>
void each_launch(const Stream& stream, const Shape& x, const Visit& visit) {
  const int64_t step = stream.device().backend() == Backend::kCpu ? 1 : x.n;
  for (int64_t first = 0; first < x.n; first += step) visit(Items{x.with_batch(step), first});
}

void sum_moments(Stream& stream, ConstView x, View moments, View statistics) {
  each_launch(stream, x.shape, [&](const Items& items) {
    const ScratchTensor parts =
        Sum<math::InstanceMoments>::parts(stream, items.domain(x.dtype), items.of(x));
    const int64_t pixels = x.shape.extent().pixels();
    const ConstView origins(items.of(x).data, items.shape.with_extent({1, 1}), x.dtype,
                            pixels * x.pitch);
    Join<math::InstanceStatistics>::run(stream, x.dtype, parts.view(), origins,
                                        static_cast<double>(pixels), items.columns_of(moments),
                                        items.columns_of(statistics));
  });
}

}  // namespace

void instance_norm_moments(Stream& stream, ConstView x, View moments) {
  sum_moments(stream, x, moments, {});
}

void instance_norm_statistics(Stream& stream, ConstView x, View statistics) {
  sum_moments(stream, x, {}, statistics);
}

void instance_norm(Stream& stream, const InstanceNormInputs& inputs, ConstView residual, View y) {
  Map<math::InstanceNorm>::run(stream, Domain::of(y), inputs.x, inputs.statistics, inputs.weight,
                               inputs.bias, inputs.negative_slope, residual, y);
}

void instance_norm_backward_sums(Stream& stream, const InstanceNormInputs& inputs, ConstView y,
                                 ConstView dy, GradView dweight, GradView dbias, View grad_means) {
  each_launch(stream, dy.shape, [&](const Items& items) {
    const ScratchTensor parts = Sum<math::InstanceNormGradSums>::parts(
        stream, items.domain(dy.dtype), items.of(inputs.x), items.columns_of(inputs.statistics),
        inputs.weight, inputs.bias, inputs.negative_slope, items.of(y), items.of(dy));
    Join<math::StoreInstanceGradSums>::run(stream, dy.dtype, parts.view(),
                                           items.columns_of(grad_means));
  });
  Map<math::InstanceNormParameterGrads>::run(stream, Domain::channels(dy.shape.c),
                                             inputs.statistics, dy.pitch, grad_means, dweight,
                                             dbias);
}

void instance_norm_backward(Stream& stream, const InstanceNormInputs& inputs, ConstView y,
                            ConstView grad_means, View dy, GradView dresidual) {
  Map<math::InstanceNormGrad>::run(stream, Domain::of(dy), inputs.x, inputs.statistics,
                                   inputs.weight, inputs.bias, inputs.negative_slope, y, grad_means,
                                   dy, dresidual);
}

}  // namespace unet::kernels
