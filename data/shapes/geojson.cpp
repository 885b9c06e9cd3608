#include <algorithm>
#include <array>

#include "core/error.h"
#include "data/shapes/export_format.h"
#include "data/shapes/json_file.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

/// From such names as `EPSG:32616`, `urn:ogc:def:crs:EPSG::32616` and
/// `urn:ogc:def:crs:OGC:1.3:CRS84`.
int epsg_of(const Json& crs) {
  constexpr int kLongitudeLatitude = 4326;
  if (crs.is_null()) return 0;
  const Json& about = crs.is_string() ? crs : crs.at("properties");
  const std::string name = about.is_string()        ? text_of(about)
                           : about.contains("code") ? "EPSG:" + text_of(about.at("code"))
                                                    : text_of(about.at("name"));
  if (name.ends_with("CRS84")) return kLongitudeLatitude;
  const double code = parse_finite(name.substr(name.find_last_of(":/") + 1)).value_or(0);
  if (lower_case(name).find("epsg") == std::string::npos || code < 1 || code > 1e6)
    throw InputError("its crs, '{}', has no EPSG code; convert it, as ogr2ogr -t_srs does",
                     name.substr(0, 100));
  return static_cast<int>(code);
}

/// QuPath has a class as an object with a name.
std::string property_text(const Json& properties, const std::string& field) {
  if (!properties.is_object()) return "";
  if (const auto found = properties.find(field); found != properties.end())
    return text_of(found->is_object() ? found->value("name", Json()) : *found);
  const size_t dot = field.find('.');
  return dot == std::string::npos
             ? ""
             : property_text(properties.value(field.substr(0, dot), Json()), field.substr(dot + 1));
}

class GeoJsonReader {
 public:
  GeoJsonReader(const std::filesystem::path& file, ExportReading& reading)
      : reading_(reading), image_{.file = file, .units = AnnotatedImage::kMap} {}

  void read() {
    const auto add = [&](const Json& feature) { add_feature(feature); };
    const Json rest = read_json(image_.file, {{"features", add}, {"", add}});
    if (!rest.is_array() && !rest.contains("features")) add_feature(rest);
    if (rest.is_object()) image_.epsg = epsg_of(rest.value("crs", Json()));
    reading_.found.push_back(std::move(image_));
  }

 private:
  void add_feature(const Json& feature) {
    const bool bare = feature.contains("coordinates") || feature.contains("geometries");
    const Json& geometry = bare ? feature : feature.at("geometry");
    if (!geometry.is_null()) add_geometry(geometry, class_of(feature.value("properties", Json())));
  }

  int class_of(const Json& properties) {
    if (reading_.class_field.empty()) {
      constexpr size_t kEnoughValues = 3;
      for (const char* field :
           {"class", "classification", "class_name", "class_id", "label", "category"}) {
        const std::string value = property_text(properties, field);
        if (!value.empty() && reading_.unused_fields[field].size() < kEnoughValues)
          reading_.unused_fields[field].insert(value);
      }
      return reading_.classes.use_unnamed(image_.file);
    }
    const std::string name = property_text(properties, reading_.class_field);
    if (!trimmed(name).empty()) return reading_.classes.use(name, image_.file);
    reading_.remark(image_.file, kNoClassIgnored);
    return ClassTable::kIgnored;
  }

  static void add_rings(const Json& rings, bool has_holes, std::vector<double>& numbers) {
    std::vector<double> points;
    for (bool is_hole = false; const Json& ring : rings) {
      points.clear();
      for (const Json& point : ring)
        points.insert(points.end(), {point.at(0).get<double>(), point.at(1).get<double>()});
      if (!points.empty()) add_ring(numbers, points, is_hole);
      is_hole = has_holes;
    }
  }

  void add_geometry(const Json& geometry, int class_id) {
    const std::string type = geometry.at("type");
    if (type == "GeometryCollection") {
      for (const Json& member : geometry.at("geometries")) add_geometry(member, class_id);
      return;
    }
    if (type.ends_with("Point")) return reading_.remark(image_.file, kPointsLeftOut);
    const Json& coordinates = geometry.at("coordinates");
    std::vector<double> numbers;
    if (type == "MultiPolygon") {
      for (const Json& polygon : coordinates) add_rings(polygon, true, numbers);
    } else if (type == "Polygon" || type == "MultiLineString") {
      add_rings(coordinates, type == "Polygon", numbers);
    } else if (type == "LineString") {
      add_rings(Json::array({coordinates}), false, numbers);
    } else {
      throw InputError("it has a geometry of the type '{}', which is not read", type);
    }
    if (!numbers.empty())
      image_.annotations.emplace_back(
          type.ends_with("Polygon") ? Annotation::kPolygons : Annotation::kLines, class_id,
          numbers);
  }

  ExportReading& reading_;
  AnnotatedImage image_;
};

}  // namespace

const ExportFormat kGeoJson{
    "GeoJSON", ExportFormat::kOneImage,
    [](const std::string& key, size_t depth) {
      return (depth == 1 && key == "features") || (depth <= 2 && key == "geometry");
    },
    [](const std::filesystem::path& file) { return lower_case(file.extension()) == ".geojson"; },
    [](const std::filesystem::path& file, ExportReading& reading) {
      GeoJsonReader(file, reading).read();
    }};

}  // namespace unet::data
