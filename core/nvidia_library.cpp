#include "core/nvidia_library.h"

#include <dlfcn.h>

#include <filesystem>
#include <optional>
#include <sstream>

#include "core/environment.h"
#include "core/error.h"

namespace unet {
namespace {

namespace fs = std::filesystem;

constexpr int kCuda = UNET_CUDA_MAJOR;
constexpr bool kInPythonPackage = UNET_IN_PYTHON_PACKAGE;

/// The first of the folders, which colons separate, that has the file itself or in a wheel.
std::optional<fs::path> search(const std::string& folders, const std::string& wheel_folder,
                               const std::string& file) {
  std::istringstream list(folders);
  for (std::string folder; std::getline(list, folder, ':');) {
    if (folder.empty()) continue;
    for (const fs::path& path :
         {fs::path(folder) / file, fs::path(folder) / wheel_folder / "lib" / file}) {
      if (std::error_code ignored; fs::exists(path, ignored)) return path;
    }
  }
  return std::nullopt;
}

}  // namespace

struct NvidiaLibrary::Names {
  std::string title;
  std::string file;
  std::string wheel;
  std::string wheel_folder;
};

NvidiaLibrary::NvidiaLibrary(const Names& names)
    : title_(names.title),
      cure_(kInPythonPackage && kCuda == 13
                ? "run: pip install 'libunet[cuda]'"
                : fmt::format("run: pip install -t ~/cuda '{}' && export "
                              "UNET_NVIDIA_PATH=~/cuda/nvidia",
                              names.wheel)),
      handle_(dlopen(names.file.c_str(), RTLD_NOW | RTLD_NOLOAD)) {
  if (loaded()) return;
  std::optional<fs::path> path =
      search(environment("UNET_NVIDIA_PATH").value_or(""), names.wheel_folder, names.file);
  if (!path) {
    handle_ = dlopen(names.file.c_str(), RTLD_NOW);
    if (loaded()) return;
    path = search(UNET_NVIDIA_FOLDERS, names.wheel_folder, names.file);
  }
  if (!path) {
    trouble_ = fmt::format("{} ({}) is not installed; {}", title_, names.file, cure_);
    return;
  }
  handle_ = dlopen(path->c_str(), RTLD_NOW);
  if (!loaded()) trouble_ = fmt::format("{} does not load ({}); {}", title_, dlerror(), cure_);
}

void* NvidiaLibrary::address_of(const char* name) const {
  if (!loaded()) throw InputError("{}", trouble_);
  void* const address = dlsym(handle_, name);
  if (address == nullptr) throw InputError("{} is too old to have {}; {}", title_, name, cure_);
  return address;
}

const NvidiaLibrary& NvidiaLibrary::cudnn() {
  static const NvidiaLibrary library(
      {"cuDNN", "libcudnn.so.9", fmt::format("nvidia-cudnn-cu{}==9.*", kCuda), "cudnn"});
  return library;
}

const NvidiaLibrary& NvidiaLibrary::cublas() {
  // With CUDA 13, the toolkit's wheels lost their suffix and came to share a folder.
  static const NvidiaLibrary library(
      {"cuBLAS", fmt::format("libcublas.so.{}", kCuda),
       kCuda < 13 ? "nvidia-cublas-cu12" : fmt::format("nvidia-cublas=={}.*", kCuda),
       kCuda < 13 ? "cublas" : fmt::format("cu{}", kCuda)});
  return library;
}

const NvidiaLibrary& NvidiaLibrary::nccl() {
  static const NvidiaLibrary library(
      {"NCCL", "libnccl.so.2", fmt::format("nvidia-nccl-cu{}", kCuda), "nccl"});
  return library;
}

}  // namespace unet
