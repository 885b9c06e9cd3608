#include "bench/suite.h"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>

#include "core/noise.h"
#include "core/profiler.h"
#include "core/thread_pool.h"
#include "kernels/cast.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/scratch.h"
#include "kernels/matmul.h"

namespace unet::bench {
namespace {

/// The best of a few runs.
double per_second(Stream& stream, int64_t amount, const Job& job) {
  double best = 0;
  for (int run = 0; run < 10; ++run) {
    const Timestamp start(stream);
    job();
    best = std::max(best, static_cast<double>(amount) / Timestamp(stream).seconds_since(start));
  }
  return best;
}

/// The micro-kernel on every thread, with its operands in L1.
double cpu_flops(Context& context) {
  using namespace kernels::cpu;
  constexpr int64_t kDepth = 64;
  constexpr int64_t kRuns = 50'000;
  const int64_t width = vector_unit().lanes * vector_unit().panel_vectors;
  ThreadPool& pool = context.device().pool();
  // With a second panel for the micro-kernel to prefetch.
  const int64_t floats = 2 * kDepth * std::max(width, kMicroRows);
  const Scratch operand = Scratch::per_thread(context.device(), floats);
  const Scratch sums = Scratch::per_thread(context.device(), kMicroRows * width);
  return per_second(context.stream(), 2 * kMicroRows * kDepth * width * kRuns * pool.size(), [&] {
    pool.for_each(pool.size(), [&](int64_t /*task*/, int thread) {
      float* const ones = operand.data(thread);
      std::fill_n(ones, floats, 1.0F);
      for (int64_t run = 0; run < kRuns; ++run)
        multiply({kMicroRows, kDepth, width, ones, kDepth, 1, ones, width, sums.data(thread)});
    });
  });
}

/// One large product by cuBLAS.
double gpu_flops(const Suite& suite) {
  const int64_t side = std::min<int64_t>(16 * suite.map(1, 1).h, 8192);
  const Tensor a = suite.tensor(Shape::matrix(side, side));
  const Tensor c = suite.tensor(a.shape());
  Stream& stream = suite.context().stream();
  return per_second(stream, 2 * side * side * side, [&] {
    kernels::matmul(stream, {{a.view()}, kernels::transposed(a.view())},
                    {c.mutable_view(), GradMode::kOverwrite});
  });
}

/// A copy that, at the usual sizes, no cache holds.
double copied_bytes(const Suite& suite) {
  const int64_t rows = std::min(16 * suite.map(1, 1).pixels(), int64_t{1} << 21);
  const Tensor from = suite.tensor(Shape::matrix(rows, 64));
  const Tensor to = suite.tensor(from.shape());
  Stream& stream = suite.context().stream();
  return per_second(stream, 2 * from.view().bytes(),
                    [&] { kernels::cast(stream, from.view(), to.mutable_view()); });
}

}  // namespace

Suite::Suite(Context& context, Shape images)
    : context_(context),
      images_(images),
      peak_flops_(context.device().backend() == Backend::kCpu ? cpu_flops(context)
                                                              : gpu_flops(*this)),
      peak_bytes_(copied_bytes(*this)) {
  benchmark::AddCustomContext("device", fmt::format("{}, in {}", context.device().info().name,
                                                    name_of(context.precision())));
  benchmark::AddCustomContext(
      "peak", fmt::format("{:.0f} GFLOP/s in products, {:.1f} GB/s in a copy", peak_flops_ / 1e9,
                          peak_bytes_ / 1e9));
}

Tensor Suite::tensor(Shape shape, DType dtype) const {
  Tensor made = Tensor::empty(context_, shape, dtype);
  if (is_padded(dtype)) {
    fill_with_noise(made, shape.c, 0.125);
  } else {
    context_.stream().zero(made.mutable_view());
  }
  made.set_gradient(std::make_shared<Gradient>(Gradient{shape, dtype}));
  return made;
}

void Suite::add(const std::string& name, const std::function<Job()>& prepare, int64_t items) const {
  const auto measure = [this, prepare, items](benchmark::State& state) {
    Device& device = context_.device();
    const Job job = prepare();
    job();
    device.stream().synchronize();

    const Work before = device.work();
    const Timestamp start(device.stream());
    while (state.KeepRunningBatch(state.max_iterations)) {
      for (int64_t run = 0; run < state.max_iterations; ++run) job();
      device.stream().synchronize();
    }
    const double seconds = Timestamp(device.stream()).seconds_since(start);
    const Work work = device.work() - before;

    const bool products = work.flops > 0;
    const double rate = static_cast<double>(products ? work.flops : work.kernel_bytes) / seconds;
    state.counters[products ? "FLOP/s" : "B/s"] = rate;
    state.SetLabel(
        fmt::format("{:.0f}% of the peak", 100 * rate / (products ? peak_flops_ : peak_bytes_)));
    if (items > 0) state.SetItemsProcessed(items * state.iterations());
  };
  benchmark::RegisterBenchmark(name.c_str(), measure)->UseRealTime()->Unit(benchmark::kMillisecond);
}

}  // namespace unet::bench
