#include "data/shapes/exports.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/format.h"
#include "data/discover/class_list_file.h"
#include "data/discover/name_rules.h"
#include "data/shapes/export_files.h"
#include "data/shapes/image_finder.h"
#include "data/shapes/shape_mask.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

/// Over all the exports of a set.
struct ShapeCounts {
  int64_t all = 0;
  int64_t boxes = 0;
  int64_t classless = 0;
  fs::path first_file;
  std::vector<std::string> warnings;
};

/// Makes items of one export and one folder of images.
class ExportLoader {
 public:
  ExportLoader(const DataOptions& options, Dataset& dataset, std::shared_ptr<ClassTable> classes,
               ShapeCounts& counts, fs::path image_folder)
      : options_(options),
        dataset_(dataset),
        classes_(std::move(classes)),
        counts_(counts),
        files_(list_files(image_folder)),
        images_(images_among(image_folder, files_)),
        reading_{std::move(image_folder), images_, options.labels.class_field, *classes_} {}

  /// `labels` is a file or a folder. False if it is no export.
  bool read(const fs::path& labels) {
    const bool one_file = is_regular_file(labels);
    label_folder_ = one_file ? labels.parent_path() : labels;
    Paths files = one_file                          ? Paths{labels.filename()}
                  : labels == reading_.image_folder ? std::move(files_)
                                                    : list_files(labels);
    files_ = Paths();
    if (const std::string& only = options_.labels.mask_folder; !only.empty())
      std::erase_if(files, [&](const fs::path& file) {
        return std::count(file.begin(), file.end(), only) == 0;
      });
    std::optional<ExportFiles> found = find_export(label_folder_, files);
    if (!found && labels != reading_.image_folder) found = find_settings_above();
    if (!found) return false;
    format_ = found->format;
    for (const fs::path& file : found->files) read_file(file);
    if (reading_.found.empty() && dataset_.faults.empty())
      throw InputError("{}: it lists no images", (label_folder_ / found->files[0]).string());
    dataset_.notes = {found->files.size() == 1
                          ? fmt::format("{} in {}", format_->name, found->files[0].string())
                          : fmt::format("{} in {} files", format_->name, found->files.size())};
    return true;
  }

  /// With `only`, all go to that part.
  void add_items(std::optional<Part> only) {
    const std::vector<AnnotatedImage*> labels_of = match_images();
    std::vector<Part> parts;
    std::set<Part> labelled;
    for (size_t i = 0; i < images_.size(); ++i) {
      const Part stated = labels_of[i] != nullptr ? labels_of[i]->part : Part::kNone;
      parts.push_back(stated != Part::kNone ||
                              (format_->scope == ExportFormat::kWhole && labels_of[i] != nullptr)
                          ? stated
                          : part_in_folders(images_[i]));
      if (labels_of[i] != nullptr) labelled.insert(parts.back());
    }
    // Unless another is called train, a name such as `tensile test` says nothing.
    for (size_t i = 0; i < images_.size() && !labelled.contains(Part::kTrain); ++i) {
      const auto is_test = [](const fs::path& name) {
        return FolderName::of(name).part == Part::kTest;
      };
      if (parts[i] == Part::kTest && labelled.contains(Part::kNone) &&
          std::ranges::none_of(images_[i], is_test) &&
          (labels_of[i] == nullptr || !is_test(labels_of[i]->file.stem())))
        parts[i] = Part::kNone;
    }
    // An export of one part alone is the whole set, whatever it is called.
    const bool trains = labelled.contains(Part::kTrain) || labelled.contains(Part::kNone);
    const Part whole = trains                            ? Part::kNone
                       : labelled.contains(Part::kValid) ? Part::kValid
                                                         : Part::kTest;

    Paths unlabelled;
    int64_t left_out = 0;
    for (size_t i = 0; i < images_.size(); ++i) {
      Part part = parts[i] == whole ? Part::kTrain : parts[i];
      const bool is_unlisted_part = format_->scope == ExportFormat::kListed &&
                                    parts[i] != Part::kNone && !labelled.contains(parts[i]) &&
                                    !labelled.contains(Part::kNone);
      if (part == Part::kTest || is_unlisted_part) {
        ++left_out;
        continue;
      }
      if (only == Part::kTrain && part == Part::kValid) continue;
      part = only.value_or(part);
      Item item{.image = {reading_.image_folder / images_[i]}, .name = item_name(images_[i])};
      if (labels_of[i] != nullptr) {
        item.target.path = labels_of[i]->file;
        item.drawn =
            mask_of_shapes(classes_, std::move(*labels_of[i]),
                           options_.labels.line_width.value_or(LabelOptions::kDefaultLineWidth));
      } else if (options_.labels.missing_masks == MissingMasks::kBackground) {
        item.drawn = std::make_shared<DrawnMask>(classes_);
      } else {
        unlabelled.push_back(item.image.path);
        continue;
      }
      (part == Part::kValid ? dataset_.valid : dataset_.train).push_back(std::move(item));
    }
    if (left_out > 0)
      dataset_.notes.push_back(
          fmt::format("{} images of other parts, such as test, are left out", left_out));
    report(unlabelled);
  }

