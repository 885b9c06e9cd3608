#pragma once

#include "kernels/cpu/gemm.h"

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
  if (vector_unit().lanes >= 8) return run_avx2(body);
#endif
  run_baseline(body);
}

}  // namespace unet::kernels::cpu
