#include "kernels/cpu/map.h"

#include "core/error.h"
#include "core/format.h"

namespace unet::kernels::cpu {

void require_fp32(DType dtype) {
  if (dtype != DType::kF32) throw Error("the CPU computes in F32, but was given {}", dtype);
}

}  // namespace unet::kernels::cpu
