// The GPU's drivers for a Math, as host code sees them. map.cuh defines them, and the .cu file of
// each kernel instantiates them.
#pragma once

#include <algorithm>

#include "core/stream.h"
#include "kernels/math/traits.h"

namespace unet::kernels::cuda {

inline constexpr int kBlockThreads = 256;

/// A block of a sum covers up to 32 packs of as many neighbouring pixels as fill it, so its loads
/// are contiguous for any number of channels up to 256, and 512 bytes long beyond.
struct SumBlock {
  int64_t packs;
  int64_t pixels;
  int64_t blocks_across;  ///< To cover all channels.

  static constexpr SumBlock of(const Shape& domain) {
    const int64_t all_packs = ceil_div(domain.c, kPackSize);
    const int64_t across = ceil_div(all_packs, 32);
    const int64_t packs = ceil_div(all_packs, across);
    return {packs, kBlockThreads / packs, across};
  }
};

/// A large card runs 528 blocks or more at once, so 512 are one wave, and of 4096 the last, part-
/// filled wave is a small share. The count does not depend on the card, nor so the order of the
/// sum. A thread takes at least 8 pixels, to repay its block's reduction.
constexpr int64_t sum_parts(const Shape& domain) {
  const SumBlock block = SumBlock::of(domain);
  const int64_t most = ceil_div(domain.pixels(), 8 * block.pixels);
  const int64_t blocks = most * block.blocks_across < int64_t{4} * 4096 ? 512 : 4096;
  return std::min(most, std::max<int64_t>(blocks / block.blocks_across, 1));
}

template <class Math, class = Signature<Math>>
struct Map;

template <class Math, class... Operands>
struct Map<Math, void(const Site&, const Operands&...)> {
  static void run(Stream& stream, DType dtype, const Shape& domain, const Operands&... operands);
};

template <class Math, class = Signature<Math>>
struct Sum;

template <class Math, size_t kRows, class... Operands>
struct Sum<Math, Terms<kRows>(const Site&, const Operands&...)> {
  static void run(Stream& stream, DType dtype, const Shape& domain, View partials,
                  const Operands&... operands);
};

template <class Math, class = Signature<Math>>
struct Join;

template <class Math, size_t kRows, class... Operands>
struct Join<Math, void(const Site&, const Totals<kRows>&, const Operands&...)> {
  static void run(Stream& stream, DType dtype, ConstView partials, const Operands&... operands);
};

}  // namespace unet::kernels::cuda
