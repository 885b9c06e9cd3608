#pragma once

#include <optional>
#include <variant>

#include "nn/train/fit.h"

namespace unet {

/// Predicts each validation case of a run on volumes as unet_predict would, with the trainer's
/// weights, and scores it on its own grid. The ranks share the cases, or in slabs each window.
/// Collective. A signal or the deadline ends it between two cases. If a case does not fit in
/// memory, it warns, and the result has no cases.
std::variant<CaseDice, Interruption> score_whole_cases(
    Trainer& trainer, dist::ProcessGroup& group, const std::optional<dist::Deadline>& deadline,
    Observer& observer);

}  // namespace unet
