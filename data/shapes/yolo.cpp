// Ultralytics' data.yaml, and a text file of outlines for each image.
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/file.h"
#include "data/shapes/export_format.h"
#include "data/text/listed.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxYamlBytes = int64_t{256} << 10;
constexpr int64_t kMaxYoloLabelBytes = int64_t{256} << 20;

class YoloReader {
 public:
  YoloReader(const fs::path& file, ExportReading& reading) : file_(file), reading_(reading) {}

  void read(const YAML::Node& settings) {
    read_names(settings);
    has_outlines_ = !settings["kpt_shape"];  // Those are boxes with points in them.
    // The user has named one part's images, which may be any.
    if (const fs::path below =
            resolved(reading_.image_folder).lexically_relative(resolved(file_).parent_path());
        part_in_folders(below / "") != Part::kNone) {
      for (const fs::path& image : reading_.images) add_image(image, Part::kNone);
      return;
    }
    const std::vector<bool> train = images_of(settings, "train");
    const std::vector<bool> valid = images_of(settings, settings["val"] ? "val" : "valid");
    if (std::ranges::count(train, true) == 0) throw InputError("its train images are not found");
    for (size_t i = 0; i < train.size(); ++i) {
      // Small sets often name one folder twice, and then have no split.
      if (train[i] || valid[i])
        add_image(reading_.images[i], train == valid ? Part::kNone
                                      : valid[i]     ? Part::kValid
                                                     : Part::kTrain);
    }
    remark_on_unused_labels();
  }

 private:
  void remark_on_unused_labels() const {
    std::set<fs::path> used;
    for (const AnnotatedImage& image : reading_.found) used.insert(image.file);
    for (const fs::path& name : list_files(reading_.image_folder)) {
      const fs::path file = reading_.image_folder / name;
      if (name.extension() == ".txt" && name.filename() != "classes.txt" &&
          std::ranges::count(name, "labels") > 0 && part_in_folders(name) != Part::kTest &&
          !used.contains(file))
        reading_.remark(file, "has no image and is left out");
    }
  }

  /// Aliases can repeat one long text any number of times.
  static std::string short_text(const YAML::Node& node) {
    constexpr size_t kMaxBytes = 1000;
    if (node.IsScalar() && node.Scalar().size() > kMaxBytes)
      throw InputError("a name or a path in it is longer than the limit, {} bytes", kMaxBytes);
    return node.as<std::string>();
  }

  void read_names(const YAML::Node& settings) {
    const YAML::Node names = settings["names"];
    if (names && names.IsMap()) {
      for (const auto& entry : names) names_[entry.first.as<int>()] = short_text(entry.second);
    } else if (names && names.IsSequence()) {
      for (const auto& name : names)
        names_.emplace(static_cast<int>(names_.size()), short_text(name));
    } else {
      throw InputError("it has no list of names");
    }
    for (const auto& [number, name] : names_) reading_.classes.declare(name, number);
  }

  /// Its `path` is often that of another machine, so an entry's last parts are looked for here.
  fs::path locate(std::string entry) const {
    std::ranges::replace(entry, '\\', '/');
    const fs::path whole = fs::path(entry).lexically_normal().relative_path();
    for (auto first = whole.begin(); first != whole.end() && !first->empty(); ++first) {
      if (*first == "..") continue;
      fs::path rest;
      for (auto part = first; part != whole.end(); ++part) rest /= *part;
      for (const fs::path& base :
           {file_.parent_path(), reading_.image_folder, file_.parent_path() / base_}) {
        if (std::error_code error; fs::exists(base / rest, error)) return base / rest;
      }
    }
    return {};
  }

  /// An entry is a folder, a file that lists images, or a list of those.
  std::vector<bool> images_of(const YAML::Node& settings, const char* key) {
    base_ = fs::path(settings["path"].as<std::string>("")).filename();
    std::vector<bool> chosen(reading_.images.size());
    const YAML::Node node = settings[key];
    if (!node || node.IsNull()) return chosen;
    std::set<std::string> entries;
    if (!node.IsSequence()) entries.insert(short_text(node));
    for (size_t i = 0; node.IsSequence() && i < node.size(); ++i)
      entries.insert(short_text(node[i]));
    for (const std::string& entry : entries) {
      const fs::path place = locate(entry);
      if (place.empty()) {
        reading_.remark(file_, fmt::format("names {} for {}, which is not found", entry, key));
        continue;
      }
      std::vector<std::string> unknown;
      const std::vector<bool> own =
          is_directory(place) ? lying_in(place) : listed_in(place, reading_.images, unknown);
      if (!unknown.empty())
        throw InputError("{} lists {}, which is not found", place.string(), unknown[0]);
      for (size_t i = 0; i < own.size(); ++i) chosen[i] = chosen[i] || own[i];
    }
    return chosen;
  }