 private:
  /// The labels of one of YOLO's parts need the names in the set's data.yaml.
  std::optional<ExportFiles> find_settings_above() {
    for (const char* above : {"..", "../.."}) {
      const fs::path folder = (label_folder_ / above).lexically_normal();
      if (!exists(folder / "data.yaml")) continue;
      label_folder_ = folder;
      return ExportFiles{&kYolo, {"data.yaml"}};
    }
    return std::nullopt;
  }

  void read_file(const fs::path& file) {
    const size_t before = reading_.found.size();
    try {
      read_export_file(*format_, label_folder_ / file, reading_);
    } catch (const InputError& error) {
      if (format_->scope != ExportFormat::kOneImage) throw;
      dataset_.faults.emplace_back(error.what());
      damaged_ = true;
    }
    const Part part =
        format_->scope == ExportFormat::kWhole
            ? Part::kNone
            : part_in_folders(format_->scope == ExportFormat::kListed ? file / "" : file);
    for (AnnotatedImage& image : std::span(reading_.found).subspan(before)) {
      if (image.part == Part::kNone) image.part = part;
      if (counts_.all == 0) counts_.first_file = image.file;
      counts_.all += std::ssize(image.annotations);
      counts_.boxes += std::ranges::count_if(image.annotations, &Annotation::is_box);
      counts_.classless +=
          std::ranges::count(image.annotations, ClassTable::kIgnored, &Annotation::class_id);
    }
  }

  /// Where files are named for their images but for a beginning or an ending, the images' names.
  std::map<fs::path, std::string> names_by_rule() const {
    Paths images, files;
    for (const fs::path& image : images_) images.push_back(image.filename());
    for (const AnnotatedImage& one : reading_.found) files.push_back(one.file.filename());
    std::optional<NameRule> rule;
    if (!options_.labels.pair.empty()) {
      rule = NameRule::parse(options_.labels.pair);
    } else if (const auto inferred = pair_names(images, files).pairs_most()
                                         ? std::nullopt
                                         : infer_rule(images, files)) {
      rule = inferred->rule;
    }
    if (rule) dataset_.notes.push_back("names pair as " + rule->text());
    const Pairing pairing = pair_names(images, files, rule);
    std::map<fs::path, std::string> names;
    for (size_t i = 0; i < images.size(); ++i) {
      for (const fs::path& file : pairing.masks_of[i]) names.emplace(file, images[i].stem());
    }
    return names;
  }

  /// For each image, its labels or null.
  std::vector<AnnotatedImage*> match_images() {
    const ImageFinder finder(images_);
    const bool by_file = format_->scope == ExportFormat::kOneImage;
    const bool only_test = std::ranges::count(reading_.found, Part::kTest, &AnnotatedImage::part) ==
                           std::ssize(reading_.found);
    std::optional<std::map<fs::path, std::string>> by_rule;
    std::vector<AnnotatedImage*> labels_of(images_.size());
    for (AnnotatedImage& labels : reading_.found) {
      const fs::path near = labels.file.parent_path().lexically_relative(label_folder_);
      std::vector<size_t> found;
      // A file that was renamed along with its image still has the old name in it.
      if (by_file && options_.labels.pair.empty())
        found = finder.find(near / labels.file.stem(), labels.part, near);
      if (found.size() != 1 && !labels.name.empty())
        found = finder.find(labels.name, labels.part, near);
      if (found.empty() && by_file) {
        if (!by_rule) by_rule = names_by_rule();
        if (const auto name = by_rule->find(labels.file.filename()); name != by_rule->end())
          found = finder.find(near / name->second, labels.part, near);
      }
      if (found.size() == 1 && labels_of[found[0]] == nullptr) {
        labels_of[found[0]] = &labels;
      } else if (labels.part != Part::kTest || only_test) {
        add_fault(labels, found, found.size() == 1 ? labels_of[found[0]] : nullptr);
      }
    }
    return labels_of;
  }

