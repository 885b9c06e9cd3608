#include "core/recompute.h"

namespace unet {

Tensor as_one_op(Context& context, const std::function<Tensor()>& forward,
                 std::function<void(Tensor)> backward) {
  if (context.tape() == nullptr) return forward();
  Tensor output;
  std::vector<std::shared_ptr<Gradient>> sources;
  {
    const Tape outline(context, Tape::Keeps::kOutline);
    output = forward();
    sources = outline.sources();
  }
  if (sources.empty()) return output;
  output.set_gradient(
      std::make_shared<Gradient>(Gradient{.shape = output.shape(), .dtype = output.dtype()}));
  context.tape()->record(
      {std::move(sources), output.gradient(),
       [backward = std::move(backward), mode = repeating(context.mode())](Backward& pass) {
         const ModeScope again(pass.context(), mode);
         backward(pass.take_output_grad());
       },
       "recomputed block"});
  return output;
}

Tensor recomputed(Context& context, std::function<Tensor()> block) {
  // Shared, so that the inputs can be let go as soon as they have been read again.
  const auto shared = std::make_shared<std::function<Tensor()>>(std::move(block));
  return as_one_op(context, *shared, [&context, shared](Tensor output_grad) {
    Tape tape(context);
    Tape::seed((*shared)(), std::move(output_grad));
    *shared = nullptr;
    tape.backward();
  });
}

}  // namespace unet
