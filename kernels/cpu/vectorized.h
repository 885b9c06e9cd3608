#pragma once

#include <hwy/targets.h>

namespace unet::kernels::cpu {

template <class Body>
__attribute__((flatten)) void run_baseline(const Body& body) {
  body();
}

#ifdef __x86_64__
template <class Body>
__attribute__((flatten, target("avx2,fma"))) void run_avx2(const Body& body) {
  body();
}
#endif

/// Runs plain C++ loops, compiled for AVX2 if this CPU has it. That is one pack a vector, which is
/// enough for code that waits on memory; the products use Highway and the full width.
template <class Body>
void vectorized(const Body& body) {
#ifdef __x86_64__
  // Asking Highway runs CPUID, which a virtual machine traps.
  static const bool has_avx2 = (hwy::SupportedTargets() & HWY_AVX2) != 0;
  if (has_avx2) return run_avx2(body);
#endif
  run_baseline(body);
}

}  // namespace unet::kernels::cpu
