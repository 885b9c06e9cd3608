#include "swish.h"

#include "swish_math.h"

namespace example {

Tensor swish(const Tensor& x) {
  const Op op("swish", {x});
  Tensor y = op.output(x.shape());
  Map<Swish>::run(op.stream(), Domain::of(x.view()), x.view(), y.mutable_view());

  op.on_backward(y, [saved = op.save(x)](Backward& pass) {
    Map<SwishGrad>::run(pass.stream(), Domain::of(saved.view()), saved.view(), pass.output_grad(),
                        pass.input_grad(0));
  });
  return y;
}

}  // namespace example
