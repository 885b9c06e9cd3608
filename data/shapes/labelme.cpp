#include <openssl/evp.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "data/decode/open.h"
#include "data/image/mask.h"
#include "data/shapes/export_format.h"
#include "data/shapes/json_file.h"

namespace unet::data {
namespace {

/// A mask is a PNG in Base64, whose top left pixel is at the first point.
std::vector<double> runs_of_png(const std::filesystem::path& file, const std::string& base64,
                                double left, double top) {
  constexpr int64_t kMaxMaskPixels = int64_t{1} << 28;
  std::string png(base64.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<uint8_t*>(png.data()),
                                   reinterpret_cast<const uint8_t*>(base64.data()),
                                   static_cast<int>(base64.size()));
  png.resize(std::max(size, 0));
  const Rows rows = open_embedded_png(file, std::move(png));
  const Extent extent = rows->info().extent;
  if (extent.pixels() > kMaxMaskPixels)
    throw InputError("a mask in it has over {} pixels", kMaxMaskPixels);
  std::vector<double> numbers{std::trunc(left), std::trunc(top), static_cast<double>(extent.w),
                              static_cast<double>(extent.h), 0};
  std::vector<MaskKey> keys(extent.w);
  bool on = false;
  for (int64_t y = 0; y < extent.h; ++y) {
    colour_keys(rows->info(), rows->next_row(), keys);
    for (const MaskKey key : keys) {
      if (std::exchange(on, key != 0) != on) numbers.push_back(0);
      ++numbers.back();
    }
  }
  return numbers;
}

Annotation labelme_shape(const std::filesystem::path& file, const Json& shape,
                         const std::string& type, int class_id) {
  std::vector<double> points;
  for (const Json& point : shape.at("points"))
    points.insert(points.end(), {point.at(0).get<double>(), point.at(1).get<double>()});
  std::vector<double> numbers;
  if (type == "polygon" || type == "oriented_rectangle" || type == "rotation" || type == "line" ||
      type == "linestrip") {
    add_ring(numbers, points);
    return {type.starts_with("line") ? Annotation::kLines : Annotation::kPolygons, class_id,
            numbers};
  }
  if (points.size() < 4) throw InputError("a {} has fewer than two points", type);
  if (type == "rectangle") {
    const size_t opposite = points.size() == 8 ? 4 : 2;  // Some tools write all four corners.
    return Annotation::box(class_id, points[0], points[1], points[opposite], points[opposite + 1]);
  }
  if (type == "circle") {
    const double radius = std::hypot(points[2] - points[0], points[3] - points[1]);
    return {Annotation::kEllipse, class_id, std::array{points[0], points[1], radius, radius, 0.0}};
  }
  if (type == "mask")
    return {Annotation::kRowRuns, class_id,
            runs_of_png(file, shape.at("mask"), points[0], points[1])};
  throw InputError("it has a shape of the type '{}', which is not read", type);
}

void read_labelme(const std::filesystem::path& file, ExportReading& reading) {
  const Json content = read_json(file);
  AnnotatedImage image{
      .name = text_of(content.value("imagePath", Json())), .file = file, .smaller_on_top = false};
  if (content.value("imageHeight", Json()).is_number() &&
      content.value("imageWidth", Json()).is_number())
    image.made_on = stated_extent(content.at("imageHeight"), content.at("imageWidth"));
  for (const Json& shape : content.at("shapes")) {
    const std::string type = text_of(shape.value("shape_type", Json()));
    if (type.starts_with("point")) {
      reading.remark(file, kPointsLeftOut);
      continue;
    }
    image.annotations.push_back(
        labelme_shape(file, shape, type.empty() ? "polygon" : type,
                      reading.classes.use(text_of(shape.at("label")), file)));
  }
  reading.found.push_back(std::move(image));
}

}  // namespace

const ExportFormat kLabelMe{"LabelMe", ExportFormat::kOneImage,
                            [](const std::string& key, size_t depth) {
                              return depth == 1 &&
                                     (key == "shapes" || key == "imagePath" || key == "imageData");
                            },
                            nullptr, read_labelme};

}  // namespace unet::data
