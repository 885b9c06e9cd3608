#include "nn/weights/safetensors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>

#include "core/checksum.h"
#include "core/error.h"
#include "core/format.h"
#include "core/half.h"
#include "core/json.h"
#include "core/shape.h"

namespace unet {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

constexpr int64_t kLengthBytes = 8;
constexpr int64_t kSealBytes = sizeof(uint32_t);
constexpr const char* kMetadataKey = "__metadata__";

/// The bytes of an element, for the types that are read here.
std::optional<int64_t> element_bytes(const std::string& dtype) {
  if (dtype == "F64" || dtype == "I64") return 8;
  if (dtype == "F32" || dtype == "I32") return 4;
  if (dtype == "F16" || dtype == "BF16") return 2;
  return std::nullopt;
}

std::optional<int64_t> byte_count(const std::vector<int64_t>& dims, int64_t element) {
  for (const int64_t dim : dims) {
    if (dim < 0 || __builtin_mul_overflow(element, dim, &element)) return std::nullopt;
  }
  return element;
}

std::string read_header(const InputFile& file, int64_t max_bytes) {
  const std::string name = file.path().string();
  if (file.size() == 0) throw InputError("{}: the file is empty", name);
  const std::string start = file.read(0, std::min(file.size(), kLengthBytes + 1));
  if (std::ssize(start) <= kLengthBytes || start[kLengthBytes] != '{') {
    if (start.starts_with("PK") || start.starts_with("\x80"))
      throw NotAModel(
          "{}: not a safetensors file; unet_export makes a model of PyTorch's own format", name);
    throw InputError("{}: not a safetensors file", name);
  }
  int64_t length = 0;
  std::memcpy(&length, start.data(), kLengthBytes);
  if (length <= 0 || length > max_bytes) {
    throw InputError("{}: corrupt: its header claims {} bytes", name, length);
  }
  if (length > file.size() - kLengthBytes) throw InputError("{}: the file is truncated", name);
  return file.read(kLengthBytes, length);
}

/// DataParallel wraps a whole model, and torch.compile any part of one.
std::string without_wrappers(const std::string& key) {
  constexpr std::string_view kParallel = "module.";
  constexpr std::string_view kCompiled = "_orig_mod.";
  std::string plain;
  for (size_t start = 0; start < key.size();) {
    const size_t end = std::min(key.find('.', start), key.size() - 1) + 1;
    const std::string_view part = std::string_view(key).substr(start, end - start);
    if (part != kCompiled && (part != kParallel || !plain.empty())) plain += part;
    start = end;
  }
  return plain;
}

template <class T>
std::vector<float> read_as(const InputFile& file, const SafetensorsReader::Entry& entry) {
  std::vector<T> raw(entry.bytes / sizeof(T));
  file.read(entry.offset, std::as_writable_bytes(std::span(raw)));
  if constexpr (std::is_same_v<T, float>) {
    return raw;
  } else {
    std::vector<float> values(raw.size());
    std::ranges::transform(raw, values.begin(), [](T value) { return static_cast<float>(value); });
    return values;
  }
}

}  // namespace

void SafetensorsReader::read_entries(int64_t max_header_bytes) {
  const std::string text = read_header(file_, max_header_bytes);
  const int64_t data_start = kLengthBytes + std::ssize(text);
  try {
    const Json header = parse_json(text);
    for (const auto& [key, value] : header.items()) {
      if (key == kMetadataKey) {
        if (!value.is_null()) metadata_ = value.get<Metadata>();
        continue;
      }
      const auto begin = value.at("data_offsets").at(0).get<int64_t>();
      const auto end = value.at("data_offsets").at(1).get<int64_t>();
      if (begin < 0 || end < begin) throw InputError("{}: corrupt: {} has no place", name(), key);
      if (end > file_.size() - data_start) throw InputError("{}: the file is truncated", name());

      const Entry found{value.at("dtype").get<std::string>(),
                        value.at("shape").get<std::vector<int64_t>>(), data_start + begin,
                        end - begin};
      if (const auto element = element_bytes(found.dtype);
          element && byte_count(found.dims, *element) != found.bytes) {
        throw InputError("{}: corrupt: the shape of {} does not match its size", name(), key);
      }
      if (!entries_.emplace(without_wrappers(key), found).second)
        throw InputError("{}: it has {} twice, under different wrappers", name(),
                         without_wrappers(key));
    }
  } catch (const Json::exception&) {
    throw InputError("{}: corrupt: its header is not that of a safetensors file", name());
  }
}

const SafetensorsReader::Entry& SafetensorsReader::entry(const std::string& key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) throw InputError("{}: it has no tensor {}", name(), key);
  return found->second;
}

