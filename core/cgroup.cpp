#include "core/cgroup.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "core/shape.h"

namespace unet {
namespace {

namespace fs = std::filesystem;

bool lists(const std::string& names, const std::string& name) {
  return (',' + names + ',').find(',' + name + ',') != std::string::npos;
}

/// The process's path in version 1's hierarchy of that controller; with no name, in version 2's.
std::optional<fs::path> own_group(const fs::path& root, const std::string& controller) {
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string number, names, path; std::getline(file, number, ':') &&
                                        std::getline(file, names, ':') &&
                                        std::getline(file, path);) {
    if (lists(names, controller)) return path;
  }
  return std::nullopt;
}

/// The folders of the process's group and of all that it can see above that.
std::vector<fs::path> group_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream words(line);
    std::string word, top, place, type, options;
    words >> word >> word >> word >> top >> place;
    while (words >> word && word != "-") continue;
    words >> type >> word >> options;
    if (type != "cgroup2" && (type != "cgroup" || !lists(options, controller))) continue;

    folders.push_back(root / fs::path(place).relative_path());
    // A container is often given only its own part of the hierarchy.
    const auto own = own_group(root, type == "cgroup" ? controller : "");
    for (const fs::path& name : own.value_or(top).lexically_relative(top)) {
      if (name == "." || name == "..") break;
      folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

/// Nothing if it is absent, or "max" or −1 for no limit.
std::optional<int64_t> number_in(const fs::path& file) {
  int64_t number = 0;
  return std::ifstream(file) >> number && number > 0 ? std::optional(number) : std::nullopt;
}

int64_t pinned_down_bytes(const fs::path& folder) {
  int64_t bytes = 0;
  std::ifstream file(folder / "memory.stat");
  // Version 1 has "shmem" too, which leaves out the groups below.
  const bool second = exists(folder / "memory.max");
  std::string name;
  for (int64_t value = 0; file >> name >> value;) {
    if (lists(second ? "anon,shmem" : "total_rss,total_shmem", name)) bytes += value;
  }
  return bytes;
}

void tighten(std::optional<int64_t>& bound, int64_t value) {
  bound = std::min(bound.value_or(value), value);
}

}  // namespace

std::optional<int64_t> cgroup_free_bytes(const fs::path& root) {
  std::optional<int64_t> free;
  for (const fs::path& folder : group_folders(root, "memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      if (const auto limit = number_in(folder / name))
        tighten(free, std::max<int64_t>(*limit - pinned_down_bytes(folder), 1));
    }
  }
  return free;
}

std::optional<int64_t> cgroup_cpus(const fs::path& root) {
  std::optional<int64_t> cpus;
  for (const fs::path& folder : group_folders(root, "cpu")) {
    int64_t quota = 0;
    int64_t period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
      quota = number_in(folder / "cpu.cfs_quota_us").value_or(0);
      period = number_in(folder / "cpu.cfs_period_us").value_or(0);
    }
    if (quota > 0 && period > 0) tighten(cpus, ceil_div(quota, period));
  }
  return cpus;
}

}  // namespace unet
