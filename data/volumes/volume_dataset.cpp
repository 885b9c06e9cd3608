#include "data/volumes/volume_dataset.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/error.h"
#include "core/file.h"
#include "core/format.h"
#include "core/json.h"
#include "core/volume/plans_json.h"
#include "data/decode/formats.h"
#include "data/discover/class_list_file.h"
#include "data/discover/files.h"
#include "data/discover/names.h"
#include "data/volumes/volume_file.h"
#include "data/volumes/volume_layout.h"
#include "data/volumes/volume_split.h"

namespace unet {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interval, first, end)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IntensityStats, mean, deviation, low, high, min, median, max)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VolumeLabels::Class, name, numbers)

namespace data {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fingerprint::Case, size, crop, spacing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fingerprint, cases, channels)

namespace {

namespace fs = std::filesystem;

bool is_tiff(const fs::path& file) { return lower_case(volume_ending(file)).starts_with(".tif"); }

/// A file of the kind that most are in the first folder that has any images or volumes. It looks in
/// folders that are named for images first, and lists no more than it must.
fs::path typical_file(const fs::path& folder, int depth = 0) {
  constexpr int kMaxDepth = 6;
  Paths folders, volumes, pictures;
  for (const fs::path& entry : list_folder(folder)) {
    if (!volume_ending(entry).empty() && !is_tiff(entry)) {
      volumes.push_back(entry);
    } else if (has_image_extension(entry)) {
      pictures.push_back(entry);
    } else if (std::error_code error; depth < kMaxDepth && is_directory(entry, error)) {
      folders.push_back(entry);
    }
  }
  std::ranges::stable_sort(folders, {}, [](const fs::path& one) {
    const FolderName name = FolderName::of(one);
    return std::pair(name.role == FolderName::kOther, name.role == FolderName::kMasks);
  });
  for (const fs::path& below : folders) {
    if (FolderName::of(below).role == FolderName::kOther && volumes.size() + pictures.size() > 2)
      break;
    if (fs::path found = typical_file(below, depth + 1); !found.empty()) return found;
  }
  const Paths& most = volumes.size() >= pictures.size() ? volumes : pictures;
  return most.empty() ? fs::path() : most[0];
}

void refuse_options_for_images(const DataOptions& options, bool has_file) {
  const LabelOptions& labels = options.labels;
  for (const auto& [given, name] : {std::pair(options.bands != 0, "--bands"),
                                    {!labels.class_field.empty(), "--class-field"},
                                    {labels.line_width.has_value(), "--line-width"},
                                    {labels.boxes, "--boxes"}}) {
    if (given) throw InputError("{} does not apply to volumes", name);
  }
  if (has_file && !options.codes.empty())
    throw InputError("--codes does not apply: the data set's dataset.json names its labels");
}

VolumeLabels labels_of_codes(const DataOptions& options, const Notice& warn) {
  const Codes codes = find_codes(options, warn);
  VolumeLabels labels;
  labels.classes.resize(codes.names.size());
  for (int line = 0; line < std::ssize(codes.names); ++line) {
    const int number = codes.form == Codes::kNames ? line : codes.values[line];
    if (codes.form == Codes::kColours ||
        number >= std::min<int64_t>(labels.outputs(), kOutsideLabel) ||
        !labels.classes[number].numbers.empty()) {
      throw InputError(
          "the codes have '{}', but the labels of volumes are numbered 0, 1, 2 and so on, up to "
          "254",
          codes.lines[line]);
    }
    labels.classes[number] = {codes.names[line], {number}};
  }
  if (labels.classes.empty()) return labels;
  // The model stores them as a dataset.json, so they keep to its rules.
  OrderedJson listed;
  for (const auto& [name, numbers] : labels.classes)
    listed["labels"][std::to_string(numbers[0])] = as_utf8(name);
  try {
    return read_volume_labels(listed);
  } catch (const InputError& error) {
    throw InputError("the codes do not suit volumes: {}", error.what());
  }
}

/// Sorts the cases by name, and parts them as they were found.
void take_cases(PairedCases found, VolumeDataset& dataset) {
  std::set<std::string> taken;
  std::vector<std::pair<VolumeCase, bool>> all;
  for (const bool validates : {false, true}) {
    for (VolumeCase& one : validates ? found.valid : found.train) {
      if (validates && taken.contains(one.name)) one.name.insert(0, "valid/");
      if (taken.insert(one.name).second) {
        all.emplace_back(std::move(one), validates);
      } else {
        found.faults.push_back(fmt::format("{}: there is more than one case {}; rename one",
                                           one.images[0].string(), one.name));
      }
    }
  }
  std::ranges::sort(all, {}, [](const auto& one) -> const std::string& { return one.first.name; });
  for (auto& [one, validates] : all) {
    (validates ? dataset.valid : dataset.train).push_back(std::ssize(dataset.cases));
    dataset.cases.push_back(std::move(one));
  }
  dataset.notes = std::move(found.notes);
  dataset.faults = std::move(found.faults);
}

/// DATA may be the dataset.json itself.
DataOptions with_folders(DataOptions options) {
  if (options.root.filename() == "dataset.json")
    options.root = options.root.has_parent_path() ? options.root.parent_path() : ".";
  return options.with_mask_folder();
}

}  // namespace