  void add_fault(const AnnotatedImage& labels, const std::vector<size_t>& found,
                 const AnnotatedImage* earlier) {
    const std::string name =
        labels.name.empty() ? labels.file.stem().string() : labels.name.substr(0, 300);
    const auto path = [&](size_t i) {
      return (reading_.image_folder / images_[found[i]]).string();
    };
    if (found.empty() && labels.name.empty())
      return reading_.remark(labels.file, "has no image and is left out");
    dataset_.faults.push_back(
        found.empty()
            ? fmt::format(
                  "{}: {} lists it, but it is not found in {}", name,
                  format_->scope == ExportFormat::kOneImage ? "the export" : labels.file.string(),
                  reading_.image_folder.string())
        : earlier == nullptr
            ? fmt::format("{}: {} fits more than one image: {} and {}", labels.file.string(), name,
                          path(0), path(1))
            : fmt::format("{}: it is listed more than once, as {} in {} and as {} in {}; one of "
                          "those is not found, or else --targets FILE picks one list",
                          path(0), earlier->name, earlier->file.string(), name,
                          labels.file.string()));
  }

  /// As it would be beside a folder of masks.
  static std::string item_name(const fs::path& image) {
    const bool in_images =
        image.has_parent_path() && FolderName::of(*image.begin()).role == FolderName::kImages;
    return in_images ? image.lexically_relative(*image.begin()) : image;
  }

  void report(const Paths& unlabelled) {
    const auto more = [](int64_t count, const char* what) {
      return count > 1 ? fmt::format(" ({} {})", count, what) : "";
    };
    for (const auto& [text, where] : reading_.remarks)
      counts_.warnings.push_back(
          fmt::format("{} {}{}", where.first.string(), text, more(where.second, "in all")));
    for (const auto& [field, values] : reading_.unused_fields) {
      if (values.size() < 2) continue;
      counts_.warnings.push_back(
          fmt::format("all shapes, as those in {}, are one class, though they differ in '{}'; pass "
                      "--class-field {} to keep them apart",
                      counts_.first_file.string(), field, field));
    }
    if (unlabelled.empty() || damaged_ || options_.labels.missing_masks == MissingMasks::kSkip)
      return;
    if (options_.labels.missing_masks == MissingMasks::kRefuse) {
      for (const fs::path& image : unlabelled)
        dataset_.faults.push_back(image.string() +
                                  ": it has no mask, since the export does not have it");
      return;
    }
    counts_.warnings.push_back(fmt::format(
        "{} has no labels and is left out{}; if it has no objects, pass --missing-masks background",
        unlabelled[0].string(), more(std::ssize(unlabelled), "images")));
  }

  const DataOptions& options_;
  Dataset& dataset_;
  std::shared_ptr<ClassTable> classes_;
  ShapeCounts& counts_;
  Paths files_;
  Paths images_;
  ExportReading reading_;
  fs::path label_folder_;
  const ExportFormat* format_ = nullptr;
  bool damaged_ = false;
};

void check_counts(const ShapeCounts& counts, const LabelOptions& options) {
  if (counts.all == 0) throw InputError("{}: the export has no shapes", counts.first_file.string());
  if (counts.boxes == counts.all && !options.boxes) {
    throw InputError(
        "{}: the labels are only boxes, for detection, and have no outlines; export them for "
        "segmentation, or pass --boxes to fill them",
        counts.first_file.string());
  }
  if (counts.classless == counts.all)
    throw InputError("{}: no shape has a class in '{}'; see --class-field",
                     counts.first_file.string(), options.class_field);
}

}  // namespace

bool find_shapes(const DataOptions& options, Dataset& dataset, const Notice& warn) {
  const auto classes = std::make_shared<ClassTable>();
  ShapeCounts counts;
  const auto load = [&](const fs::path& images, const fs::path& labels, std::optional<Part> only) {
    ExportLoader loader(options, dataset, classes, counts, images);
    if (!loader.read(labels)) return false;
    loader.add_items(only);
    return true;
  };
  const bool has_own_valid = !options.valid_images.empty();
  if (!load(options.folder(), options.targets.empty() ? options.folder() : options.targets,
            has_own_valid ? std::optional(Part::kTrain) : std::nullopt))
    return false;
  if (has_own_valid && !load(options.valid_images, options.valid_targets, Part::kValid))
    throw InputError("{}: it has no shapes, as the training images have",
                     options.valid_targets.string());
  if (dataset.train.empty() && !dataset.faults.empty()) throw BadFiles(dataset.faults);
  if (dataset.train.empty())
    throw InputError("{}: no images have the names of the labels, such as {}; see --pair",
                     options.folder().string(), counts.first_file.string());
  check_counts(counts, options.labels);
  for (const std::string& warning : counts.warnings) warn(warning);
  number_classes(*classes, options, dataset, warn);
  dataset.has_valid_folder = !dataset.valid.empty();
  return true;
}

}  // namespace unet::data
