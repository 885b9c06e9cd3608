#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "core/error.h"
#include "core/file.h"

namespace unet {

using Metadata = std::map<std::string, std::string>;

/// A file that may hold another program's weights, of which a model has yet to be made.
class NotAModel : public InputError {
 public:
  using InputError::InputError;
};

/// A safetensors file, read a tensor at a time. Its header is checked against its size when it is
/// opened, so no claim in it can make the reader allocate more than the file holds.
///
/// Keys lose the `module.` and `_orig_mod.` that PyTorch's wrappers put into them.
class SafetensorsReader {
 public:
  static constexpr int64_t kMaxHeaderBytes = int64_t{100} << 20;

  struct Entry {
    std::string dtype;
    std::vector<int64_t> dims;
    int64_t offset = 0;  ///< From the start of the file.
    int64_t bytes = 0;
  };

  /// Throws InputError, with the file's name, if it is not a whole safetensors file.
  explicit SafetensorsReader(const std::filesystem::path& path,
                             int64_t max_header_bytes = kMaxHeaderBytes)
      : file_(path) {
    read_entries(max_header_bytes);
  }
  /// One that is in memory, with a name for messages.
  SafetensorsReader(const std::string& name, std::string bytes) : file_(name, std::move(bytes)) {
    read_entries(kMaxHeaderBytes);
  }

  const InputFile& file() const { return file_; }
  std::string name() const { return file_.path().string(); }
  const Metadata& metadata() const { return metadata_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }

  /// A tensor of any floating-point type, converted.
  std::vector<float> read_floats(const std::string& key) const;
  /// A single I64, I32 or floating-point value.
  int64_t read_integer(const std::string& key) const;

  /// A tensor of any type, as it is stored.
  std::string read_bytes(const std::string& key) const;

  /// Throws InputError unless the file has a seal, and it matches. It reads the whole file.
  void verify_seal() const;

 private:
  void read_entries(int64_t max_header_bytes);
  const Entry& entry(const std::string& key) const;

  InputFile file_;
  Metadata metadata_;
  std::map<std::string, Entry> entries_;
};

/// A tensor to be written. Its bytes are fetched when their turn comes, so one is in memory at a
/// time.
struct TensorSource {
  std::string key;
  DType dtype;
  std::vector<int64_t> dims;
  std::function<std::vector<std::byte>()> fetch;
};

template <class T>
std::vector<std::byte> to_bytes(const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

/// A seal is a last tensor of this name, U8 [4]: the CRC-32 of all the file's bytes before it.
inline constexpr const char* kSealKey = "checksum";
enum class Seal : uint8_t { kNone, kChecksum };

/// The bytes of such a file.
std::string to_safetensors(std::vector<TensorSource> tensors, const Metadata& metadata = {});

/// Its size. Like the two beside it, it throws InputError if the header is too large to be read.
int64_t safetensors_size(std::vector<TensorSource> tensors, const Metadata& metadata);

/// Replaces the file atomically. If a fetch throws, the file stays as it was.
void write_safetensors(const std::filesystem::path& path, std::vector<TensorSource> tensors,
                       const Metadata& metadata, Seal seal = Seal::kNone);

}  // namespace unet
