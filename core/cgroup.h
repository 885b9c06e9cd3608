#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace unet {

// What this process's control groups leave to it, in version 1 or 2. Slurm, systemd and containers
// set limits on groups above the process's own, so each is the tightest of them all. `root` is
// for tests.

/// The limit, less what is in use and cannot be reclaimed.
std::optional<int64_t> cgroup_free_bytes(const std::filesystem::path& root = "/");
/// The quota, rounded up.
std::optional<int64_t> cgroup_cpus(const std::filesystem::path& root = "/");

}  // namespace unet
