#include "kernels/volume/taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace unet::kernels {
namespace {

/// Where an output lies among the inputs. It rounds as nnU-Net's does, which decides between two
/// nearest ones.
double position_of(int64_t index, int64_t in, int64_t out) {
  const volatile double scaled =  // Keeps a fused multiply-add from rounding otherwise.
      static_cast<double>(in) / static_cast<double>(out) * (static_cast<double>(index) + 0.5);
  return scaled - 0.5;
}

int32_t clamped(double index, int64_t in) {
  return static_cast<int32_t>(std::clamp(index, 0.0, static_cast<double>(in - 1)));
}

double b_spline(double x) {
  x = std::abs(x);
  return x < 1 ? (4 + x * x * (3 * x - 6)) / 6 : std::pow(std::max(2 - x, 0.0), 3) / 6;
}

/// The spline that is 1 at 0, and 0 at every other whole number.
double cardinal_spline(double x) {
  constexpr double kPole = std::numbers::sqrt3 - 2;
  double sum = 0;
  for (int i = -1; i <= 2; ++i) {
    const double knot = std::floor(x) + i;
    sum += std::numbers::sqrt3 * std::pow(kPole, std::abs(knot)) * b_spline(x - knot);
  }
  return sum;
}

}  // namespace

std::vector<LinearTap> linear_taps(int64_t in, int64_t out, bool nearest, int64_t offset) {
  std::vector<LinearTap> taps(out);
  for (int64_t i = 0; i < out; ++i) {
    const double exact = position_of(i, in, out);
    const double position = nearest ? std::floor(exact + 0.5) : exact;
    taps[i] = {static_cast<int32_t>(clamped(std::floor(position), in) + offset),
               static_cast<int32_t>(clamped(std::ceil(position), in) + offset),
               static_cast<float>(position - std::floor(position))};
  }
  return taps;
}

std::vector<SplineTaps> spline_taps(int64_t in, int64_t out, bool nearest) {
  constexpr int kBefore = SplineTaps::kMax / 2 - 1;
  std::vector<SplineTaps> all(out);
  for (int64_t i = 0; i < out; ++i) {
    SplineTaps& taps = all[i];
    const double position = position_of(i, in, out);
    if (nearest || in == out) {
      taps.first = clamped(std::floor(position + 0.5), in);
      continue;
    }
    const double start = std::floor(position) - kBefore;
    taps = {.first = clamped(start, in), .weights = {}};
    for (int k = 0; k < SplineTaps::kMax; ++k) {
      taps.count = clamped(start + k, in) - taps.first + 1;
      taps.weights[taps.count - 1] += static_cast<float>(cardinal_spline(position - start - k));
    }
  }
  return all;
}

}  // namespace unet::kernels
