#pragma once

#include "core/image/decision.h"
#include "kernels/argmax.h"

namespace unet::kernels {

/// Applies the rule to the stretched logits, which are not stored. decisions: U8
/// [N, H, W, 4 · layers], which is a Decision for each layer.
void decide(Stream& stream, ConstView logits, const Stretch& stretch, const DecisionRule& rule,
            View decisions);

/// The same as a mask, U8 [N, H, W, layers]. One layer has the classes, with 255 where a logit is
/// not finite. Classes that overlap each have 0 and 255.
void decide_labels(Stream& stream, ConstView logits, const Stretch& stretch,
                   const DecisionRule& rule, View labels);

}  // namespace unet::kernels
