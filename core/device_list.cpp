#include "core/device_list.h"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "core/environment.h"
#include "core/error.h"

namespace unet {

std::vector<DeviceId> parse_devices(const std::string& text, const std::string& option) {
  std::vector<DeviceId> devices;
  if (text == "auto") return devices;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    const std::string_view word = std::string_view(text).substr(start, end - start);
    start = end + 1;

    DeviceId device;
    if (word != "cpu") {
      int index = -1;
      if (std::from_chars(word.begin(), word.end(), index).ptr != word.end() || index < 0) {
        throw InputError("{} {}: expected auto, cpu, or GPU numbers such as 0,1", option, text);
      }
      device.gpu = index;
      if (std::ranges::count(devices, device) > 0 && !ranks_share_gpu()) {
        throw InputError("{} {}: GPU {} is named twice", option, text, index);
      }
    }
    if (!devices.empty() && devices[0].backend() != device.backend()) {
      throw InputError("{} {}: GPUs and the CPU cannot share a run", option, text);
    }
    devices.push_back(device);
  }
  return devices;
}

std::vector<DeviceId> default_devices(const Notice& note, const Notice& warn) {
  const GpuList gpus = count_gpus();
  if (gpus.count == 0) {
    (gpus.faulty ? warn : note)(fmt::format("running on the CPU, because {}", gpus.reason));
    return {DeviceId{}};
  }
  std::vector<DeviceId> devices(gpus.count);
  for (int index = 0; index < gpus.count; ++index) devices[index].gpu = index;
  return devices;
}

}  // namespace unet
