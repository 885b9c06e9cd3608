#include "nn/train/initial_weights.h"

#include <set>

#include "core/checksum.h"
#include "core/error.h"
#include "core/unicode.h"
#include "nn/models/nnunet/keys.h"
#include "nn/train/hub/hub.h"
#include "nn/weights/matching.h"
#include "nn/weights/model_file.h"
#include "nn/weights/model_folder.h"
#include "nn/weights/nnunet_folder.h"
#include "nn/weights/pth_file.h"

namespace unet {

namespace fs = std::filesystem;

namespace {

/// Empty if it is no fold of nnU-Net's.
fs::path checkpoint_in(const fs::path& fold) {
  for (const char* name :
       {"checkpoint_final.pth", "checkpoint_best.pth", "checkpoint_latest.pth"}) {
    if (exists(fold / name)) return fold / name;
  }
  return {};
}

/// nnU-Net's files have most tensors under several keys.
std::unique_ptr<SafetensorsReader> without_aliases(std::unique_ptr<SafetensorsReader> file,
                                                   const NnUNetOptions& options) {
  std::set<std::string> aliases;
  for (const auto& [key, entry] : file->entries()) {
    for (const std::string& alias : alias_keys(options, key)) {
      if (file->entries().contains(alias)) aliases.insert(alias);
    }
  }
  if (aliases.empty()) return file;
  std::vector<TensorSource> tensors;
  for (const auto& [key, entry] : file->entries()) {
    if (!aliases.contains(key)) tensors.push_back(copy_of(*file, key, key));
  }
  return std::make_unique<SafetensorsReader>(file->name(),
                                             to_safetensors(std::move(tensors), file->metadata()));
}

}  // namespace

fs::path initial_model_file(const fs::path& init) {
  if (!is_directory(init) || exists(model_file(init))) return model_file(init);
  if (!names_nnunet_results(init)) return model_file(init);
  if (fs::path file = checkpoint_in(init); !file.empty()) return file;
  std::set<fs::path> folds;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(init)) {
    if (!checkpoint_in(entry.path()).empty()) folds.insert(entry.path());
  }
  if (folds.size() > 1) {
    throw InputError("--init {}: it has folds; name one, such as {}", init.string(),
                     folds.begin()->string());
  }
  return folds.empty() ? model_file(init) : checkpoint_in(*folds.begin());
}

std::unique_ptr<SafetensorsReader> open_initial_model(const fs::path& file) {
  return names_nnunet_results(file) ? open_any_model(file) : open_weights(file);
}

WeightSource WeightSource::choose(const fs::path& init, const std::string& pretrained,
                                  const Architecture& architecture) {
  if (!init.empty()) return {kWholeModel, initial_model_file(init)};
  if (pretrained == "none" || (pretrained == "auto" && architecture.hub_weights.empty())) return {};
  if (pretrained == "auto") return {kEncoderOnHub, std::string(architecture.hub_weights)};
  if (fs::is_directory(pretrained))
    return {kEncoderFile, fs::path(pretrained) / "model.safetensors"};
  if (fs::exists(pretrained)) return {kEncoderFile, pretrained};

  const fs::path extension = fs::path(pretrained).extension();
  const bool named_like_a_file = extension == ".safetensors" || extension == ".pth" ||
                                 extension == ".pt" || extension == ".bin";
  if (Hub::is_id(pretrained) && !named_like_a_file) return {kEncoderOnHub, pretrained};
  return {kEncoderFile, pretrained};
}

WeightSource WeightSource::for_features(const std::string& text) {
  if (text == "none") throw InputError("--feature-weights none: the loss needs a trained network");
  WeightSource source =
      choose({}, text.empty() ? "auto" : text, {.hub_weights = "timm/vgg16_bn.tv_in1k"});
  source.option = "--feature-weights";
  return source;
}

std::string WeightSource::describe() const {
  if (kind == kRandom) return "random weights";
  return (kind == kWholeModel ? "weights from " : "encoder from ") + name;
}

void WeightSource::require_file() const {
  if (kind == kRandom || kind == kEncoderOnHub || fs::exists(name)) return;
  if (kind == kWholeModel) throw InputError("--init {}: no such file", name);
  if (option != "--pretrained")
    throw InputError("{} {}: no such file, and not a hub id", option, name);
  throw InputError("--pretrained {}: no such file, and not auto, none or a hub id such as {}", name,
                   architecture_named("resnet34").hub_weights);
}

std::string WeightSource::fingerprint() const {
  if (kind == kRandom) return "none";
  if (kind == kEncoderOnHub) return name;
  if (!fs::exists(name)) return "";
  const InputFile file(name);
  return fmt::format("a file with the checksum {:08x}", checksum(file, file.size()));
}

