#include "nn/weights/nnunet_folder.h"

#include <algorithm>
#include <deque>
#include <functional>

#include "core/format.h"
#include "core/volume/plans_json.h"
#include "nn/infer/folded_network.h"
#include "nn/models/ensemble.h"
#include "nn/models/nnunet/keys.h"
#include "nn/weights/model_folder.h"
#include "nn/weights/pth_file.h"
#include "nn/weights/pth_storage.h"
#include "nn/weights/pth_writer.h"

namespace unet {
namespace {

namespace fs = std::filesystem;
using Node = Pickle::Node;

constexpr const char* kFinal = "checkpoint_final.pth";
constexpr const char* kMirrorKey = "inference_allowed_mirroring_axes";

/// Runs `read`, and puts the file's name before its complaints.
template <class Read>
auto from_file(const fs::path& path, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

std::vector<fs::path> subfolders(const fs::path& folder,
                                 const std::function<bool(const fs::path&)>& wanted) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const fs::path& path : fs::directory_iterator(folder, unreadable)) {
    if (is_directory(path) && wanted(path)) found.push_back(path);
  }
  std::ranges::sort(found);
  return found;
}

bool is_fold(const fs::path& path) {
  const fs::path whole = resolved(path);
  return whole.filename().string().starts_with("fold_") && is_nnunet_folder(whole.parent_path());
}

/// A checkpoint may be a link to elsewhere, as in a hub's cache.
fs::path folder_of(const fs::path& file) { return resolved(absolute(file).parent_path()); }

fs::path final_checkpoint(const fs::path& fold) {
  if (exists(fold / kFinal)) return fold / kFinal;
  throw InputError("{} has no {}; finish its training, or name one checkpoint, such as {}",
                   fold.string(), kFinal, (fold / "checkpoint_best.pth").string());
}

/// As in nnU-Net, fold_all counts only if there is no other. Unlike there, an unfinished fold is
/// not passed over in silence.
std::vector<fs::path> checkpoints_in(const fs::path& path) {
  if (!is_directory(path)) return {path};
  if (is_fold(path)) return {final_checkpoint(path)};
  if (!is_nnunet_folder(path)) {
    const std::vector<fs::path> results = subfolders(path, is_nnunet_folder);
    if (results.size() == 1) return checkpoints_in(results[0]);
    throw InputError("{} holds {} models; name one, such as {}", path.string(), results.size(),
                     results.at(0).string());
  }
  std::vector<fs::path> folds = subfolders(
      path, [](const fs::path& one) { return one.filename().string().starts_with("fold_"); });
  if (folds.size() > 1) std::erase(folds, path / "fold_all");
  if (folds.empty() || std::ssize(folds) > kMaxMembers)
    throw InputError("{}: expected 1 to {} folders such as fold_0 in it", path.string(),
                     kMaxMembers);
  std::ranges::transform(folds, folds.begin(), final_checkpoint);
  return folds;
}

/// The keys under which a state dict repeats its tensors: see alias_keys().
bool is_alias(const TensorSource& tensor) {
  return tensor.key.find(".all_modules.") != std::string::npos ||
         tensor.key.find("decoder.encoder.") != std::string::npos;
}

struct Checkpoint {
  explicit Checkpoint(const fs::path& path) : file(path) {
    from_file(path, [this] { read(); });
  }

  void read() {
    container = PthContainer::open(file);
    if (!container) throw InputError("it is not a file from torch.save");
    const Pickle& pickle = container->pickle();
    const auto text_in = [&](const Node* dict, const char* key) {
      const Node* const node = dict != nullptr ? pickle.find(*dict, key) : nullptr;
      if (node == nullptr || node->kind != Node::kText)
        throw InputError("it is not a checkpoint of nnU-Net 2, as it has no {}", key);
      return as_utf8(std::string(node->text));
    };
    trainer = text_in(&pickle.root(), "trainer_name");
    configuration = text_in(pickle.find(pickle.root(), "init_args"), "configuration");
    if (const Node* const axes = pickle.find(pickle.root(), kMirrorKey)) {
      for (size_t i = 0; i < axes->items.size(); ++i)
        mirror_axes.push_back(pickle.item(*axes, i, Node::kInteger).integer);
    }
    tensors = state_dict_in(*container, file);
    std::erase_if(tensors, is_alias);
  }

