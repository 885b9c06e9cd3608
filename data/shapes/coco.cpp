#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "data/shapes/export_format.h"
#include "data/shapes/json_file.h"

namespace unet::data {
namespace {

/// Each count is groups of five bits, the lowest first, with a sixth that says if more follow. From
/// the fourth on, it is the step from the last but one.
void add_compressed_counts(const std::string& text, std::vector<double>& numbers) {
  constexpr int kMaxBits = 50;
  const size_t start = numbers.size();
  for (size_t at = 0; at < text.size();) {
    int64_t count = 0;
    for (int shift = 0, more = 1; more != 0; shift += 5) {
      const int group = at < text.size() ? text[at++] - '0' : -1;
      if (group < 0 || group >= 64 || shift > kMaxBits)
        throw InputError("a mask's run lengths are corrupt");
      count |= int64_t{group & 31} << shift;
      more = group & 32;
      if (more == 0 && (group & 16) != 0) count -= int64_t{1} << (shift + 5);
    }
    numbers.push_back(static_cast<double>(count) +
                      (numbers.size() - start > 2 ? numbers[numbers.size() - 2] : 0));
  }
}

/// The file's three arrays may come in any order.
class CocoReader {
 public:
  CocoReader(const std::filesystem::path& file, ExportReading& reading)
      : file_(file), reading_(reading) {}

  void read() {
    const Json rest =
        read_json(file_, {{"images", [&](const Json& image) { add_image(image); }},
                          {"annotations", [&](const Json& one) { add_annotation(one); }}});
    if (!rest.contains("categories") && category_ids_.empty()) return;  // Such as captions.
    if (!rest.contains("annotations")) return;                          // The list of a test part.
    const std::vector<int> class_ids = declare_classes(rest.at("categories"));
    for (const auto& [id, index] : image_ids_) {
      if (images_[index].name.empty())
        throw InputError("an annotation is of the image {}, which is not found among its images",
                         id);
    }
    for (AnnotatedImage& image : images_) {
      for (Annotation& annotation : image.annotations)
        annotation.class_id = class_ids[annotation.class_id];
      reading_.found.push_back(std::move(image));
    }
  }

 private:
  AnnotatedImage& image_with(const Json& id) {
    const size_t index = image_ids_.try_emplace(text_of(id), images_.size()).first->second;
    if (index == images_.size()) images_.push_back({.file = file_});
    return images_[index];
  }

  static void set_size(AnnotatedImage& image, Extent size) {
    if (size.pixels() == 0) return;
    if (image.made_on.pixels() > 0 && image.made_on != size)
      throw InputError("a mask's size is not that of its image");
    image.made_on = size;
  }

  void add_image(const Json& entry) {
    AnnotatedImage& image = image_with(entry.at("id"));
    if (!image.name.empty()) throw InputError("two images have the id {}", text_of(entry.at("id")));
    image.name = entry.at(entry.contains("file_name") || !entry.contains("coco_url") ? "file_name"
                                                                                     : "coco_url");
    if (entry.value("height", Json()).is_number() && entry.value("width", Json()).is_number())
      set_size(image, stated_extent(entry.at("height"), entry.at("width")));
  }

  void add_annotation(const Json& entry) {
    if (entry.contains("caption")) return;
    if (entry.contains("segments_info"))
      throw InputError("it is COCO's panoptic form, which is not read; use the instances file");
    AnnotatedImage& image = image_with(entry.at("image_id"));
    const int category =
        category_ids_
            .try_emplace(text_of(entry.at("category_id")), static_cast<int>(category_ids_.size()))
            .first->second;
    const auto outline = entry.find("segmentation");
    numbers_.clear();
    if (outline == entry.end() || outline->empty() ||
        (outline->is_array() && outline->front().empty())) {
      const std::array<double, 4> box = entry.at("bbox");
      image.annotations.push_back(
          Annotation::box(category, box[0], box[1], box[0] + box[2], box[1] + box[3]));
      reading_.remark(file_, kBoxesDrawn);
    } else if (outline->is_object()) {
      const std::array<double, 2> size = outline->at("size");
      set_size(image, stated_extent(size[0], size[1]));
      numbers_ = {0, 0, size[1], size[0]};
      const Json& counts = outline->at("counts");
      if (counts.is_string()) {
        add_compressed_counts(counts.get_ref<const std::string&>(), numbers_);
      } else {
        for (const Json& count : counts) numbers_.push_back(count);
      }
      image.annotations.emplace_back(Annotation::kColumnRuns, category, numbers_);
    } else {
      if (outline->front().is_number()) {
        add_ring(numbers_, outline->get<std::vector<double>>());
      } else {
        for (const Json& ring : *outline) add_ring(numbers_, ring.get<std::vector<double>>());
      }
      image.annotations.emplace_back(Annotation::kPolygons, category, numbers_);
    }
  }

  /// Returns the table's id for each category that annotations have.
  std::vector<int> declare_classes(const Json& categories) {
    std::set<std::string> parents;
    for (const Json& category : categories)
      parents.insert(text_of(category.value("supercategory", Json())));
    std::vector<int> ids(category_ids_.size());
    for (int64_t place = 0; const Json& category : categories) {
      const Json& id = category.at("id");
      const std::string name = text_of(category.at("name"));
      const auto used = category_ids_.find(text_of(id));
      const bool own_parent = text_of(category.value("supercategory", Json())) == name;
      if (used == category_ids_.end() && parents.contains(name) && !own_parent) continue;
      reading_.classes.declare(name, id.is_number_integer() ? id.get<int64_t>() : place++);
      if (used == category_ids_.end()) continue;
      ids[used->second] = reading_.classes.use(name, file_);
      category_ids_.erase(used);
    }
    if (!category_ids_.empty())
      throw InputError("an annotation has the category {}, which is not found among its categories",
                       category_ids_.begin()->first);
    return ids;
  }

  const std::filesystem::path& file_;
  ExportReading& reading_;
  std::vector<AnnotatedImage> images_;
  std::unordered_map<std::string, size_t> image_ids_;
  std::map<std::string, int> category_ids_;
  std::vector<double> numbers_;
};

}  // namespace

const ExportFormat kCoco{"COCO", ExportFormat::kListed,
                         [](const std::string& key, size_t depth) {
                           return depth == 1 && (key == "images" || key == "annotations");
                         },
                         nullptr,
                         [](const std::filesystem::path& file, ExportReading& reading) {
                           CocoReader(file, reading).read();
                         }};

}  // namespace unet::data
