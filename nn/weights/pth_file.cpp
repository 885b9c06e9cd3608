#include "nn/weights/pth_file.h"

#include <algorithm>
#include <map>
#include "core/error.h"
#include "core/format.h"
#include "nn/weights/pth_storage.h"

namespace unet {
namespace {

using Node = Pickle::Node;

/// Tied weights are written once and named several times, but not this often.
constexpr int64_t kMaxGrowth = 8;

struct StoredTensor {
  StorageId storage;
  int64_t offset = 0;  ///< Like the strides, in elements.
  std::vector<int64_t> dims, strides;
  int64_t elements = 1;
};

std::vector<int64_t> counts_in(const Pickle& pickle, const Node& tuple) {
  constexpr size_t kMaxAxes = 8;
  std::vector<int64_t> counts;
  for (size_t i = 0; i < tuple.items.size(); ++i) {
    counts.push_back(pickle.item(tuple, i, Node::kInteger).integer);
    if (counts.back() < 0 || i == kMaxAxes)
      throw InputError("it has a tensor of an impossible shape");
  }
  return counts;
}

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

StoredTensor describe(const Pickle& pickle, const Node& arguments) {
  StoredTensor tensor{StorageId::of(pickle, pickle.item(arguments, 0, Node::kPersistent)),
                      pickle.item(arguments, 1, Node::kInteger).integer,
                      counts_in(pickle, pickle.item(arguments, 2, Node::kSequence)),
                      counts_in(pickle, pickle.item(arguments, 3, Node::kSequence))};
  if (std::ranges::count(tensor.dims, 0) > 0) throw InputError("it has an empty tensor");
  bool sound = tensor.offset >= 0 && tensor.dims.size() == tensor.strides.size();
  int64_t last = tensor.offset;
  for (size_t axis = 0; sound && axis < tensor.dims.size(); ++axis) {
    int64_t reach = 0;
    sound = !__builtin_mul_overflow(tensor.elements, tensor.dims[axis], &tensor.elements) &&
            !__builtin_mul_overflow(tensor.dims[axis] - 1, tensor.strides[axis], &reach) &&
            !__builtin_add_overflow(last, reach, &last);
  }
  if (!sound || last >= tensor.storage.elements)
    throw InputError("a tensor reaches beyond its storage");
  return tensor;
}

std::vector<std::byte> gather(const StoredTensor& tensor, const std::string& storage) {
  const int64_t width = tensor.storage.element_bytes();
  if (std::ssize(storage) / width < tensor.storage.elements)
    throw InputError("the storage {} is cut short", tensor.storage.key);
  std::vector<std::byte> values(tensor.elements * width);
  const auto* const from = reinterpret_cast<const std::byte*>(storage.data());

  // The last axes that lie in order are copied as one run.
  int64_t run = 1;
  size_t axes = tensor.dims.size();
  while (axes > 0 && (tensor.strides[axes - 1] == run || tensor.dims[axes - 1] == 1))
    run *= tensor.dims[--axes];
  for (int64_t first = 0; first < tensor.elements; first += run) {
    int64_t offset = tensor.offset;
    int64_t rest = first / run;
    for (size_t axis = axes; axis-- > 0; rest /= tensor.dims[axis])
      offset += rest % tensor.dims[axis] * tensor.strides[axis];
    std::copy_n(from + offset * width, run * width, values.begin() + first * width);
  }
  return values;
}

DType dtype_of(const StorageId& storage, std::string_view key) {
  static const std::map<std::string_view, DType> kTypes{{"FloatStorage", DType::kF32},
                                                        {"HalfStorage", DType::kF16},
                                                        {"BFloat16Storage", DType::kBF16},
                                                        {"DoubleStorage", DType::kF64},
                                                        {"LongStorage", DType::kI64}};
  const auto found = kTypes.find(storage.type);
  if (found == kTypes.end())
    throw InputError("{} lies in a {}, as no weight does", key, storage.type);
  return found->second;
}

const Node& state_dict_in(const Pickle& pickle, const std::filesystem::path& path) {
  const Node& root = pickle.root();
  const std::string_view kind =
      root.kind == Node::kObject ? pickle[root.maker].name : "OrderedDict";
  if (kind != "OrderedDict") {
    const bool learner = kind.ends_with("Learner");
    throw InputError(
        "it is a pickled {}, which only Python can open, by running it. If you trust it: python -c "
        "'import sys, torch; "
        "torch.save(torch.load(sys.argv[1], \"cpu\", weights_only=False){}.state_dict(), "
        "\"weights.pth\")' {}",
        learner ? "Learner from learn.export" : "object", learner ? ".model" : "",
        shell_word(path));
  }
  for (const char* key : {"model", "state_dict"}) {
    if (const Node* inner = pickle.find(root, key)) return *inner;
  }
  return root;
}

std::string convert(const PthContainer& container, const InputFile& file) {
  const Pickle& pickle = container.pickle();
  const Node& state = state_dict_in(pickle, file.path());
  std::vector<TensorSource> tensors;
  int64_t room = kMaxGrowth * file.size();
  for (size_t i = 0; state.kind != Node::kSequence && i + 1 < state.items.size(); i += 2) {
    const Node& key = pickle[state.items[i]];
    const Node* const arguments = tensor_arguments(pickle, pickle[state.items[i + 1]]);
    if (key.kind != Node::kText || arguments == nullptr) continue;
    const StoredTensor tensor = describe(pickle, *arguments);
    const DType dtype = dtype_of(tensor.storage, key.text);
    if (tensor.elements > room / size_of(dtype))
      throw InputError("its tensors are far larger than the file");
    room -= tensor.elements * size_of(dtype) + std::ssize(key.text);
    tensors.push_back({as_utf8(std::string(key.text)), dtype, tensor.dims, [&container, tensor] {
                         return gather(tensor, container.storage(tensor.storage.key));
                       }});
  }
  if (tensors.empty()) throw InputError("it holds no state dict");
  return to_safetensors(std::move(tensors));
}

}  // namespace

std::unique_ptr<SafetensorsReader> open_weights(const std::filesystem::path& path) {
  const InputFile file(path);
  std::string converted;
  try {
    if (const auto container = PthContainer::open(file)) converted = convert(*container, file);
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
  if (converted.empty()) return std::make_unique<SafetensorsReader>(path);
  return std::make_unique<SafetensorsReader>(path.string(), std::move(converted));
}

}  // namespace unet