  InputFile file;
  std::unique_ptr<PthContainer> container;
  std::string trainer, configuration;
  std::vector<int64_t> mirror_axes;  ///< Of the network's own two or three.
  std::vector<TensorSource> tensors;
};

VolumePlans plans_for(const Checkpoint& checkpoint) {
  const fs::path folder = folder_of(checkpoint.file.path()).parent_path();
  const auto json_in = [&](const char* name) {
    const std::string text = read_file(folder / name);
    return from_file(folder / name, [&] { return parse_ordered_json(text); });
  };
  const OrderedJson dataset = json_in("dataset.json");
  const OrderedJson all = json_in("plans.json");
  from_file(folder / "dataset.json", [&] {
    read_channel_names(dataset);
    read_volume_labels(dataset);
  });
  VolumePlans plans = from_file(folder / "plans.json",
                                [&] { return read_plans(all, dataset, checkpoint.configuration); });
  for (int axis = 0; axis < 3; ++axis) {
    plans.mirror_axes[axis] =
        std::ranges::count(checkpoint.mirror_axes, axis - int{plans.network.is_2d}) > 0;
  }
  return plans;
}

std::unique_ptr<SafetensorsReader> open_results(const fs::path& path) {
  std::deque<Checkpoint> folds;
  for (const fs::path& file : checkpoints_in(path)) folds.emplace_back(file);
  ModelInfo info = ModelInfo::for_volumes(plans_for(folds[0]));
  info.members = std::ssize(folds);
  info.precision = Precision::kFp16;  // What nnU-Net predicts in on a GPU.

  std::vector<TensorSource> tensors;
  for (int64_t index = 0; Checkpoint & fold : folds) {
    if (fold.configuration != folds[0].configuration)
      throw InputError("{} is of {}, but {} of {}", fold.file.path().string(), fold.configuration,
                       folds[0].file.path().string(), folds[0].configuration);
    const std::string prefix = folds.size() > 1 ? Ensemble::member_name(index++) + '.' : "";
    for (const TensorSource& tensor : fold.tensors) {
      tensors.push_back({prefix + tensor.key, tensor.dtype, tensor.dims,
                         [&] { return from_file(fold.file.path(), tensor.fetch); }});
    }
  }
  auto model = std::make_unique<SafetensorsReader>(
      path.string(), to_safetensors(std::move(tensors), to_metadata(info, 0)));
  try {
    match_own_model(*model, info, *Network::make(info.network()));
  } catch (const InputError& error) {
    if (folds[0].trainer == "nnUNetTrainer") throw;
    throw InputError("{}. Its trainer, {}, seems to have a network of its own, which libunet lacks",
                     error.what(), folds[0].trainer);
  }
  return model;
}

void save_checkpoint(const fs::path& path, const SafetensorsReader& model, const VolumePlans& plans,
                     const KeyMap& keys, const std::string& prefix) {
  PthWriter file;
  file.text("network_weights").begin_dict();
  for (const auto& [full_name, key] : keys) {
    if (!full_name.starts_with(prefix)) continue;
    const std::string name = full_name.substr(prefix.size());
    const std::vector<int64_t>& dims = model.entries().at(key).dims;
    const size_t storage = file.add_storage(model.read_floats(key));
    file.text(name).tensor(storage, dims);
    for (const std::string& alias : alias_keys(plans.network, name))
      file.text(alias).tensor(storage, dims);
  }
  file.end_dict();

  std::vector<int64_t> axes;
  for (int axis = int{plans.network.is_2d}; axis < 3; ++axis) {
    if (plans.mirror_axes[axis]) axes.push_back(axis - int{plans.network.is_2d});
  }
  file.text(kMirrorKey);
  axes.empty() ? file.none() : file.tuple(axes);
  file.text("trainer_name").text("nnUNetTrainer");
  file.text("init_args").begin_dict().text("configuration").text(plans.configuration).end_dict();
  create_directories(path.parent_path());
  file.save(path);
}

}  // namespace

bool names_nnunet_results(const fs::path& path) {
  if (!is_directory(path)) return path.extension() == ".pth" && is_fold(folder_of(path));
  return is_nnunet_folder(path) || is_fold(path) ||
         (!exists(model_file(path)) && fold_folders(path).empty() &&
          !subfolders(path, is_nnunet_folder).empty());
}

std::unique_ptr<SafetensorsReader> open_any_model(const fs::path& path) {
  return names_nnunet_results(path) ? open_results(path) : open_model(path);
}

void save_nnunet_folder(const fs::path& folder, const SafetensorsReader& model,
                        int64_t first_fold) {
  const ModelInfo info = read_model_info(model);
  if (!info.volume)
    throw InputError("{}: nnU-Net has no such network: it is a model of images", model.name());
  if (exists(folder) && !(is_directory(folder) && is_empty(folder)))
    throw InputError("{}: it is in use; name a new folder", folder.string());
  const KeyMap keys = match_own_model(model, info, *Network::make(info.network()));
  write_file(folder / "dataset.json", dump_json(dataset_json(*info.volume), 4) + '\n');
  for (int64_t index = 0; index < info.members; ++index) {
    const std::string fold = Ensemble::member_name(index);
    save_checkpoint(folder / Ensemble::member_name(first_fold + index) / kFinal, model,
                    *info.volume, keys, info.members > 1 ? fold + '.' : "");
  }
  // Last, so that a folder that lacks folds is no model.
  write_file(folder / "plans.json", dump_json(plans_json(*info.volume), 4) + '\n');
}

}  // namespace unet