  std::vector<bool> lying_in(const fs::path& folder) const {
    const std::string start = (absolute(folder) / "").lexically_normal();
    std::vector<bool> inside;
    for (const fs::path& image : reading_.images)
      inside.push_back(
          absolute(reading_.image_folder / image).lexically_normal().native().starts_with(start));
    return inside;
  }

  /// Under `labels` in place of the last `images`, or else beside the image.
  fs::path label_file(const fs::path& image) const {
    const fs::path beside = (reading_.image_folder / image).replace_extension(".txt");
    fs::path below = beside.filename();
    for (fs::path above = beside.parent_path(); above.has_filename(); above = above.parent_path()) {
      if (lower_case(above.filename()) != "images") {
        below = above.filename() / below;
        continue;
      }
      for (const char* name : {"labels", "Labels"}) {
        if (fs::path path = above.parent_path() / name / below; exists(symlink_status(path)))
          return path;
      }
      break;
    }
    return exists(beside) ? beside : "";
  }

  void add_image(const fs::path& name, Part part) {
    const fs::path labels = label_file(name);
    AnnotatedImage image{.name = name,
                         .file = labels.empty() ? file_ : labels,
                         .part = part,
                         .units = AnnotatedImage::kShares};
    if (!labels.empty()) {
      for (const std::string& line : lines_of(read_text_file(labels, kMaxYoloLabelBytes))) {
        try {
          image.annotations.push_back(shape_of(line, labels));
        } catch (const InputError& error) {
          throw InputError("{}: the line '{}': {}", labels.string(), line.substr(0, 40),
                           error.what());
        }
      }
    }
    reading_.found.push_back(std::move(image));
  }

  /// A class, and then a box's centre and size or an outline's points; perhaps a confidence too.
  Annotation shape_of(const std::string& line, const fs::path& labels) {
    constexpr double kMaxShare = 2;  // An outline may leave its image a little.
    std::vector<double> values;
    for (const std::string& word : pieces(line, " \t"))
      values.push_back(parse_finite(word).value_or(NAN));
    if (values.size() < 5 ||
        std::ranges::any_of(values, [](double value) { return std::isnan(value); }))
      throw InputError("it is corrupt: expected a class and at least four numbers");
    const auto name = names_.find(static_cast<int>(std::clamp(values[0], -1.0, 1e9)));
    if (name == names_.end() || name->first != values[0])
      throw InputError("its class is not among the names in {}", file_.string());
    const int class_id = reading_.classes.use(name->second, labels);
    const auto points =
        std::span(values).subspan(1, has_outlines_ ? (values.size() - 1) / 2 * 2 : 4);
    if (std::ranges::max(points) > kMaxShare)
      throw InputError("its coordinates must be shares of the image's size, from 0 to 1");
    if (points.size() == 4) {
      reading_.remark(labels, kBoxesDrawn);
      return Annotation::box(class_id, points[0] - points[2] / 2, points[1] - points[3] / 2,
                             points[0] + points[2] / 2, points[1] + points[3] / 2);
    }
    std::vector<double> numbers;
    add_ring(numbers, points);
    return {Annotation::kPolygons, class_id, numbers};
  }

  const fs::path& file_;
  ExportReading& reading_;
  std::map<int, std::string> names_;
  fs::path base_;
  bool has_outlines_ = true;
};

void read_yolo(const fs::path& file, ExportReading& reading) {
  try {
    YoloReader(file, reading).read(YAML::Load(read_text_file(file, kMaxYamlBytes)));
  } catch (const YAML::DeepRecursion&) {
    throw InputError("it is nested deeper than the limit");
  } catch (const YAML::Exception& error) {
    throw InputError("corrupt, or not YOLO's YAML: line {}: {}", error.mark.line + 1,
                     error.msg.substr(0, 200));
  }
}

bool is_yolo(const fs::path& path) {
  const std::string extension = lower_case(path.extension());
  if (extension != ".yaml" && extension != ".yml") return false;
  if (path.stem() == "data") return true;
  const InputFile file(path);
  const std::string start = '\n' + file.read(0, std::min(file.size(), kMaxYamlBytes));
  return start.find("\nnames:") != std::string::npos && start.find("train:") != std::string::npos;
}

}  // namespace

const ExportFormat kYolo{"YOLO", ExportFormat::kWhole, nullptr, is_yolo, read_yolo};

}  // namespace unet::data
