// A block takes a tile of 128 pixels at a time through shared memory, in two steps:
//  1. A thread a pixel: its logits, its loss and their gradient. The filter is read by broadcast.
//  2. A warp a pixel, a lane for four channels: x's gradient and the filter's. The lane keeps its
//     part of the filter and of that one's gradient in registers, so five loads feed 128 products.

#include <limits>

#include "kernels/cuda/map.cuh"
#include "kernels/head_loss.h"
#include "kernels/math/cross_entropy.h"
#include "kernels/math/head_loss.h"

namespace unet::kernels::cuda {
namespace {

constexpr int kWarpSize = 32;
constexpr int kTilePixels = kHeadThreads;
/// Odd, so that the threads of step 1, a row each, read different banks.
constexpr int kRowPacks = kMaxHeadChannels / kPackSize;
constexpr int kQuad = 4;
static_assert(kRowPacks % 2 == 1 && (kMaxHeadChannels + kPackSize) / kQuad <= kWarpSize);

template <class T>
struct alignas(kQuad * sizeof(T)) Quad {
  T lane[kQuad];
};

template <class T, int kClasses>
struct HeadTile {
  union {
    Lanes<T> packs[kTilePixels][kRowPacks];
    Quad<T> quads[kTilePixels][2 * kRowPacks];
  };
  Quad<float> filter[kClasses][2 * kRowPacks];
  float bias[kClasses];  ///< −∞ for the classes of the padding.
  float scale;           ///< Of every gradient.
  Quad<float> dlogits[kClasses / kQuad][kTilePixels];
};

template <class T>
__device__ float rounded(float value) {
  return static_cast<float>(static_cast<T>(value));
}

/// Step 1. Gives the pixel's term of the loss.
template <class T, int kClasses>
__device__ float score_pixel(HeadTile<T, kClasses>& tile, int packs, int64_t label, float weight,
                             bool focal) {
  float logits[kClasses] = {};
#pragma unroll 1
  for (int pack = 0; pack < packs; ++pack) {
    const Lanes<T> stored = tile.packs[threadIdx.x][pack];
    const Pack x = each_lane([&](int i) { return stored[i]; });
#pragma unroll
    for (int k = 0; k < kClasses; ++k) {
      const Quad<float>* const taps = &tile.filter[k][2 * pack];
#pragma unroll
      for (int i = 0; i < kPackSize; ++i) logits[k] += x[i] * taps[i / kQuad].lane[i % kQuad];
    }
  }

  float largest = -std::numeric_limits<float>::infinity();
  float own = 0;
#pragma unroll
  for (int k = 0; k < kClasses; ++k) {
    logits[k] = rounded<T>(logits[k] + tile.bias[k]);
    if (logits[k] > largest) largest = logits[k];
    if (k == label) own = logits[k];
  }
  float numerators[kClasses];
  float sum = 0;
#pragma unroll
  for (int k = 0; k < kClasses; ++k) {
    numerators[k] = std::exp(logits[k] - largest);
    sum += numerators[k];
  }

  const auto loss = math::PixelLoss::of(std::log(sum) + (largest - own), weight, focal);
  const float slope = weight * tile.scale * loss.slope;
#pragma unroll
  for (int k = 0; k < kClasses; ++k) {
    const float gap = numerators[k] * (1 / sum) - (k == label ? 1.0F : 0.0F);
    tile.dlogits[k / kQuad][threadIdx.x].lane[k % kQuad] =
        weight == 0 ? 0 : rounded<T>(gap * slope);
  }
  return weight == 0 ? 0 : loss.value;
}

/// Step 2, for every fourth pixel. `sums` are the lane's columns of head_sums_shape(). The lane
/// after the last channel sees a constant 1, which makes its sums the bias's gradient.
template <class T, int kClasses>
__device__ void take_gradients(HeadTile<T, kClasses>& tile, int pixels, int quads,
                               Quad<float> (&sums)[kClasses + 1]) {
  const auto lane = static_cast<int>(threadIdx.x % kWarpSize);
  // Read again for each tile, which leaves their registers to step 1.
  Quad<float> taps[kClasses] = {};
#pragma unroll
  for (int k = 0; k < kClasses; ++k) {
    if (lane < quads) taps[k] = tile.filter[k][lane];
  }
#pragma unroll 1
  for (auto pixel = static_cast<int>(threadIdx.x / kWarpSize); pixel < pixels;
       pixel += kHeadWarps) {
    Quad<T> stored{};
    if (lane < quads) stored = tile.quads[pixel][lane];
    float x[kQuad];
    float dx[kQuad] = {};
#pragma unroll
    for (int i = 0; i < kQuad; ++i) x[i] = static_cast<float>(stored.lane[i]);
    if (lane == quads) x[0] = 1;
#pragma unroll
    for (int k = 0; k < kClasses; ++k) {
      const float dlogit = tile.dlogits[k / kQuad][pixel].lane[k % kQuad];
#pragma unroll
      for (int i = 0; i < kQuad; ++i) {
        dx[i] += dlogit * taps[k].lane[i];
        sums[k].lane[i] += dlogit * x[i];
      }
    }
#pragma unroll
    for (int i = 0; i < kQuad; ++i) {
      stored.lane[i] = static_cast<T>(x[i] <= 0 ? 0.0F : dx[i]);
      sums[kClasses].lane[i] += static_cast<float>(stored.lane[i]);
    }
    if (lane < quads) tile.quads[pixel][lane] = stored;
  }
}

template <class T, int kClasses>
__global__ void __launch_bounds__(kHeadThreads, 3)
    head_loss_kernel(ProductView x, ConstView filter, ConstView bias, ConstView labels,
                     ConstView class_weights, bool focal, ConstView count, ConstView dloss,
                     View partials) {
  __shared__ HeadTile<T, kClasses> tile;
  const auto thread = static_cast<int>(threadIdx.x);
  const int lane = thread % kWarpSize;
  const int warp = thread / kWarpSize;
  const auto packs = static_cast<int>(x.pitch / kPackSize);
  const int quads = 2 * packs;

  for (int i = thread; i < kClasses * packs; i += kHeadThreads) {
    const Pack taps = load<T>(filter, i / packs, i % packs * int64_t{kPackSize});
    Quad<float>* const place = &tile.filter[i / packs][i % packs * 2];
    place[0] = {{taps[0], taps[1], taps[2], taps[3]}};
    place[1] = {{taps[4], taps[5], taps[6], taps[7]}};
  }
  if (thread < kClasses) {
    tile.bias[thread] = thread < bias.shape.c ? rounded<T>(bias.as<float>()[thread])
                                              : -std::numeric_limits<float>::infinity();
  }
  if (thread == 0) tile.scale = *dloss.as<float>() / static_cast<float>(*count.as<double>());

  Quad<float> sums[kClasses + 1] = {};
  float loss = 0;
  for (int64_t first = int64_t{blockIdx.x} * kTilePixels; first < x.shape.pixels();
       first += int64_t{gridDim.x} * kTilePixels) {
    const auto pixels = static_cast<int>(std::min(x.shape.pixels() - first, int64_t{kTilePixels}));
    Lanes<T>* const in_memory = &lanes_at<T>(x, first, 0);
    // A thread stores the packs that it has loaded, so the next tile needs no barrier before it.
#pragma unroll 4
    for (int i = thread; i < pixels * packs; i += kHeadThreads)
      tile.packs[i / packs][i % packs] = in_memory[i];
    __syncthreads();

    if (thread < pixels) {
      const int64_t label = math::label_at(labels, first + thread);
      const float weight = label < bias.shape.c ? math::weight_of(label, class_weights) : 0;
      loss += score_pixel(tile, packs, label, weight, focal);
    }
    __syncthreads();

    take_gradients(tile, pixels, quads, sums);
    __syncthreads();

#pragma unroll 1
    for (int i = thread; i < pixels * packs; i += kHeadThreads)
      put_whole(in_memory[i], tile.packs[i / packs][i % packs]);
  }

  for (unsigned distance = kWarpSize / 2; distance > 0; distance /= 2)
    loss += __shfl_down_sync(0xFFFFFFFF, loss, distance);
  // The warp's loss goes from its first lane to the one after the last channel.
  __shared__ float losses[kHeadWarps];
  if (lane == 0) losses[warp] = loss;
  __syncthreads();
  if (lane == quads) sums[kClasses].lane[0] = losses[warp];

  if (lane >= quads + 2) return;
  auto* const part = reinterpret_cast<Quad<float>*>(
      partials.as<float>() + (int64_t{blockIdx.x} * kHeadWarps + warp) * partials.pitch);
#pragma unroll
  for (int row = 0; row <= kClasses; ++row) part[row * (quads + 2) + lane] = sums[row];
}

template <class T>
auto head_loss_kernel_for(int64_t classes) {
  return classes <= kPackSize ? head_loss_kernel<T, kPackSize>
                              : head_loss_kernel<T, kMaxHeadClasses>;
}

}  // namespace

void head_loss(Stream& stream, const HeadLoss& head, View x, View partials) {
  const int64_t classes = head.bias.shape.c;
  launch(stream,
         x.dtype == DType::kF16 ? head_loss_kernel_for<__half>(classes)
                                : head_loss_kernel_for<__nv_bfloat16>(classes),
         {dim3(partials.shape.pixels() / kHeadWarps), dim3(kHeadThreads)}, x, head.filter,
         head.bias, head.labels, head.class_weights, head.focal, head.count, head.dloss, partials);
}

template struct Map<math::HeadParameterGrads>;

}  // namespace unet::kernels::cuda
