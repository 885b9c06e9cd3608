#include "kernels/batch_norm.h"

#include "kernels/map.h"
#include "kernels/math/batch_norm.h"

namespace unet::kernels {

namespace {

ScratchTensor shifted_sums(Stream& stream, ConstView x) {
  return Sum<math::ShiftedMoments>::parts(stream, Domain::of(x), x);
}

ConstView first_pixel(ConstView x) { return x.part(0, Shape::vector(x.shape.c)); }

}  // namespace

void batch_norm_moments(Stream& stream, ConstView x, View moments) {
  if (x.elements() == 0) return stream.zero(moments);
  Join<math::StoreMoments>::run(stream, x.dtype, shifted_sums(stream, x).view(), first_pixel(x),
                                static_cast<double>(x.shape.pixels()), moments);
}

void batch_norm_statistics(Stream& stream, ConstView moments, const RunningStatistics& running,
                           View statistics) {
  Map<math::StatisticsOfMoments>::run(stream, Domain::channels(statistics.shape.c), moments,
                                      running.mean, running.variance, running.batches, statistics);
}

void batch_norm_own_statistics(Stream& stream, ConstView x, const RunningStatistics& running,
                               View statistics) {
  Join<math::StatisticsOfSums>::run(stream, x.dtype, shifted_sums(stream, x).view(), first_pixel(x),
                                    static_cast<double>(x.shape.pixels()), running.mean,
                                    running.variance, running.batches, statistics);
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
  const ScratchTensor parts =
      Sum<math::BatchNormGradSums>::parts(stream, Domain::of(dy), inputs.x, inputs.statistics,
                                          inputs.weight, mask.bias, inputs.silu, mask.y, dy);
  Join<math::BatchNormParameterGrads>::run(stream, dy.dtype, parts.view(), inputs.statistics,
                                           dweight, dbias, grad_means);
}

void batch_norm_backward(Stream& stream, const BatchNormInputs& inputs, const NormMask& mask,
                         ConstView dy, ConstView grad_means, GradView dx, GradView dresidual) {
  if (!dx.wanted() && !dresidual.wanted()) return;
  Map<math::BatchNormGrad>::run(stream, Domain::of(dy), inputs.x, inputs.statistics, inputs.weight,
                                mask.bias, inputs.silu, mask.y, dy, grad_means, dx, dresidual);
}

}  // namespace unet::kernels
