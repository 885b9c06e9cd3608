#include "data/image/georeference.h"

#include <algorithm>

#include <cmath>
#include <cstring>

#include "core/error.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

constexpr uint32_t kPixelScale = 33550;
constexpr uint32_t kTiePoints = 33922;
constexpr uint32_t kTransformation = 34264;
constexpr uint32_t kGeoKeys = 34735;
constexpr uint32_t kPolynomials = 50844;

template <class T>
std::vector<T> values_of(const std::vector<GeoTag>& tags, uint32_t tag) {
  const auto found = std::ranges::find(tags, tag, &GeoTag::tag);
  if (found == tags.end()) return {};
  std::vector<T> values(found->count);
  std::memcpy(values.data(), found->bytes.data(), found->bytes.size());
  return values;
}

/// The directory is rows of a key, a place, a count and a value, after a row about itself.
int geo_key(const std::vector<uint16_t>& directory, int key) {
  for (size_t row = 4; row + 4 <= directory.size(); row += 4) {
    if (directory[row] == key && directory[row + 1] == 0) return directory[row + 3];
  }
  return 0;
}

/// For a map whose (0, 0) is at the first pixel's centre.
Affine from_corner(Affine map) {
  const auto [x, y] = map(-0.5, -0.5);
  map.c = x;
  map.f = y;
  return map;
}

}  // namespace

std::vector<GeoTag> enlarged(std::vector<GeoTag> tags, int64_t scale) {
  if (scale == 1) return tags;
  std::erase_if(tags, [](const GeoTag& geo) { return geo.tag == kPolynomials; });
  for (GeoTag& geo : tags) {
    if (geo.tag != kPixelScale && geo.tag != kTiePoints && geo.tag != kTransformation) continue;
    // Each is rows of doubles, whose first two are about a pixel's column and row.
    const size_t row = geo.tag == kPixelScale ? 3 : geo.tag == kTiePoints ? 6 : 4;
    std::vector<double> values(geo.count);
    std::memcpy(values.data(), geo.bytes.data(), geo.bytes.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (i % row >= 2) continue;
      values[i] = geo.tag == kTiePoints ? values[i] * static_cast<double>(scale)
                                        : values[i] / static_cast<double>(scale);
    }
    std::memcpy(geo.bytes.data(), values.data(), geo.bytes.size());
  }
  return tags;
}

Affine Affine::inverse() const {
  const double det = a * e - b * d;
  return {e / det, -b / det, (b * f - e * c) / det, -d / det, a / det, (d * c - a * f) / det};
}

std::optional<MapPlace> map_place(const std::vector<GeoTag>& tags) {
  const std::vector<double> matrix = values_of<double>(tags, kTransformation);
  const std::vector<double> step = values_of<double>(tags, kPixelScale);
  const std::vector<double> tie = values_of<double>(tags, kTiePoints);
  MapPlace place;
  if (step.size() >= 2 && tie.size() >= 6) {
    place.to_map = {step[0], 0, tie[3] - tie[0] * step[0], 0, -step[1], tie[4] + tie[1] * step[1]};
  } else if (matrix.size() >= 8) {
    place.to_map = {matrix[0], matrix[1], matrix[3], matrix[4], matrix[5], matrix[7]};
  } else {
    return std::nullopt;
  }
  enum Key : uint16_t { kModel = 1024, kRaster = 1025, kGeographic = 2048, kProjected = 3072 };
  constexpr int kModelIsProjected = 1;
  constexpr int kPixelIsPoint = 2;
  constexpr int kUserDefined = 32767;
  const std::vector<uint16_t> keys = values_of<uint16_t>(tags, kGeoKeys);
  if (geo_key(keys, kRaster) == kPixelIsPoint) place.to_map = from_corner(place.to_map);
  const bool projected =
      geo_key(keys, kModel) == kModelIsProjected || geo_key(keys, kProjected) != 0;
  place.epsg = geo_key(keys, projected ? kProjected : kGeographic) % kUserDefined;
  return place;
}

std::filesystem::path world_file_of(const std::filesystem::path& image) {
  const std::string own = image.extension();
  if (own.size() < 2) return {};
  for (const char* w : {"w", "W"}) {
    for (const std::string& extension :
         {own.substr(0, 2) + own.back() + w, own + w, std::string(*w == 'w' ? ".wld" : ".WLD")}) {
      std::filesystem::path path = image;
      if (is_regular_file(path.replace_extension(extension))) return path;
    }
  }
  return {};
}

Affine read_world_file(const std::filesystem::path& path) {
  constexpr int64_t kMaxWorldFileBytes = 4096;
  std::vector<double> numbers;
  for (std::string line : lines_of(read_text_file(path, kMaxWorldFileBytes))) {
    std::ranges::replace(line, ',', '.');  // As programs write it in some locales.
    numbers.push_back(parse_finite(line).value_or(NAN));
  }
  if (numbers.size() != 6 || std::ranges::any_of(numbers, [](double x) { return std::isnan(x); }))
    throw InputError("{}: corrupt: a world file is six numbers, one a line", path.string());
  return from_corner({numbers[0], numbers[2], numbers[4], numbers[1], numbers[3], numbers[5]});
}

std::string world_file_text(const Affine& to_map) {
  const auto [x, y] = to_map(0.5, 0.5);
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n", to_map.a, to_map.d, to_map.b, to_map.e, x, y);
}

}  // namespace unet::data
