#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>
#include "data/image/raster.h"

namespace unet::data {

/// The tags of the same ground in `scale` times as many pixels each way. Rational polynomial
/// coefficients are dropped unless that is 1.
std::vector<GeoTag> enlarged(std::vector<GeoTag> tags, int64_t scale);

/// From one plane to another: (a · x + b · y + c, d · x + e · y + f).
struct Affine {
  double a = 1, b = 0, c = 0;
  double d = 0, e = 1, f = 0;

  std::array<double, 2> operator()(double x, double y) const {
    return {a * x + b * y + c, d * x + e * y + f};
  }
  Affine inverse() const;
};

/// Where an image lies.
struct MapPlace {
  Affine to_map;  ///< From pixels, with (0, 0) at the top left corner of the first.
  int epsg = 0;   ///< The map's coordinate system; 0 if it has no code.
};

/// Nothing unless the tags lay a regular grid over the map.
std::optional<MapPlace> map_place(const std::vector<GeoTag>& tags);

/// The world file beside an image, such as X.pgw or X.wld; empty if there is none.
std::filesystem::path world_file_of(const std::filesystem::path& image);
/// Throws InputError unless it is six numbers.
Affine read_world_file(const std::filesystem::path& path);
std::string world_file_text(const Affine& to_map);

}  // namespace unet::data
