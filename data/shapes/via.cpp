// The VGG Image Annotator's export or project, in its versions 1 and 2.
#include <algorithm>

#include "core/error.h"
#include "core/format.h"
#include "data/shapes/export_format.h"
#include "data/shapes/json_file.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

/// Check boxes are an object of those that are ticked.
std::vector<std::string> via_values(const Json& value) {
  std::vector<std::string> names;
  if (const std::string text = text_of(value); !trimmed(text).empty()) names.push_back(text);
  if (!value.is_object()) return names;
  for (const auto& [name, ticked] : value.items()) {
    if (ticked == true) names.push_back(name);
  }
  return names;
}

/// The one that is asked for, or else the only one that has values. Empty if none has.
std::string via_class_field(const Json& images, const std::string& asked) {
  std::set<std::string> fields;
  for (const Json& image : images) {
    for (const Json& region : image.at("regions")) {
      const Json attributes = region.value("region_attributes", Json::object());
      for (const auto& [name, value] : attributes.items()) {
        if (!via_values(value).empty()) fields.insert(name);
      }
    }
  }
  if (fields.empty() || fields.contains(asked)) return asked;
  if (asked.empty() && fields.size() == 1) return *fields.begin();
  throw InputError("its regions have the attributes {}; --class-field names the one with the class",
                   joined(fields));
}

Annotation via_shape(const Json& shape, const std::string& type, int class_id) {
  const auto number = [&](const char* key) { return shape.at(key).get<double>(); };
  if (type == "rect")
    return Annotation::box(class_id, number("x"), number("y"), number("x") + number("width"),
                           number("y") + number("height"));
  if (type == "circle" || type == "ellipse") {
    const bool round = type == "circle";
    return {Annotation::kEllipse, class_id,
            std::array{number("cx"), number("cy"), number(round ? "r" : "rx"),
                       number(round ? "r" : "ry"), shape.value("theta", 0.0)}};
  }
  if (type != "polygon" && type != "polyline")
    throw InputError("it has a shape of the type '{}', which is not read", type);
  const std::vector<double> xs = shape.at("all_points_x");
  const std::vector<double> ys = shape.at("all_points_y");
  if (xs.size() != ys.size())
    throw InputError("a {} has {} x and {} y", type, xs.size(), ys.size());
  std::vector<double> numbers{static_cast<double>(xs.size())};
  for (size_t i = 0; i < xs.size(); ++i) numbers.insert(numbers.end(), {xs[i], ys[i]});
  // A line that ends where it began is how some people draw a polygon.
  const bool closed =
      type == "polygon" || (xs.size() > 3 && xs.front() == xs.back() && ys.front() == ys.back());
  return {closed ? Annotation::kPolygons : Annotation::kLines, class_id, numbers};
}

void read_via(const std::filesystem::path& file, ExportReading& reading) {
  const Json content = read_json(file);
  const Json& images =
      content.contains("_via_img_metadata") ? content.at("_via_img_metadata") : content;
  const std::string field = via_class_field(images, reading.class_field);
  for (const Json& entry : images) {
    AnnotatedImage image{.name = entry.at("filename"), .file = file, .smaller_on_top = false};
    // Version 1 has the regions in an object, by their numbers.
    std::vector<std::pair<double, const Json*>> regions;
    for (const auto& [key, region] : entry.at("regions").items())
      regions.emplace_back(parse_finite(key).value_or(0), &region);
    std::ranges::stable_sort(regions, {}, [](const auto& one) { return one.first; });
    for (const auto& [number, region] : regions) {
      const Json& shape = region->at("shape_attributes");
      const std::string type = shape.at("name");
      if (type == "point") {
        reading.remark(file, kPointsLeftOut);
        continue;
      }
      std::vector<int> ids;
      for (const std::string& name :
           via_values(region->value("region_attributes", Json::object()).value(field, Json())))
        ids.push_back(reading.classes.use(name, file));
      if (ids.empty() && !field.empty()) reading.remark(file, kNoClassIgnored);
      if (ids.empty())
        ids.push_back(field.empty() ? reading.classes.use_unnamed(file) : ClassTable::kIgnored);
      for (const int id : ids) image.annotations.push_back(via_shape(shape, type, id));
    }
    reading.found.push_back(std::move(image));
  }
}

}  // namespace

const ExportFormat kVia{"VIA", ExportFormat::kListed,
                        [](const std::string& key, size_t depth) {
                          return depth == 1 ? key.starts_with("_via_")
                                            : depth == 2 && key == "regions";
                        },
                        nullptr, read_via};

}  // namespace unet::data
