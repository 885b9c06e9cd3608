#include "kernels/cpu/map.h"

#include "core/error.h"
#include "core/format.h"

namespace unet::kernels::cpu {

void require_fp32(DType dtype) {
  if (dtype != DType::kF32) throw Error("the CPU computes in F32, but was given {}", dtype);
}

void join_parts(ConstView partials, View sums) {
  double* const total = sums.as<double>();
  std::fill_n(total, partials.pitch, 0.0);
  for (int64_t part = 0; part < partials.shape.pixels(); ++part) {
    const double* const row = partials.as<double>() + part * partials.pitch;
    for (int64_t i = 0; i < partials.pitch; ++i) total[i] += row[i];
  }
}

}  // namespace unet::kernels::cpu
