#pragma once

#include <vector>

#include "core/device_list.h"
#include "core/notice.h"
#include "dist/process_group.h"

namespace unet::dist {

/// A rank's entry of `--devices`: the one at its local rank, or the only one, which serves when a
/// launcher shows each rank a GPU of its own. Throws InputError if the list is too short.
DeviceId device_of(const Placement& placement, const std::vector<DeviceId>& devices);

/// This rank's part of its machine, where it shares that with others.
struct HostShare {
  int threads = 1;        ///< Of the CPUs that it may use.
  int ranks = 1;          ///< On the machine.
  std::vector<int> cpus;  ///< Those that no other rank gets, where they were all given the same.
};

/// Collective. Warns if a launcher has pinned the rank to one core of many.
HostShare share_host(ProcessGroup& group, const Notice& warn);

/// Keeps this process's threads, present and future, on those CPUs. CPU ranks wake each other many
/// times a step, and Linux then tends to stack two on one core while another idles: 9% of the time.
void pin_process(const std::vector<int>& cpus);

}  // namespace unet::dist
