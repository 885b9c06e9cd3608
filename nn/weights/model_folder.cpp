#include "nn/weights/model_folder.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/format.h"
#include "core/json.h"
#include "core/volume/plans.h"
#include "nn/models/ensemble.h"
#include "nn/weights/model_file.h"

namespace unet {
namespace {

/// How many the folder's config.json says there are to be.
int64_t planned_folds(const std::filesystem::path& folder) {
  try {
    return std::stoll(
        parse_json(read_file(folder / "config.json")).at("options").at("folds").get<std::string>());
  } catch (const std::exception&) {
    return 0;  // Folds may also be trained one by one.
  }
}

bool is_close(const std::vector<float>& a, const std::vector<float>& b) {
  return std::ranges::equal(
      a, b, [](float x, float y) { return std::abs(x - y) <= 1e-5F * std::abs(x); });
}

}  // namespace

std::filesystem::path model_file(const std::filesystem::path& path) {
  return is_directory(path) ? path / "model.safetensors" : path;
}

bool is_nnunet_folder(const std::filesystem::path& path) {
  return is_directory(path) && exists(path / "plans.json") && !exists(model_file(path)) &&
         !exists(path / Ensemble::member_name(0) / "model.safetensors");
}

std::vector<std::filesystem::path> fold_folders(const std::filesystem::path& path) {
  std::vector<std::filesystem::path> folders;
  if (!is_directory(path) || exists(model_file(path))) return folders;
  const int64_t planned = planned_folds(path);
  for (int64_t index = 0; index < kMaxMembers; ++index) {
    const std::filesystem::path folder = path / Ensemble::member_name(index);
    if (!is_directory(folder) && index >= planned) continue;
    if (!exists(folder / "model.safetensors"))
      throw InputError("{} has no model yet; resume the training, or name one of the folds",
                       folder.string());
    folders.push_back(folder);
  }
  return folders;
}

std::unique_ptr<SafetensorsReader> open_model(const std::filesystem::path& path) {
  if (is_nnunet_folder(path))
    throw InputError(
        "{}: it holds nnU-Net's results, which this program cannot read; unet_export makes a model "
        "file of them",
        path.string());
  const std::vector<std::filesystem::path> folders = fold_folders(path);
  if (folders.size() <= 1)
    return std::make_unique<SafetensorsReader>(model_file(folders.empty() ? path : folders[0]));

  std::deque<SafetensorsReader> files;
  std::vector<TensorSource> tensors;
  ModelInfo mean;
  for (const std::filesystem::path& folder : folders) {
    const std::string prefix = Ensemble::member_name(std::ssize(files)) + '.';
    const SafetensorsReader& file = files.emplace_back(model_file(folder));
    ModelInfo info = read_model_info(file);
    info.validation_items.emplace();
    info.training_images.clear();
    info.members = std::ssize(folders);
    if (files.size() == 1) mean = info;
    info.precision = mean.precision;
    // Each fold has added up the same pixels in another order.
    if (is_close(info.normalization.mean, mean.normalization.mean) &&
        is_close(info.normalization.deviation, mean.normalization.deviation))
      info.normalization = mean.normalization;
    if (info.volume && mean.volume && *info.volume == *mean.volume) info.volume = mean.volume;
    if (info != mean)
      throw InputError(
          "{} and {} differ in their network, classes, size or scaling, so they have no mean",
          files[0].name(), file.name());
    for (const auto& [key, entry] : file.entries())
      tensors.push_back(copy_of(file, key, prefix + key));
  }
  return std::make_unique<SafetensorsReader>(
      path.string(), to_safetensors(std::move(tensors), to_metadata(mean, 0)));
}

}  // namespace unet
