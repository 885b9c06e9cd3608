#include "data/cache/lease.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <tuple>
#include <utility>

namespace unet::data {
namespace {

std::filesystem::path lease_path(const std::filesystem::path& folder, int number) {
  return folder / (".unet-cache-lease-" + std::to_string(number));
}

}  // namespace

Lease::Lease(const std::filesystem::path& folder) {
  for (int number = 0;; ++number) {
    const std::filesystem::path path = lease_path(folder, number);
    file_ = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file_ < 0 && access(path.c_str(), F_OK) == 0) continue;  // Another user's.
    if (file_ < 0 || flock(file_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    close(std::exchange(file_, -1));
  }
  std::ignore = ftruncate(file_, 0);
}

Lease::~Lease() {
  if (file_ < 0) return;
  std::ignore = ftruncate(file_, 0);
  close(file_);
}

void Lease::add(const std::string& name) const {
  const std::string line = name + '\n';
  std::ignore = write(file_, line.data(), line.size());
}

std::unordered_set<std::string> Lease::names_in(const std::filesystem::path& folder) {
  std::unordered_set<std::string> names;
  for (int number = 0; access(lease_path(folder, number).c_str(), F_OK) == 0; ++number) {
    const int file = open(lease_path(folder, number).c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) continue;
    const bool held = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(file);
    std::ifstream list(lease_path(folder, number));
    for (std::string name; held && std::getline(list, name);) names.insert(name);
  }
  return names;
}

}  // namespace unet::data
