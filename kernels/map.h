// The ways to run a Math (see math/traits.h) on whichever device a stream belongs to.
#pragma once

#include "core/device.h"
#include "core/stream.h"
#include "kernels/cpu/map.h"
#include "kernels/cuda/map.h"
#include "kernels/math/join.h"
#include "kernels/math/traits.h"

namespace unet::kernels {

/// The sites to visit, every pack of every pixel of `shape`, and the type of the activations.
struct Domain {
  Shape shape;
  DType dtype = DType::kF32;

  static Domain of(const ConstView& view) { return {view.shape, view.dtype}; }
  static Domain pixels_of(const ConstView& view) {
    return {view.shape.with_channels(1), view.dtype};
  }
  static Domain channels(int64_t count) { return {Shape::vector(count)}; }
  static Domain single() { return channels(1); }

  bool empty() const { return shape.pixels() * shape.c == 0; }
};

template <class Math, class = Signature<Math>>
struct Map;

/// Does Math's work at every site, in no particular order.
template <class Math, class... Operands>
struct Map<Math, void(const Site&, const Operands&...)> {
  static void run(Stream& stream, const Domain& domain, const Operands&... operands) {
    if (domain.empty()) return;
    Device& device = stream.device();
    device.work() += {.kernel_bytes = (traffic(operands) + ...), .launches = 1};
    if (!device.runs_kernels()) return;

    if (device.backend() == Backend::kCpu) {
      cpu::map<Math>(device.pool(), domain.dtype, domain.shape, operands...);
    } else if constexpr (kHasCuda) {
      cuda::Map<Math>::run(stream, domain.dtype, domain.shape, operands...);
    }
  }
};

/// Values that live only between the launches of one kernel.
class ScratchTensor {
 public:
  ScratchTensor(Stream& stream, Shape shape, DType dtype)
      : buffer_(stream.device().allocator().allocate(shape.bytes(dtype))),
        shape_(shape),
        dtype_(dtype) {}
  View view() const { return buffer_.view(shape_, dtype_); }

 private:
  Buffer buffer_;
  Shape shape_;
  DType dtype_;
};

template <DType kType>
struct Temporary : ScratchTensor {
  Temporary(Stream& stream, Shape shape) : ScratchTensor(stream, shape, kType) {}
};

using ScratchSums = Temporary<DType::kF64>;
using ScratchFloats = Temporary<DType::kF32>;

template <class Math, class = Signature<Math>>
struct Join;

/// Adds up the parts of a Sum in fp64, and gives Math each pack's totals in the same launch.
/// partials: [parts, kRows · padded channels], fp32 on a GPU and fp64 on the CPU.
template <class Math, size_t kRows, class... Operands>
struct Join<Math, void(const Site&, const Totals<kRows>&, const Operands&...)> {
  static void run(Stream& stream, DType dtype, ConstView partials, const Operands&... operands) {
    Device& device = stream.device();
    device.work() += {.kernel_bytes = partials.bytes() + (traffic(operands) + ...), .launches = 1};
    if (!device.runs_kernels()) return;

    if (device.backend() == Backend::kCpu) {
      cpu::join<Math, kRows>(partials, operands...);
    } else if constexpr (kHasCuda) {
      cuda::Join<Math>::run(stream, dtype, partials, operands...);
    }
  }
};

template <class Math, class = Signature<Math>>
struct Sum;

/// Adds up Math's terms over the pixels, for each channel. Runs of pixels are summed in fp32 and
/// then joined in fp64, in an order that depends on the shape alone, so results repeat bit for bit.
template <class Math, size_t kRows, class... Operands>
struct Sum<Math, Terms<kRows>(const Site&, const Operands&...)> {
  static Shape result_shape(const Domain& domain) {
    return Shape::matrix(kRows, padded(domain.shape.c));
  }

  /// Writes to `sums`, which is fp64 and has result_shape().
  static void run(Stream& stream, const Domain& domain, View sums, const Operands&... operands) {
    if (domain.empty()) return stream.zero(sums);
    Join<math::StoreTotals>::run(stream, domain.dtype, parts(stream, domain, operands...).view(),
                                 sums);
  }

  /// The first of those two launches, for another Join.
  static ScratchTensor parts(Stream& stream, const Domain& domain, const Operands&... operands) {
    Device& device = stream.device();
    const bool on_cpu = device.backend() == Backend::kCpu;
    const int64_t count = on_cpu ? cpu::sum_parts(domain.shape) : cuda::sum_parts(domain.shape);
    ScratchTensor partials(stream, Shape::matrix(count, kRows * padded(domain.shape.c)),
                           on_cpu ? DType::kF64 : DType::kF32);
    if (domain.empty()) return partials;
    const View out = partials.view();
    device.work() += {.kernel_bytes = (traffic(operands) + ...) + out.bytes(), .launches = 1};
    if (!device.runs_kernels()) return partials;

    if (on_cpu) {
      cpu::sum<Math, kRows>(device.pool(), domain.dtype, domain.shape, out, operands...);
    } else if constexpr (kHasCuda) {
      cuda::Sum<Math>::run(stream, domain.dtype, domain.shape, out, operands...);
    }
    return partials;
  }
};

}  // namespace unet::kernels
