#include "nn/weights/pth_file.h"

#include <algorithm>
#include <map>
#include <optional>
#include "core/error.h"
#include "core/format.h"
#include "nn/weights/pth_storage.h"
#include "nn/weights/state_dict.h"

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

StoredTensor describe(const Pickle& pickle, const Node& arguments) {
  StoredTensor tensor{StorageId::of(pickle, pickle.item(arguments, 0, Node::kPersistent)),
                      pickle.item(arguments, 1, Node::kInteger).integer,
                      counts_in(pickle, pickle.item(arguments, 2, Node::kSequence)),
                      counts_in(pickle, pickle.item(arguments, 3, Node::kSequence))};
  if (std::ranges::count(tensor.dims, 0) > 0) return {.elements = 0};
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

/// Nothing for a type that no weight has, such as that of a mask.
std::optional<DType> dtype_of(const StorageId& storage) {
  static const std::map<std::string_view, DType> kTypes{{"FloatStorage", DType::kF32},
                                                        {"HalfStorage", DType::kF16},
                                                        {"BFloat16Storage", DType::kBF16},
                                                        {"DoubleStorage", DType::kF64},
                                                        {"LongStorage", DType::kI64}};
  const auto found = kTypes.find(storage.type);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::vector<TensorSource> state_dict_in(const PthContainer& container, const InputFile& file) {
  const Pickle& pickle = container.pickle();
  std::vector<TensorSource> tensors;
  int64_t room = kMaxGrowth * file.size();
  for (const auto& [name, arguments] : find_state_dict(pickle, file.path())) {
    const StoredTensor tensor = describe(pickle, *arguments);
    const std::optional<DType> type = dtype_of(tensor.storage);
    if (!type || tensor.elements == 0) continue;
    const DType dtype = *type;
    if (tensor.elements > room / size_of(dtype))
      throw InputError("its tensors are far larger than the file");
    room -= tensor.elements * size_of(dtype) + std::ssize(name);
    tensors.push_back({as_utf8(std::string(name)), dtype, tensor.dims, [&container, tensor] {
                         return gather(tensor, container.storage(tensor.storage.key));
                       }});
  }
  if (tensors.empty()) throw InputError("it holds no state dict");
  return tensors;
}

std::unique_ptr<SafetensorsReader> open_weights(const std::filesystem::path& path) {
  const InputFile file(path);
  std::string converted;
  try {
    if (const auto container = PthContainer::open(file))
      converted = to_safetensors(state_dict_in(*container, file));
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
  if (converted.empty()) return std::make_unique<SafetensorsReader>(path);
  return std::make_unique<SafetensorsReader>(path.string(), std::move(converted));
}

}  // namespace unet