std::optional<fs::path> WeightSource::locate(bool download, const Notice& note) const {
  require_file();
  if (kind == kRandom) return std::nullopt;
  if (kind != kEncoderOnHub) return name;
  const Hub hub = Hub::from_environment();
  return download ? hub.fetch(name, note, option) : hub.cached(name, note);
}

void InitialWeights::check_early(WeightSource::Kind kind, const fs::path& file,
                                 Network::Options network) {
  if (kind == WeightSource::kWholeModel)
    network.bands = bands_in(*open_weights(file), *Network::make(network)).value_or(network.bands);
  static_cast<void>(InitialWeights(kind, file, network, [](const std::string& /*text*/) {}));
}

InitialWeights::InitialWeights(WeightSource::Kind kind, const std::optional<fs::path>& file,
                               const Network::Options& network, const Notice& warn,
                               const ClassList& classes) {
  if (!file) return;
  file_ = network.volume ? without_aliases(open_initial_model(*file), network.volume->network)
                         : open_weights(*file);
  const std::unique_ptr<Network> model = Network::make(network);
  std::string name(network.architecture.name);
  if (!network.own) name.insert(0, "--arch ");
  if (kind != WeightSource::kWholeModel) {
    keys_ = match_encoder(*file_, *model, name);
    return;
  }
  if (holds_only_encoder(*file_, *model))
    throw InputError("{}: it holds only an encoder, which goes with --pretrained", file_->name());
  if (!network.own && output_of(network.task).per_pixel)
    name += fmt::format(" with --decoder {}", name_of(network.decoder.kind));
  if (network.volume) name = "the network that is planned for the data";
  const ModelMatch match = match_model(*file_, *model, name);
  keys_ = match.keys;
  head_prefix_ = model->traits().head_prefix;
  if (!match_classes(classes, warn) && match.other_outputs != 0) {
    warn(fmt::format("{} has {} classes and the data has {}, so the last layer starts afresh",
                     file->string(), match.other_outputs, network.outputs));
  }
}

bool InitialWeights::match_classes(const ClassList& classes, const Notice& warn) {
  ClassList earlier;
  try {
    earlier = read_model_info(*file_).classes;
  } catch (const NotAModel&) {
    return false;
  }
  if (earlier.empty() || classes.empty() || join_names(earlier) == join_names(classes))
    return false;
  std::map<std::string, int64_t> numbers;
  for (int64_t c = 0; c < std::ssize(earlier); ++c) numbers.emplace(composed(earlier[c].name), c);
  std::vector<int64_t> sources;
  ClassList fresh;
  for (const ClassInfo& info : classes) {
    const auto found = numbers.find(composed(info.name));
    sources.push_back(found == numbers.end() ? -1 : found->second);
    if (found == numbers.end()) fresh.push_back(info);
  }
  if (fresh.size() == classes.size() || head_prefix_.empty()) {
    if (earlier.size() == classes.size())
      warn(fmt::format("{} has other classes than the data, and they are matched by their order",
                       file_->name()));
    return false;
  }
  if (const size_t count = fresh.size(); count > 0) {
    constexpr size_t kMaxNamed = 10;
    fresh.resize(std::min(count, kMaxNamed));
    warn(fmt::format("{} lacks {} of the data's classes, whose outputs start afresh: {}",
                     file_->name(), count, join_names(fresh)));
  }
  sources_ = std::move(sources);
  std::erase_if(keys_, [&](const auto& key) { return key.first.starts_with(head_prefix_); });
  return true;
}

void InitialWeights::load(const ParameterStore& store, uint64_t seed) const {
  load_state(store, seed, file_.get(), keys_);
  if (sources_.empty()) return;
  for (const auto& [name, parameter] : store.parameters()) {
    if (!name.starts_with(head_prefix_) || parameter->role == Parameter::kCounter) continue;
    const std::vector<float> earlier = file_->read_floats(name);
    std::vector<float> values = parameter->from_stored(parameter->value.read<float>());
    // Spectral norm's second vector is about the layer's inputs.
    const int64_t rows =
        name.ends_with("weight_v") && parameter->dims.size() == 1 ? 0 : std::ssize(sources_);
    for (int64_t c = 0; c < rows; ++c) {
      const int64_t length = std::ssize(values) / rows;
      if (sources_[c] >= 0)
        std::copy_n(earlier.begin() + sources_[c] * length, length, values.begin() + c * length);
    }
    parameter->value.write(parameter->to_stored(rows > 0 ? values : earlier));
  }
  store.refresh_half_weights();
}

}  // namespace unet
