// The CPU's drivers for a Math.
#pragma once

#include <algorithm>
#include <vector>

#include "core/half.h"
#include "core/thread_pool.h"
#include "kernels/cpu/vectorized.h"
#include "kernels/math/traits.h"

namespace unet::kernels::cpu {

/// Pixels a task: about 64 KiB of each operand, so that handing out tasks costs next to nothing.
constexpr int64_t task_pixels(const Shape& domain) {
  return std::max<int64_t>(16384 / padded(domain.c), 1);
}

constexpr int64_t sum_parts(const Shape& domain) {
  return std::min<int64_t>(ceil_div(domain.pixels(), task_pixels(domain)), 256);
}

/// The CPU computes in fp32. Throws for any other type.
void require_fp32(DType dtype);

/// Visits the sites of the pixels in [first, last), in memory order.
template <class Visit>
void walk(const Shape& domain, int64_t first, int64_t last, const Visit& visit) {
  for (Site site = Site::of(domain, first, 0); site.pixel < last; ++site.pixel) {
    for (site.c = 0; site.c < domain.c; site.c += kPackSize) visit(site);
    if (++site.x < domain.w) continue;
    site.x = 0;
    if (++site.y < domain.h) continue;
    site.y = 0;
    ++site.n;
  }
}

template <class Math, class T, class... Operands>
void map_as(ThreadPool& pool, const Shape& domain, const Operands&... operands) {
  constexpr bool kByRows = requires { &Math::whole_row; };
  int64_t step = kByRows ? domain.w : task_pixels(domain);
  if constexpr (requires { Math::kWeight; }) step = ceil_div(step, Math::kWeight);
  pool.for_each(ceil_div(domain.pixels(), step), [&](int64_t task, int /*thread*/) {
    vectorized([&] {
      if constexpr (kByRows) {
        if (Math::whole_row(Site::of(domain, task * step, 0), operands...)) return;
      }
      walk(domain, task * step, std::min(domain.pixels(), (task + 1) * step),
           [=](const Site& site) { evaluate<Math, T>(site, operands...); });
    });
  });
}

template <class Math, class... Operands>
void map(ThreadPool& pool, DType dtype, const Shape& domain, const Operands&... operands) {
  if constexpr (requires { Math::kHalvesOnCpu; }) {
    if (dtype == DType::kF16) return map_as<Math, Half>(pool, domain, operands...);
    if (dtype == DType::kBF16) return map_as<Math, BFloat16>(pool, domain, operands...);
  }
  if constexpr (!Untyped<Math>) require_fp32(dtype);
  map_as<Math, float>(pool, domain, operands...);
}

template <class Math, size_t kRows, class... Operands>
void sum(ThreadPool& pool, DType dtype, const Shape& domain, View partials,
         const Operands&... operands) {
  if constexpr (!Untyped<Math>) require_fp32(dtype);
  constexpr int64_t kRun = 64;  // Pixels summed in fp32, which loses at most about 1e-6.
  const int64_t parts = partials.shape.pixels();
  const int64_t packs = ceil_div(domain.c, kPackSize);

  pool.for_each(parts, [&](int64_t part, int /*thread*/) {
    double* const total = partials.as<double>() + part * partials.pitch;
    std::fill_n(total, partials.pitch, 0.0);
    std::vector<Pack> storage(kRows * packs, splat(0));
    Pack* const run = storage.data();

    const int64_t last = domain.pixels() * (part + 1) / parts;
    vectorized([&] {
      for (int64_t first = domain.pixels() * part / parts; first < last; first += kRun) {
        walk(domain, first, std::min(first + kRun, last), [=](const Site& site) {
          const Terms<kRows> terms = evaluate<Math, float>(site, operands...);
          for (size_t row = 0; row < kRows; ++row) {
            Pack& sum = run[row * packs + site.c / kPackSize];
            sum = sum + terms[row];
          }
        });
        for (size_t pack = 0; pack < storage.size(); ++pack) {
          for (int i = 0; i < kPackSize; ++i) total[pack * kPackSize + i] += run[pack][i];
          run[pack] = splat(0);
        }
      }
    });
  });
}

template <class Math, size_t kRows, class... Operands>
void join(ConstView partials, const Operands&... operands) {
  const int64_t width = partials.pitch / kRows;
  for (int64_t c = 0; c < width; c += kPackSize) {
    Totals<kRows> totals{};
    for (int64_t part = 0; part < partials.shape.pixels(); ++part) {
      for (size_t row = 0; row < kRows; ++row) {
        const Lanes<double>& terms = lanes_at<double>(partials, part, row * width + c);
        for (int i = 0; i < kPackSize; ++i) totals[row].lane[i] += terms[i];
      }
    }
    evaluate<Math, float>({.c = c}, totals, operands...);
  }
}

}  // namespace unet::kernels::cpu
