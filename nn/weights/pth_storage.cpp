#include "nn/weights/pth_storage.h"

#include <zip.h>
#include <cstring>
#include <map>
#include <optional>
#include "core/error.h"

namespace unet {
namespace {

using Node = Pickle::Node;

class Zipped final : public PthContainer {
 public:
  explicit Zipped(const InputFile& file)
      : size_(file.size()),
        archive_(zip_open(file.path().c_str(), ZIP_RDONLY, nullptr), zip_discard) {
    if (!archive_) throw InputError("it is cut short, or a damaged zip archive");
    // Everything lies in one folder, of any name.
    for (int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0) && folder_.empty();
         ++index) {
      const char* const name = zip_get_name(archive_.get(), index, 0);
      if (const std::string_view path = name != nullptr ? name : ""; path.ends_with("/data.pkl"))
        folder_ = path.substr(0, path.rfind('/') + 1);
    }
    if (folder_.empty()) throw InputError("it is a zip archive, but not one of PyTorch's");
    if (has("byteorder") && read("byteorder") != "little")
      throw InputError("it comes from a big-endian machine");
    pickled_ = read("data.pkl");
    pickle_.emplace(pickled_);
  }

  const Pickle& pickle() const override { return pickle_.value(); }
  std::string storage(std::string_view key) const override {
    return read("data/" + std::string(key));
  }

 private:
  bool has(const std::string& name) const {
    return zip_name_locate(archive_.get(), (folder_ + name).c_str(), 0) >= 0;
  }

  std::string read(const std::string& name) const {
    const std::string path = folder_ + name;
    zip_stat_t about{};
    if (zip_stat(archive_.get(), path.c_str(), 0, &about) != 0)
      throw InputError("it lacks {}", path);
    if (about.size > static_cast<uint64_t>(size_))
      throw InputError("{} is larger than the file", path);
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry(
        zip_fopen(archive_.get(), path.c_str(), 0), zip_fclose);
    // The checksum is compared only when a read meets the end. PyTorch can be told to write none.
    std::string bytes(about.size, '\0');
    char beyond = 0;
    if (!entry || zip_fread(entry.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
        (about.crc != 0 && zip_fread(entry.get(), &beyond, 1) != 0))
      throw InputError("{} is damaged", path);
    return bytes;
  }

  int64_t size_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_;
  std::string folder_, pickled_;
  std::optional<Pickle> pickle_;
};

/// Five pickles in a row: a magic number, a version, the machine, the content, and the storages'
/// keys. Then each storage, after its count of elements.
class Sequential final : public PthContainer {
 public:
  explicit Sequential(const InputFile& file) : bytes_(file.read(0, file.size())), pickle_(bytes_) {
    if (pickle_.root().text != kMagic) return;  // A plain pickle.
    for (int i = 0; i < 3; ++i) pickle_ = Pickle(pickle_.rest());

    std::map<std::string_view, int64_t> element_bytes;
    for (size_t number = 0; number < pickle_.size(); ++number) {
      if (pickle_[number].kind != Node::kPersistent) continue;
      // Whole modules leave their source code here too.
      if (pickle_.item(pickle_[pickle_[number].arguments], 0, Node::kText).text != "storage")
        continue;
      const StorageId id = StorageId::of(pickle_, pickle_[number]);
      element_bytes[id.key] = id.element_bytes();
    }

    const Pickle keys(pickle_.rest());
    std::string_view rest = keys.rest();
    for (const size_t key : keys.root().items) {
      const auto width = element_bytes.find(keys[key].text);
      int64_t elements = -1;
      if (rest.size() >= sizeof elements) std::memcpy(&elements, rest.data(), sizeof elements);
      rest.remove_prefix(std::min(rest.size(), sizeof elements));
      if (width == element_bytes.end() || elements < 0 ||
          elements > std::ssize(rest) / width->second)
        throw InputError("it is cut short");
      storages_[width->first] = rest.substr(0, elements * width->second);
      rest.remove_prefix(elements * width->second);
    }
  }

  const Pickle& pickle() const override { return pickle_; }
  std::string storage(std::string_view key) const override {
    const auto found = storages_.find(key);
    if (found == storages_.end()) throw InputError("it lacks the storage {}", key);
    return std::string(found->second);
  }

 private:
  static constexpr std::string_view kMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

  std::string bytes_;
  Pickle pickle_;
  std::map<std::string_view, std::string_view> storages_;
};

}  // namespace

StorageId StorageId::of(const Pickle& pickle, const Node& persistent) {
  const Node& id = pickle[persistent.arguments];
  return {pickle.item(id, 1, Node::kName).name, pickle.item(id, 2, Node::kText).text,
          pickle.item(id, 4, Node::kInteger).integer};
}

int64_t StorageId::element_bytes() const {
  if (type == "DoubleStorage" || type == "LongStorage") return 8;
  if (type == "FloatStorage" || type == "IntStorage") return 4;
  return type == "HalfStorage" || type == "BFloat16Storage" || type == "ShortStorage" ? 2 : 1;
}

std::unique_ptr<PthContainer> PthContainer::open(const InputFile& file) {
  const std::string start = file.read(0, std::min<int64_t>(file.size(), 9));
  if (start.starts_with("PK\3\4")) return std::make_unique<Zipped>(file);
  // A safetensors file may start with any byte, but its ninth opens the header.
  if (start.starts_with('\x80') && !start.ends_with('{')) return std::make_unique<Sequential>(file);
  return nullptr;
}

}  // namespace unet
