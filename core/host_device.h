#pragma once

// UNET_HOST_DEVICE marks arithmetic that the CPU and the GPU share. It is always inlined, so on the
// CPU it takes the instruction set of the loop that calls it.
//
// UNET_VECTOR_LOOP stands before a short loop of fixed length. nvcc should unroll it, to keep its
// arrays in registers; GCC should not, because it turns selects into vector blends only in a loop.
//
// UNET_UNROLL stands before a loop over whole packs that both should unroll.
#ifdef __CUDACC__
#define UNET_HOST_DEVICE __host__ __device__ __forceinline__
#define UNET_VECTOR_LOOP _Pragma("unroll")
#define UNET_UNROLL _Pragma("unroll")
#else
#define UNET_HOST_DEVICE __attribute__((always_inline)) inline
#define UNET_VECTOR_LOOP _Pragma("GCC unroll 1")
#define UNET_UNROLL _Pragma("GCC unroll 32")
#endif
