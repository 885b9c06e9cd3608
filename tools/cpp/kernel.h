// What the kernel of a new op is made of: arithmetic on a pack of channels, and the drivers that
// run it on every device. docs/reference.md lists the names that stay.
#pragma once

#include "kernels/math/pack.h"

#ifdef __CUDACC__
#include "kernels/cuda/map.cuh"
#else
#include "kernels/map.h"
#endif
