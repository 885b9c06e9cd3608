// Takes the place of driver.cpp in a build without the CUDA toolkit.

#include "core/driver.h"
#include "core/error.h"

namespace unet {

GpuList count_gpus() { return {.reason = "this build has no CUDA support"}; }

std::unique_ptr<Driver> make_cuda_driver(int index) {
  throw InputError("there is no GPU {}: {}", index, count_gpus().reason);
}

}  // namespace unet