void to_json(Json& packed, const VolumeSurvey& survey) {
  packed = {{"channel_names", survey.channel_names},
            {"classes", survey.labels.classes},
            {"paint_order", survey.labels.paint_order},
            {"fingerprint", survey.fingerprint},
            {"checksums", survey.checksums},
            {"label_voxels", survey.label_voxels}};
  if (survey.labels.ignore) packed["ignore"] = *survey.labels.ignore;
  if (survey.white) packed["white"] = *survey.white;
}

void from_json(const Json& packed, VolumeSurvey& survey) {
  survey = {};
  packed.at("channel_names").get_to(survey.channel_names);
  packed.at("classes").get_to(survey.labels.classes);
  packed.at("paint_order").get_to(survey.labels.paint_order);
  packed.at("fingerprint").get_to(survey.fingerprint);
  packed.at("checksums").get_to(survey.checksums);
  packed.at("label_voxels").get_to(survey.label_voxels);
  if (packed.contains("ignore")) survey.labels.ignore = packed["ignore"].get<int>();
  if (packed.contains("white")) survey.white = packed["white"].get<uint8_t>();
}

Scan VolumeDataset::read_scan(int64_t index) const {
  return data::read_scan(cases.at(index).images);
}

LabelVolume VolumeDataset::read_mask(int64_t index) const {
  const VolumeCase& one = cases.at(index);
  if (one.mask.empty()) return LabelVolume(read_volume_header(one.images[0]).size);
  return data::read_mask(one.mask, survey.white);
}

bool names_volumes(const DataOptions& options) try {
  const DataOptions located = with_folders(options);
  const fs::path about = located.file_in_root("dataset.json");
  fs::path file = typical_file(located.folder());
  if (file.empty() && !about.empty()) {  // It may list files that lie elsewhere.
    const std::vector<VolumeCase> listed = read_dataset_file(about).training;
    if (!listed.empty()) file = listed[0].images[0];
  }
  if (is_tiff(file)) return !about.empty() && read_stack(file).size() > 1;
  return !volume_ending(file).empty();
} catch (const std::runtime_error&) {
  return false;  // Whatever then reads the set says what is wrong with it.
}

VolumeDataset find_volume_cases(const DataOptions& options, const Notice& warn) {
  const DataOptions located = with_folders(options);
  if (located.folder().empty())
    throw InputError("no data: name a folder, or give --images and --targets (see --help)");
  const fs::path about = located.file_in_root("dataset.json");
  refuse_options_for_images(located, !about.empty());
  const auto file = about.empty() ? std::nullopt : std::optional(read_dataset_file(about));

  const fs::path named = resolved(located.folder());
  VolumeDataset dataset{.name = (located.images.empty() ? named : named.parent_path()).filename()};
  PairedCases found = pair_cases(located, file, warn);
  if (const int64_t count = std::ssize(found.train);
      file && file->count.value_or(count) != count && found.faults.empty()) {
    warn(fmt::format("{} gives numTraining as {}, but there are {} cases", about.string(),
                     *file->count, count));
  }
  dataset.file_ending = lower_case(volume_ending(found.train[0].images[0]));
  take_cases(std::move(found), dataset);
  if (file) dataset.survey.channel_names = file->channel_names;
  dataset.survey.labels = file ? file->labels : labels_of_codes(located, warn);
  return dataset;
}

VolumeDataset find_volume_dataset(const DataOptions& options, bool by_share, uint64_t seed,
                                  const Notice& warn) {
  VolumeDataset dataset = find_volume_cases(options, warn);
  const DataOptions located = with_folders(options);
  split_cases(located, by_share, seed, dataset, warn);
  if (const fs::path about = located.file_in_root("dataset.json");
      !about.empty() && read_dataset_file(about).reorients) {
    warn(
        fmt::format("{} asks for NibabelIOWithReorient, but training takes scans as they are "
                    "stored; save them all in one orientation",
                    about.string()));
  }
  return dataset;
}

}  // namespace data
}  // namespace unet
