#include "kernels/batch_norm.h"

#include "kernels/map.h"
#include "kernels/math/batch_norm.h"

namespace unet::kernels {

void batch_norm_moments(Stream& stream, ConstView x, View moments) {
  const Domain domain = Domain::of(x);
  if (domain.empty()) {
    stream.zero(moments);
    return;
  }
  const ScratchSums shifted(stream, Sum<math::ShiftedMoments>::result_shape(domain));
  Sum<math::ShiftedMoments>::run(stream, domain, shifted.view(), x);
  const ConstView first_pixel = x.part(0, Shape::vector(x.shape.c));
  Map<math::UnshiftMoments>::run(stream, Domain::of(first_pixel), shifted.view(), first_pixel,
                                 static_cast<double>(x.shape.pixels()), moments);
}

void batch_norm_statistics(Stream& stream, ConstView moments, const RunningStatistics& running,
                           View statistics) {
  Map<math::BatchStatistics>::run(stream, Domain::channels(statistics.shape.c), moments,
                                  running.mean, running.variance, running.batches, statistics);
}

void batch_norm_statistics(Stream& stream, const RunningStatistics& running, View statistics) {
  Map<math::StoredStatistics>::run(stream, Domain::channels(statistics.shape.c), running.mean,
                                   running.variance, statistics);
}

void batch_norm(Stream& stream, const BatchNormInputs& inputs, const Epilogue& epilogue, View y) {
  Map<math::BatchNorm>::run(stream, Domain::of(y), inputs.x, inputs.statistics, inputs.weight,
                            epilogue.bias, epilogue.residual, epilogue.relu, inputs.silu, y);
}

void batch_norm_backward_sums(Stream& stream, const BatchNormInputs& inputs, const NormMask& mask,
                              ConstView dy, GradView dweight, GradView dbias, View grad_means) {
  const Domain domain = Domain::of(dy);
  const ScratchSums sums(stream, Sum<math::BatchNormGradSums>::result_shape(domain));
  Sum<math::BatchNormGradSums>::run(stream, domain, sums.view(), inputs.x, inputs.statistics,
                                    inputs.weight, mask.bias, inputs.silu, mask.y, dy);
  Map<math::BatchNormParameterGrads>::run(stream, Domain::channels(dy.shape.c), sums.view(),
                                          inputs.statistics, dweight, dbias, grad_means);
}

void batch_norm_backward(Stream& stream, const BatchNormInputs& inputs, const NormMask& mask,
                         ConstView dy, ConstView grad_means, GradView dx, GradView dresidual) {
  if (!dx.wanted() && !dresidual.wanted()) return;
  Map<math::BatchNormGrad>::run(stream, Domain::of(dy), inputs.x, inputs.statistics, inputs.weight,
                                mask.bias, inputs.silu, mask.y, dy, grad_means, dx, dresidual);
}

}  // namespace unet::kernels
