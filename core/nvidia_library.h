#pragma once

#include <string>

#include "core/immovable.h"

namespace unet {

/// One of NVIDIA's libraries. None is linked, so a program starts sooner, and also without them.
///
/// A copy that the process already has is used, such as PyTorch's. Otherwise it is the first in the
/// folders of UNET_NVIDIA_PATH, on the system's search path, or where the build found it. Each of
/// those folders holds the libraries themselves, or is the `nvidia` folder of NVIDIA's wheels.
class NvidiaLibrary : Immovable {
 public:
  /// Each loads its library on the first call, and does not throw if that fails.
  static const NvidiaLibrary& cudnn();
  static const NvidiaLibrary& cublas();
  static const NvidiaLibrary& nccl();

  bool loaded() const { return handle_ != nullptr; }
  /// Why it is not loaded, and the line that installs it.
  const std::string& trouble() const { return trouble_; }

  /// Throws InputError if the library is not loaded, or has no such function.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  struct Names;

  explicit NvidiaLibrary(const Names& names);
  void* address_of(const char* name) const;

  std::string title_;
  std::string cure_;
  std::string trouble_;
  void* handle_ = nullptr;  // It is never closed: destructors of statics may still call it.
};

}  // namespace unet

/// The body of a function that stands in for `name` of that library, and passes its arguments on.
#define UNET_FORWARD(library, name, ...)                                                     \
  static const auto function = ::unet::NvidiaLibrary::library().find<decltype(name)>(#name); \
  return function(__VA_ARGS__)