std::vector<float> SafetensorsReader::read_floats(const std::string& key) const {
  const Entry& found = entry(key);
  if (found.dtype == "F32") return read_as<float>(file_, found);
  if (found.dtype == "F16") return read_as<Half>(file_, found);
  if (found.dtype == "BF16") return read_as<BFloat16>(file_, found);
  if (found.dtype == "F64") return read_as<double>(file_, found);
  throw InputError("{}: {} is {}, not floating-point", name(), key, found.dtype);
}

int64_t SafetensorsReader::read_integer(const std::string& key) const {
  const Entry& found = entry(key);
  if (element_bytes(found.dtype) != found.bytes) {
    throw InputError("{}: {} is not a single number", name(), key);
  }
  if (found.dtype != "I64" && found.dtype != "I32") return std::llround(read_floats(key)[0]);
  int64_t value = 0;
  file_.read(found.offset, std::as_writable_bytes(std::span(&value, 1)).first(found.bytes));
  return found.dtype == "I32" ? static_cast<int32_t>(value) : value;
}

std::string SafetensorsReader::read_bytes(const std::string& key) const {
  return file_.read(entry(key).offset, entry(key).bytes);
}

void SafetensorsReader::verify_seal() const {
  uint32_t stored = 0;
  const int64_t sealed = file_.size() - kSealBytes;
  file_.read(sealed, std::as_writable_bytes(std::span(&stored, 1)));
  if (!entries_.contains(kSealKey) || checksum(file_, sealed) != stored) {
    throw InputError("{}: corrupt or altered: its checksum does not match", name());
  }
}

namespace {

int64_t bytes_of(const TensorSource& tensor) {
  return byte_count(tensor.dims, size_of(tensor.dtype)).value();
}

/// It also puts the tensors in their order.
std::string make_header(std::vector<TensorSource>& tensors, const Metadata& metadata) {
  // The widest first, so that every tensor is aligned for readers that map the file.
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const TensorSource& tensor) { return size_of(tensor.dtype); });
  Json header{{kMetadataKey, metadata}};
  int64_t offset = 0;
  for (const TensorSource& tensor : tensors) {
    header[tensor.key] = {{"dtype", name_of(tensor.dtype)},
                          {"shape", tensor.dims},
                          {"data_offsets", {offset, offset + bytes_of(tensor)}}};
    offset += bytes_of(tensor);
  }
  std::string text = dump_json(header);
  text.resize(round_up(std::ssize(text), 8), ' ');
  if (std::ssize(text) <= SafetensorsReader::kMaxHeaderBytes) return text;
  throw InputError(
      "the model's description takes {}, more than a safetensors file can hold; it lists the "
      "validation images, so set fewer aside, or give those a folder of their own",
      format_bytes(std::ssize(text)));
}

void serialize(std::vector<TensorSource> tensors, const Metadata& metadata,
               const std::function<void(std::span<const std::byte>)>& write) {
  const std::string text = make_header(tensors, metadata);
  const int64_t length = std::ssize(text);
  write(std::as_bytes(std::span(&length, 1)));
  write(std::as_bytes(std::span(text)));
  for (const TensorSource& tensor : tensors) {
    const std::vector<std::byte> bytes = tensor.fetch();
    if (std::ssize(bytes) != bytes_of(tensor)) {
      throw Error("{} has {} bytes, but its shape needs {}", tensor.key, bytes.size(),
                  bytes_of(tensor));
    }
    write(bytes);
  }
}

}  // namespace

std::string to_safetensors(std::vector<TensorSource> tensors, const Metadata& metadata) {
  std::string content;
  serialize(std::move(tensors), metadata, [&](std::span<const std::byte> bytes) {
    content.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  });
  return content;
}

int64_t safetensors_size(std::vector<TensorSource> tensors, const Metadata& metadata) {
  int64_t bytes = kLengthBytes + std::ssize(make_header(tensors, metadata));
  for (const TensorSource& tensor : tensors) bytes += bytes_of(tensor);
  return bytes;
}

void write_safetensors(const std::filesystem::path& path, std::vector<TensorSource> tensors,
                       const Metadata& metadata, Seal seal) {
  uint32_t so_far = 0;
  if (seal == Seal::kChecksum) {
    tensors.push_back(
        {kSealKey, DType::kU8, {kSealBytes}, [&] { return to_bytes(std::vector{so_far}); }});
  }
  AtomicFile file(path.parent_path());
  serialize(std::move(tensors), metadata, [&](std::span<const std::byte> bytes) {
    file.write(bytes);
    if (seal == Seal::kChecksum) so_far = checksum(bytes, so_far);
  });
  file.commit(path.filename());
}

}  // namespace unet
