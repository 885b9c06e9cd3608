#include "kernels/bias.h"

#include "kernels/map.h"
#include "kernels/math/bias.h"

namespace unet::kernels {

void bias_act(Stream& stream, ConstView x, const Epilogue& epilogue, View y) {
  Map<math::BiasAct>::run(stream, Domain::of(y), x, epilogue.bias, epilogue.residual, epilogue.relu,
                          y);
}

void bias_act_backward(Stream& stream, ConstView relu_output, View dy, GradView dbias) {
  const Domain domain = Domain::of(dy);
  if (!dbias.wanted()) {
    if (relu_output) Map<math::ReluGrad>::run(stream, domain, relu_output, dy);
    return;
  }
  const ScratchTensor parts = relu_output
                                  ? Sum<math::BiasReluGrad>::parts(stream, domain, relu_output, dy)
                                  : Sum<math::BiasGrad>::parts(stream, domain, dy);
  Join<math::StoreTotalsAsGrad>::run(stream, dy.dtype, parts.view(), dbias);
}

}  // namespace unet::kernels
