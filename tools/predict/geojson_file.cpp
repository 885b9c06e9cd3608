#include "tools/predict/geojson_file.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "core/format.h"
#include "core/json.h"
#include "data/encode/png.h"
#include "nn/objects/outlines.h"

namespace unet::tools {
namespace {

/// GeoJSON is in degrees unless it says otherwise. GDAL reads the member that its first edition had
/// for that.
std::string crs_member(int epsg) {
  constexpr int kDegrees = 4326;
  if (epsg == 0 || epsg == kDegrees) return "";
  return fmt::format(
      R"("crs":{{"type":"name","properties":{{"name":"urn:ogc:def:crs:EPSG::{}"}}}},)", epsg);
}

/// The properties that all objects of a class share.
std::vector<std::string> class_properties(const ClassList& classes, bool overlap) {
  const std::vector<data::Colour> palette = data::class_palette();
  std::vector<std::string> all;
  all.reserve(classes.size());
  for (size_t c = 0; c < classes.size(); ++c) {
    all.push_back(fmt::format(
        R"("class":{0},"objectType":"annotation","classification":{{"name":{0},"color":[{1}]}})",
        dump_json(Json(classes[c].name)), joined(palette[c + (overlap ? 1 : 0)], ",")));
  }
  return all;
}

/// An outer ring runs anticlockwise where y points up, as RFC 7946 asks.
void append_polygon(Polygon& polygon, const data::Affine& to_map, std::string& text) {
  const bool mirrors = to_map.a * to_map.e < to_map.b * to_map.d;
  text += '[';
  for (Ring& ring : polygon) {
    ring.push_back(ring[0]);
    if (mirrors) std::ranges::reverse(ring);
    text += '[';
    for (const Corner& corner : ring) {
      const auto [x, y] = to_map(corner.x, corner.y);
      fmt::format_to(std::back_inserter(text), "[{},{}],", x, y);
    }
    text.back() = ']';
    text += ',';
  }
  text.back() = ']';
}

std::string geometry(std::vector<Polygon> polygons, const data::Affine& to_map) {
  const bool several = polygons.size() > 1;
  std::string text =
      several ? R"({"type":"MultiPolygon","coordinates":[)" : R"({"type":"Polygon","coordinates":)";
  for (Polygon& polygon : polygons) {
    append_polygon(polygon, to_map, text);
    text += ',';
  }
  text.pop_back();
  return text + (several ? "]}" : "}");
}

}  // namespace

void write_geojson(const std::filesystem::path& path, const ObjectMap& objects,
                   const ClassList& classes, const std::optional<data::MapPlace>& place) {
  const auto [to_map, epsg] = place.value_or(data::MapPlace{});
  const std::vector<std::string> shared =
      class_properties(classes, objects.rule.decode == Decode::kSigmoid);
  // Outlines come in the order in which the objects end.
  Spool features;
  std::vector<Interval> places(objects.objects.size());
  trace_outlines(objects, [&, &to_map = to_map](uint32_t number, std::vector<Polygon> polygons) {
    const Object& object = objects.objects[number - 1];
    places[number - 1] = features.append(fmt::format(
        R"({}{{"type":"Feature","properties":{{"object":{},"area":{},"confidence":{:.4f},{}}},"geometry":{}}})",
        number == 1 ? "\n" : ",\n", number, object.area, object.confidence, shared[object.label],
        geometry(std::move(polygons), to_map)));
  });

  AtomicFile file(path.parent_path());
  file.write(fmt::format(R"({{"type":"FeatureCollection",{}"features":[)", crs_member(epsg)));
  features.copy_to(file, places);
  file.write("\n]}\n");
  file.commit(path.filename(), false);
}

}  // namespace unet::tools
