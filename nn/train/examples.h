#pragma once

#include "data/load/loader.h"
#include "nn/models/network.h"
#include "nn/train/run_config.h"
#include "nn/train/validation_report.h"

namespace unet {

/// Predicts one validation view again, to be looked at. It needs no other rank.
Example make_example(const RunConfig& config, const Network& network, data::Loader& loader,
                     int64_t view);

}  // namespace unet
