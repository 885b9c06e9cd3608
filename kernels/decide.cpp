#include "kernels/decide.h"

#include "kernels/map.h"
#include "kernels/math/decide.h"

namespace unet::kernels {
namespace {

Domain domain_of(const ConstView& logits, const DecisionRule& rule, const View& result) {
  return {result.shape.with_channels(rule.layers(logits.shape.c)), logits.dtype};
}

}  // namespace

void decide(Stream& stream, ConstView logits, const Stretch& stretch, const DecisionRule& rule,
            View decisions) {
  Map<math::Decide>::run(stream, domain_of(logits, rule, decisions), logits, stretch, rule,
                         decisions);
}

void decide_labels(Stream& stream, ConstView logits, const Stretch& stretch,
                   const DecisionRule& rule, View labels) {
  // It needs no exponentials.
  if (rule.decode == Decode::kArgmax && rule.threshold == 0)
    return argmax(stream, logits, stretch, labels);
  Map<math::DecideLabels>::run(stream, domain_of(logits, rule, labels), logits, stretch, rule,
                               labels);
}

}  // namespace unet::kernels
