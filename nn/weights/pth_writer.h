#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace unet {

/// Writes a dict as torch.save does, which torch.load opens even with weights_only. Keys and values
/// are added in turn, and a dict or a tuple that is begun must be ended.
class PthWriter {
 public:
  PthWriter();

  PthWriter& text(std::string_view value);
  PthWriter& integer(int64_t value);
  PthWriter& tuple(std::span<const int64_t> values);
  PthWriter& none();
  PthWriter& begin_dict();
  PthWriter& end_dict();

  /// Keeps floats that any number of tensors may then be made of.
  size_t add_storage(const std::vector<float>& values);
  PthWriter& tensor(size_t storage, std::span<const int64_t> dims);

  /// Ends the outermost dict. The file appears whole or not at all.
  void save(const std::filesystem::path& path);

 private:
  void put(char opcode, uint32_t argument);

  std::string pickle_;
  std::vector<std::vector<float>> storages_;
};

}  // namespace unet
