#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/device.h"
#include "core/notice.h"

namespace unet {

/// One entry of a list of devices.
struct DeviceId {
  std::optional<int> gpu;  ///< Absent for the CPU.

  Backend backend() const { return gpu ? Backend::kCuda : Backend::kCpu; }
  std::string name() const { return gpu ? std::to_string(*gpu) : "cpu"; }

  /// Throws InputError if there is no such GPU.
  std::unique_ptr<Device> open(const DeviceOptions& options) const {
    return gpu ? Device::cuda(*gpu, options) : Device::cpu(options);
  }

  bool operator==(const DeviceId&) const = default;
};

/// Reads `cpu`, `0,1` and the like, without looking for the GPUs; `auto` gives an empty list.
/// `option` is what errors call the text.
std::vector<DeviceId> parse_devices(const std::string& text, const std::string& option = "devices");

/// Every GPU, or else the CPU, with the reason: as a warning if a GPU seems to be there but
/// unusable.
std::vector<DeviceId> default_devices(const Notice& note, const Notice& warn);

}  // namespace unet
