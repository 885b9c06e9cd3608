// Tensors, the tape, ops, layers and losses: what a network of your own is made of.
// docs/reference.md lists the names that stay; whatever else these headers declare is internal.
#pragma once

#include "core/op.h"
#include "nn/layers/batch_norm.h"
#include "nn/layers/conv.h"
#include "nn/losses/cross_entropy.h"
#include "nn/losses/distance.h"
#include "nn/models/network.h"
#include "nn/ops/bias.h"
#include "nn/ops/concat.h"
#include "nn/ops/max_pool.h"
#include "nn/ops/pixel_shuffle.h"
#include "nn/ops/pools.h"
#include "nn/ops/resize_nearest.h"
#include "tools/cpp/released.h"
