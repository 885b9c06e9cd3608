#pragma once

#include "core/volume/volume.h"
#include "nn/infer/frame_predictor.h"
#include "tools/c/unet.h"

namespace unet::tools {

// From what a C caller gives to what the library takes. Each throws InputError, naming the
// argument.

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw InputError("{} is null", name);
  return *pointer;
}

/// The struct is at least as large as in the first release.
void require_struct_size(size_t given, size_t min, const char* name);

std::pair<DeviceId, Predictor::Options> read_options(const unet_options* options);

/// `bands` are those of UNET_BANDS. If `fills`, grey stands for three of them.
Samples read_frame(const unet_frame* frame, const char* name, int64_t bands, bool fills);
Samples read_tensor(const unet_tensor* tensor, const char* name);
/// A copy in floats. It must have so many channels, and so many voxels in each.
Scan read_volume(const unet_volume* volume, int64_t channels, size_t voxels);

}  // namespace unet::tools
