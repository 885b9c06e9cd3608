#pragma once

#include <memory>
#include <string>
#include "core/file.h"
#include "nn/weights/pickle.h"

namespace unet {

/// A flat array that tensors are views of, as a pickle names it.
struct StorageId {
  std::string_view type;  ///< Such as FloatStorage.
  std::string_view key;
  int64_t elements = 0;

  static StorageId of(const Pickle& pickle, const Pickle::Node& persistent);
  int64_t element_bytes() const;
};

/// The two parts of a file from torch.save: a pickle, and the storages that it names. Failures are
/// InputErrors with the cause, and without the file's name.
class PthContainer : Immovable {
 public:
  /// A zip archive, or what PyTorch wrote before 1.6. Null if the file starts as neither does.
  static std::unique_ptr<PthContainer> open(const InputFile& file);
  virtual ~PthContainer() = default;

  virtual const Pickle& pickle() const = 0;
  /// Never more bytes than the file has.
  virtual std::string storage(std::string_view key) const = 0;
};

}  // namespace unet
