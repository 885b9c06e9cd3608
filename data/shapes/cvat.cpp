// "CVAT for images 1.1".
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "data/shapes/export_format.h"
#include "data/text/text_file.h"
#include "data/text/xml_file.h"

namespace unet::data {
namespace {

double cvat_number(const XmlElement& element, const char* attribute,
                   std::optional<double> fallback = {}) {
  const std::string_view text = trimmed(element[attribute]);
  const std::optional<double> value = text.empty() ? fallback : parse_finite(text);
  if (!value) throw InputError("a {} has no number for its {}", element.name(), attribute);
  return *value;
}

std::vector<double> cvat_numbers(const XmlElement& element, const char* attribute) {
  std::vector<double> numbers;
  for (std::string_view rest = element[attribute]; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find_first_of(",;"));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    const std::optional<double> value = parse_finite(trimmed(word));
    if (!value) throw InputError("the {} of a {} are not all numbers", attribute, element.name());
    numbers.push_back(*value);
  }
  return numbers;
}

Annotation cvat_shape(const XmlElement& element, int class_id) {
  const auto number = [&](const char* attribute) { return cvat_number(element, attribute); };
  const std::string_view type = element.name();
  const double radians = cvat_number(element, "rotation", 0) * M_PI / 180;
  if (type == "box")
    return Annotation::box(class_id, number("xtl"), number("ytl"), number("xbr"), number("ybr"),
                           radians);
  if (type == "ellipse")
    return {Annotation::kEllipse, class_id,
            std::array{number("cx"), number("cy"), number("rx"), number("ry"), radians}};
  std::vector<double> numbers;
  if (type == "mask") {
    numbers = cvat_numbers(element, "rle");
    numbers.insert(numbers.begin(),
                   {number("left"), number("top"), number("width"), number("height")});
    return {Annotation::kRowRuns, class_id, numbers};
  }
  if (type != "polygon" && type != "polyline")
    throw InputError("it has a shape of the type '{}', which is not read", type);
  add_ring(numbers, cvat_numbers(element, "points"));
  return {type == "polygon" ? Annotation::kPolygons : Annotation::kLines, class_id, numbers};
}

void read_cvat(const std::filesystem::path& file, ExportReading& reading) {
  const auto at_start = [&](const XmlElement& element) {
    const std::string_view name = element.name();
    if (element.path.size() == 2 && name == "track")
      throw InputError("it has tracks; export the task as 'CVAT for images'");
    if (element.path.size() == 2 && name == "image") {
      reading.found.push_back({.name = std::string(element["name"]),
                               .file = file,
                               .part = part_in_name(std::string(element["subset"])),
                               .made_on = stated_extent(cvat_number(element, "height", 0),
                                                        cvat_number(element, "width", 0)),
                               .smaller_on_top = false});
    }
    if (element.path.size() != 3 || element.parent() != "image" || name == "tag") return;
    if (name == "points" || name == "skeleton") return reading.remark(file, kPointsLeftOut);
    Annotation annotation =
        cvat_shape(element, reading.classes.use(std::string(element["label"]), file));
    annotation.z_order =
        static_cast<int32_t>(std::clamp(cvat_number(element, "z_order", 0), -1e9, 1e9));
    reading.found.back().annotations.push_back(std::move(annotation));
  };
  int64_t rank = 0;
  std::string label;
  bool is_drawn = true;
  const auto at_end = [&](const XmlElement& element) {
    if (element.parent() == "label" && element.name() == "name") label = element.text;
    if (element.parent() == "label" && element.name() == "type" && element.text == "tag")
      is_drawn = false;
    if (element.parent() == "labels" && std::exchange(is_drawn, true))
      reading.classes.declare(label, ++rank);
  };
  read_xml(InputFile(file), at_start, at_end);
}

bool is_cvat(const std::filesystem::path& path) {
  if (lower_case(path.extension()) != ".xml") return false;
  if (lower_case(path.stem()) == "annotations") return true;
  const InputFile file(path);
  return file.read(0, std::min<int64_t>(file.size(), 512)).find("<annotations") !=
         std::string::npos;
}

}  // namespace

const ExportFormat kCvat{"CVAT", ExportFormat::kListed, nullptr, is_cvat, read_cvat};

}  // namespace unet::data
