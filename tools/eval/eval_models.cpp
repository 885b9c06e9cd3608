#include "tools/eval/eval_models.h"

#include "core/error.h"
#include "data/discover/files.h"
#include "nn/weights/model_folder.h"
#include "nn/weights/nnunet_folder.h"

namespace unet::tools {
namespace {

namespace fs = std::filesystem;

/// Of a results folder, or of the only one in `path`. fold_all has no validation cases.
data::Paths nnunet_fold_folders(const fs::path& path) {
  if (!is_directory(path)) return {};
  data::Paths folds, results;
  for (const fs::path& entry : data::list_folder(path)) {
    if (!is_directory(entry) || entry.filename() == "fold_all") continue;
    if (entry.filename().string().starts_with("fold_")) folds.push_back(entry);
    if (exists(entry / "plans.json")) results.push_back(entry);
  }
  return folds.empty() && results.size() == 1 ? nnunet_fold_folders(results[0]) : folds;
}

}  // namespace

std::vector<EvalModel> open_eval_models(const fs::path& path, Split split) {
  data::Paths paths = names_nnunet_results(path) ? nnunet_fold_folders(path) : fold_folders(path);
  if (paths.empty() || split != Split::kValid) paths = {path};
  std::vector<EvalModel> models;
  for (const fs::path& one : paths) {
    std::unique_ptr<SafetensorsReader> file = open_any_model(one);
    const ModelInfo info = read_model_info(*file);
    if (!models.empty() && (info.classes != models[0].info.classes ||
                            (info.volume == nullptr) != (models[0].info.volume == nullptr)))
      throw InputError("{} and {} have other classes", paths[0].string(), one.string());
    models.push_back({one, std::move(file), info});
  }
  return models;
}

}  // namespace unet::tools
