#pragma once

#include "core/stream.h"

namespace unet::test {

// Small kernels on fp32 vectors, each of which can be asked to be wrong.

/// Reverses 64 values through shared memory.
void reverse(Stream& stream, ConstView x, View y, bool with_barrier);
/// Two blocks each copy 32 values through shared memory, but only the first `writers` fill it.
void stage(Stream& stream, ConstView x, View y, unsigned writers);

/// y[i] = x[i] + 1 for i below `count`, with a block of `threads`. Its bounds allow 128.
void increment(Stream& stream, ConstView x, View y, int64_t count, unsigned threads = 128);
/// Loads a pack from `offset` elements into x.
void load_pack(Stream& stream, ConstView x, int64_t offset, View y);
/// A full-warp shuffle that only `lanes` threads reach.
void shuffle(Stream& stream, View y, unsigned lanes);

}  // namespace unet::test
