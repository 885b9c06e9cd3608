#include "tools/shapes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/file.h"
#include "core/random.h"
#include "data/encode/png.h"

namespace unet::tools {
namespace {

enum Class : uint8_t { kBackground, kDisc, kSquare, kTriangle };

using Colour = std::array<double, 3>;

/// Dark for a background, and bright for a shape.
Colour draw_colour(const Random& random, double min, double range) {
  return {min + range * random.uniform(0), min + range * random.uniform(1),
          min + range * random.uniform(2)};
}

struct Figure {
  Class kind;
  double y, x, radius, angle;
  Colour colour;

  bool covers(double at_y, double at_x) const {
    const double distance = std::hypot(at_y - y, at_x - x);
    if (kind == kDisc) return distance < 0.85 * radius;
    // A regular polygon: the distance along the normal of the nearest side.
    const double half_side = std::numbers::pi / (kind == kSquare ? 4 : 3);
    const double off_normal = std::remainder(std::atan2(at_y - y, at_x - x) - angle, 2 * half_side);
    return distance * std::cos(off_normal) < radius * std::cos(half_side);
  }
};

/// Up to four, apart from each other.
std::vector<Figure> draw_figures(const Random& random, Extent size) {
  const auto height = static_cast<double>(size.h);
  const auto width = static_cast<double>(size.w);
  std::vector<Figure> figures;
  for (int attempt = 0; attempt < 20 && figures.size() < 4; ++attempt) {
    const Random dice = random.fork(attempt);
    const double radius = std::min(height, width) * (0.14 + 0.1 * dice.uniform(0));
    const Figure figure{.kind = static_cast<Class>(kDisc + dice.bits(1) % 3),
                        .y = radius + (height - 2 * radius) * dice.uniform(2),
                        .x = radius + (width - 2 * radius) * dice.uniform(3),
                        .radius = radius,
                        .angle = 2 * std::numbers::pi * dice.uniform(4),
                        .colour = draw_colour(dice.fork("colour"), 100, 155)};
    const auto touches = [&](const Figure& other) {
      return std::hypot(figure.y - other.y, figure.x - other.x) < radius + other.radius;
    };
    if (std::ranges::none_of(figures, touches)) figures.push_back(figure);
  }
  return figures;
}

}  // namespace

void write_shapes(const std::filesystem::path& folder, const ShapesOptions& options) {
  for (int64_t index = 0; index < options.count; ++index) {
    const Random random = Random(options.seed).fork(index);
    const std::vector<Figure> figures = draw_figures(random.fork("figures"), options.size);
    const Colour background = draw_colour(random.fork("background"), 10, 90);
    const Random noise = random.fork("noise");

    std::vector<uint8_t> image;
    std::vector<uint8_t> mask;
    for (int64_t y = 0; y < options.size.h; ++y) {
      for (int64_t x = 0; x < options.size.w; ++x) {
        const auto figure = std::ranges::find_if(figures, [&](const Figure& f) {
          return f.covers(static_cast<double>(y) + 0.5, static_cast<double>(x) + 0.5);
        });
        const bool inside = figure != figures.end();
        mask.push_back(inside ? figure->kind : kBackground);
        for (const double level : inside ? figure->colour : background) {
          const double noisy = level + 15 * noise.normal(image.size());
          image.push_back(static_cast<uint8_t>(std::clamp(noisy, 0.0, 255.0)));
        }
      }
    }
    const std::string name = fmt::format("{:04}.png", index);
    data::write_png(folder / "images" / name, data::Raster::of(options.size, 3, image));
    data::write_png(folder / "masks" / name, data::Raster::of(options.size, 1, mask));
  }
  write_file(folder / "codes.txt", "background\ndisc\nsquare\ntriangle\n");
}

}  // namespace unet::tools
