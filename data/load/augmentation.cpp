#include "data/load/augmentation.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

namespace unet::data {
namespace {

using Matrix = std::array<double, 9>;

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix product{};
  for (size_t i = 0; i < product.size(); ++i) {
    for (size_t k = 0; k < 3; ++k) product[i] += a[i / 3 * 3 + k] * b[3 * k + i % 3];
  }
  return product;
}

Matrix scale_and_shift(double x_scale, double y_scale, double x_shift = 0, double y_shift = 0) {
  return {x_scale, 0, x_shift, 0, y_scale, y_shift, 0, 0, 1};
}

}  // namespace

AugmentationDraw AugmentationDraw::of(const AugmentationSet& augmentations, const Random& random) {
  // Each has numbers of its own, so leaving one out does not alter the others.
  const auto spread = [&](AugmentationKind change, std::string_view name) {
    constexpr double kChance = 0.75;
    const Random rng = random.fork(name);
    return augmentations.has(change) && rng.uniform(0) < kChance
               ? std::optional(2 * rng.uniform(1) - 1)
               : std::nullopt;
  };
  const uint64_t coins = random.fork("flip").bits(0);
  const bool dihedral = augmentations.has(AugmentationKind::kDihedral);
  const Random window = random.fork("zoomed window");
  return {.flip_x = (dihedral || augmentations.has(AugmentationKind::kFlip)) && (coins & 1) != 0,
          .flip_y = dihedral && (coins & 2) != 0,
          .transpose = dihedral && (coins & 4) != 0,
          .degrees = 10 * spread(AugmentationKind::kRotate, "rotate").value_or(0),
          .zoom = 1 + 0.05 * (1 + spread(AugmentationKind::kZoom, "zoom").value_or(-1)),
          .zoom_x = 2 * window.uniform(0) - 1,
          .zoom_y = 2 * window.uniform(1) - 1,
          .warp_a = 0.2 * spread(AugmentationKind::kWarp, "warp a").value_or(0),
          .warp_b = 0.2 * spread(AugmentationKind::kWarp, "warp b").value_or(0),
          .brightness = 0.5 + 0.1 * spread(AugmentationKind::kLighting, "brightness").value_or(0),
          .contrast = std::pow(1.25, spread(AugmentationKind::kLighting, "contrast").value_or(0))};
}

kernels::Augmentation AugmentationDraw::compose(Extent size) const {
  // These take a result's position to its source's, with ±1 at the corner pixels' centres.
  const double angle = degrees * std::numbers::pi / 180;
  const double window = 1 / zoom;
  Matrix affine = scale_and_shift(flip_x ? -1 : 1, flip_y ? -1 : 1);
  if (transpose) affine = affine * Matrix{0, 1, 0, 1, 0, 0, 0, 0, 1};
  affine =
      affine *
      Matrix{std::cos(angle), std::sin(angle), 0, -std::sin(angle), std::cos(angle), 0, 0, 0, 1} *
      scale_and_shift(window, window, (1 - window) * zoom_x, (1 - window) * zoom_y);
  const double aspect =
      static_cast<double>(size.h) / static_cast<double>(size.w);  // So that a turn does not shear.
  affine[1] *= aspect;
  affine[3] /= aspect;

  const double a = warp_a;
  const double b = warp_b;
  const Matrix warp{1 - b * b, -a * b, a, -a * b, 1 - a * a, b, a, b, 1};

  const double x_half = static_cast<double>(std::max<int64_t>(size.w - 1, 1)) / 2;
  const double y_half = static_cast<double>(std::max<int64_t>(size.h - 1, 1)) / 2;
  const Matrix map = scale_and_shift(x_half, y_half, x_half, y_half) * warp * affine *
                     scale_and_shift(1 / x_half, 1 / y_half, -1, -1);

  kernels::Augmentation result{
      .brightness = static_cast<float>(std::log(brightness / (1 - brightness))),
      .contrast = static_cast<float>(contrast)};
  std::ranges::transform(map, result.map.begin(),
                         [](double value) { return static_cast<float>(value); });
  return result;
}

}  // namespace unet::data
