#include "nn/weights/state_dict.h"

#include <algorithm>
#include <array>
#include <functional>

#include "core/error.h"
#include "core/format.h"

namespace unet {
namespace {

using Node = Pickle::Node;

/// What training scripts call a network's weights, from the surest down.
constexpr std::array kUsualKeys{"model",   "state_dict",      "model_state_dict", "model_state",
                                "net",     "network_weights", "network",          "module",
                                "weights", "params"};
/// What a LightningModule calls the network that it holds.
constexpr std::array<std::string_view, 4> kUsualMembers{"model.", "net.", "network.", "unet."};
constexpr int kMaxDepth = 3;

/// The arguments that say where a tensor lies, if the node is one.
const Node* tensor_arguments(const Pickle& pickle, const Node& node) {
  if (node.kind != Node::kObject) return nullptr;
  const Node* maker = &pickle[node.maker];
  const Node* arguments = &pickle[node.arguments];
  if (maker->name.starts_with("_rebuild_parameter")) {
    const Node& inner = pickle.item(*arguments, 0, Node::kObject);
    maker = &pickle[inner.maker];
    arguments = &pickle[inner.arguments];
  }
  if (maker->name.starts_with("_rebuild_from_type")) {  // A subclass, such as fastai's TensorBase.
    maker = &pickle.item(*arguments, 0, Node::kName);
    arguments = &pickle.item(*arguments, 2, Node::kSequence);
  }
  const bool plain = maker->text == "torch._utils" &&
                     (maker->name == "_rebuild_tensor" || maker->name == "_rebuild_tensor_v2");
  return plain ? arguments : nullptr;
}

/// The class of a node that is neither a dict nor plain data; else empty.
std::string_view class_of(const Pickle& pickle, const Node& node) {
  if (node.kind != Node::kObject || tensor_arguments(pickle, node) != nullptr) return "";
  const std::string_view name = pickle[node.maker].name;
  return name == "OrderedDict" || name == "defaultdict" ? "" : name;
}

/// Calls visit(key, value) for a dict's entries whose keys are text.
template <class Visit>
void each_entry(const Pickle& pickle, const Node& dict, const Visit& visit) {
  for (size_t i = 0; dict.kind != Node::kSequence && i + 1 < dict.items.size(); i += 2) {
    const Node& key = pickle[dict.items[i]];
    if (key.kind == Node::kText) visit(key.text, pickle[dict.items[i + 1]]);
  }
}

std::vector<PickledTensor> tensors_in(const Pickle& pickle, const Node& dict) {
  std::vector<PickledTensor> tensors;
  each_entry(pickle, dict, [&](std::string_view key, const Node& value) {
    if (const Node* arguments = tensor_arguments(pickle, value))
      tensors.push_back({key, arguments});
  });
  return tensors;
}

/// A network's tensors have dots in their names, and a stored loss or seed has not.
bool is_state_dict(const std::vector<PickledTensor>& tensors) {
  return std::ranges::any_of(tensors, [](const PickledTensor& tensor) {
    return tensor.name.find('.') != std::string_view::npos;
  });
}

std::vector<PickledTensor> search(const Pickle& pickle, const Node& dict, int depth) {
  for (const char* key : kUsualKeys) {
    const Node* const inner = depth < kMaxDepth ? pickle.find(dict, key) : nullptr;
    if (inner == nullptr) continue;
    if (auto found = search(pickle, *inner, depth + 1); !found.empty()) return found;
  }
  std::vector<PickledTensor> found = tensors_in(pickle, dict);
  if (is_state_dict(found)) return found;
  std::vector<std::string_view> keys;
  each_entry(pickle, dict, [&](std::string_view key, const Node& value) {
    if (keys.size() > 1) return;
    if (auto inner = tensors_in(pickle, value); is_state_dict(inner)) {
      keys.push_back(key);
      found = std::move(inner);
    }
  });
  if (keys.size() < 2) return found;
  throw InputError("it holds the state dicts '{}' and '{}'; save the one to use by itself", keys[0],
                   keys[1]);
}

/// What lies beside that member, such as a loss's weights, is no part of the network.
void unwrap(std::vector<PickledTensor>& tensors) {
  for (const std::string_view member : kUsualMembers) {
    const auto inside = [&](const PickledTensor& tensor) {
      return tensor.name.starts_with(member);
    };
    if (10 * std::ranges::count_if(tensors, inside) < 9 * std::ssize(tensors)) continue;
    std::erase_if(tensors, std::not_fn(inside));
    for (PickledTensor& tensor : tensors) tensor.name.remove_prefix(member.size());
    return;
  }
}

[[noreturn]] void refuse_object(std::string_view kind, const std::string& inside,
                                const std::filesystem::path& path) {
  const bool learner = kind.ends_with("Learner");
  throw InputError(
      "it is a pickled {}, which only Python can open, by running it. If you trust it: python -c "
      "'import sys, torch; "
      "torch.save(torch.load(sys.argv[1], \"cpu\", weights_only=False){}.state_dict(), "
      "\"weights.pth\")' {}",
      learner ? "Learner from learn.export" : "object", learner ? ".model" : inside,
      shell_word(path));
}

}  // namespace

std::vector<PickledTensor> find_state_dict(const Pickle& pickle,
                                           const std::filesystem::path& path) {
  const Node& root = pickle.root();
  if (const std::string_view kind = class_of(pickle, root); !kind.empty())
    refuse_object(kind, "", path);
  std::vector<PickledTensor> tensors = search(pickle, root, 0);
  for (const char* key : kUsualKeys) {
    const Node* const inner = pickle.find(root, key);
    if (inner != nullptr && !is_state_dict(tensors) && !class_of(pickle, *inner).empty())
      refuse_object("", fmt::format("[\"{}\"]", key), path);
  }
  if (tensors.empty()) throw InputError("it holds no state dict");
  unwrap(tensors);
  return tensors;
}

}  // namespace unet
