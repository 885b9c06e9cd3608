#include "data/volumes/dataset_file.h"

#include <algorithm>

#include "core/error.h"
#include "core/volume/plans_json.h"
#include "data/text/text_file.h"
#include "data/volumes/volume_file.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

fs::path listed_path(const fs::path& folder, const OrderedJson& name) {
  if (!name.is_string()) throw InputError("each case must have a path for its image and its label");
  std::string text = name.get<std::string>();
  std::ranges::replace(text, '\\', '/');
  return folder / fs::path(text).lexically_normal();
}

/// `images` is one path, or a list with one for each channel.
VolumeCase listed_case(const fs::path& folder, const OrderedJson& entry, const char* images) {
  const auto field = [&](const char* key) {
    return entry.is_object() ? entry.value(key, OrderedJson()) : OrderedJson();
  };
  VolumeCase one{.mask = listed_path(folder, field("label"))};
  for (const OrderedJson& name : field(images)) one.images.push_back(listed_path(folder, name));
  if (one.images.empty()) throw InputError("the case of {} has no '{}'", one.mask.string(), images);
  return one;
}

/// The Decathlon's list. Cases are named by their images, with as many folders as make them differ.
std::vector<VolumeCase> cases_in_list(const fs::path& folder, const OrderedJson& list) {
  std::vector<VolumeCase> cases;
  if (!list.is_array()) return cases;
  for (const OrderedJson& entry : list) {
    VolumeCase& one = cases.emplace_back(listed_case(folder, entry, "image"));
    one.name = volume_stem(one.images[0].filename());
    const auto channel = ChannelName::of(one.name);
    if (channel && channel->channel == 0 && volume_stem(one.mask.filename()) != one.name)
      one.name = channel->case_name;
  }
  std::ranges::sort(cases, {}, &VolumeCase::name);
  if (std::ranges::adjacent_find(cases, {}, &VolumeCase::name) == cases.end()) return cases;
  for (VolumeCase& one : cases)
    one.name = (one.images[0].parent_path().filename() / one.name).string();
  return cases;
}

DatasetFile parse_dataset_file(const OrderedJson& content, const fs::path& folder) {
  DatasetFile file{read_channel_names(content), read_volume_labels(content)};
  const auto field = [&](const char* key) { return content.value(key, OrderedJson()); };
  file.reorients = field("overwrite_image_reader_writer") == "NibabelIOWithReorient";
  if (const OrderedJson ending = field("file_ending"); ending.is_string())
    file.file_ending = ending.get<std::string>();
  if (const OrderedJson count = field("numTraining"); count.is_number_integer())
    file.count = count.get<int64_t>();
  if (const OrderedJson cases = field("dataset"); cases.is_object()) {
    for (const auto& entry : cases.items())
      file.training.emplace_back(listed_case(folder, entry.value(), "images")).name = entry.key();
    return file;
  }
  file.training = cases_in_list(folder, field("training"));
  // nnU-Net 1 lists CASE.nii.gz, and means the files CASE_0000.nii.gz and so on.
  if (std::ranges::none_of(file.training, [](const VolumeCase& one) {
        std::error_code error;
        return exists(one.images[0], error);
      }))
    file.training.clear();
  if (!file.training.empty()) file.validation = cases_in_list(folder, field("validation"));
  return file;
}

}  // namespace

OrderedJson read_json_file(const fs::path& path) {
  const std::string text = read_text_file(path, kMaxVolumeJsonBytes);
  try {
    return parse_ordered_json(text);
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

DatasetFile read_dataset_file(const fs::path& path) {
  const OrderedJson content = read_json_file(path);
  try {
    if (!content.is_object())
      throw InputError("it must be an object with channel_names and labels");
    return parse_dataset_file(content, path.parent_path());
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

}  // namespace unet::data
