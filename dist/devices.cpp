#include "dist/devices.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <thread>

#include "core/error.h"
#include "core/thread_pool.h"

namespace unet::dist {

DeviceId device_of(const Placement& placement, const std::vector<DeviceId>& devices) {
  if (devices.size() == 1) return devices[0];
  if (placement.local_rank >= std::ssize(devices)) {
    throw InputError("{} has started more ranks on this machine than the {} of --devices",
                     placement.launcher, devices.size());
  }
  return devices[placement.local_rank];
}

HostShare share_host(ProcessGroup& group, const Notice& warn) {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  const std::string host = counted(name.data());
  cpu_set_t mask;
  CPU_ZERO(&mask);
  sched_getaffinity(0, sizeof mask, &mask);

  const std::string mine = host + encode(mask);
  const std::vector<std::string> all = group.all_gather_bytes(mine);
  const auto same_cpus = static_cast<int>(std::ranges::count(all, mine));
  const auto same_host = static_cast<int>(std::ranges::count_if(
      all, [&](const std::string& other) { return other.starts_with(host); }));

  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  if (group.placement().launcher == "mpirun" && CPU_COUNT(&mask) <= 2 && cores > 2 * same_host) {
    warn(
        "mpirun has pinned each rank to one core, which starves its decoders; pass it --bind-to "
        "none");
  }
  HostShare share{std::max(available_cpus() / same_cpus, 1), same_host};
  if (CPU_COUNT(&mask) < same_cpus) return share;
  const auto place = std::count(all.begin(), all.begin() + group.rank(), mine);
  for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE && same_cpus > 1; ++cpu) {
    if (!CPU_ISSET(cpu, &mask)) continue;
    if (seen * same_cpus / CPU_COUNT(&mask) == place) share.cpus.push_back(cpu);
    ++seen;
  }
  return share;
}

void pin_process(const std::vector<int>& cpus) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    sched_setaffinity(std::stoi(thread.path().filename()), sizeof mask, &mask);
  }
}

}  // namespace unet::dist
