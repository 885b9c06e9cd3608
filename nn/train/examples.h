#pragma once

#include "data/load/loader.h"
#include "nn/models/network.h"
#include "nn/train/findings.h"
#include "nn/train/setup.h"

namespace unet {

/// Predicts one validation view again, to be looked at. It needs no other rank.
Example make_example(const Setup& setup, const Network& network, data::Loader& loader,
                     int64_t view);

}  // namespace unet
