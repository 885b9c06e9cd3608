#pragma once

#include "dist/connect.h"
#include "nn/train/run_config.h"

namespace unet {

/// What this rank's steps and validations will ask of its connection. Collective.
dist::Traffic plan_traffic(const RunConfig& config, Backend backend, dist::ProcessGroup& group);

}  // namespace unet
