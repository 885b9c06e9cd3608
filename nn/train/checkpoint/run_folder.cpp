#include "nn/train/checkpoint/run_folder.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <system_error>
#include <utility>

#include "core/error.h"
#include "core/file.h"

namespace unet {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLockName = ".lock";

/// `path`, or the first of path-2, path-3 and so on that is not taken. An extension stays last.
fs::path free_name(const fs::path& path) {
  fs::path name = path;
  for (int copy = 2; fs::exists(name); ++copy) {
    name.replace_filename(
        fmt::format("{}-{}{}", path.stem().string(), copy, path.extension().string()));
  }
  return name;
}

}  // namespace

RunFolder::RunFolder(const fs::path& asked, bool resume, Notice warn)
    : path_(asked), named_by_date_(asked.empty()), warn_(std::move(warn)) {
  if (named_by_date_) {
    if (resume) throw InputError("--resume needs --out, the folder of the run to go on with");
    path_ = free_name(fmt::format("runs/{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr))));
  }
  if (!fs::exists(path_)) return;
  if (!fs::is_directory(path_)) throw InputError("--out {}: it is not a folder", path_.string());
  lock();
  if (resume) return;
  try {
    require_no_run();
  } catch (const InputError&) {
    unlock();
    throw;
  }
}

RunFolder::~RunFolder() { unlock(); }

void RunFolder::unlock() noexcept {
  if (lock_ < 0) return;
  unlink((path_ / kLockName).c_str());
  close(std::exchange(lock_, -1));
}

// A file and not the folder itself, since NFS passes only a file's locks on to other machines.
void RunFolder::lock() {
  const fs::path name = path_ / kLockName;
  while (true) {
    const int file = open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
      throw InputError("cannot write in {}: {}", path_.string(),
                       std::generic_category().message(errno));
    if (flock(file, LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) {
        close(file);
        throw InputError("{} is locked: another run is writing there", path_.string());
      }
      warn_(fmt::format("{} cannot be locked on this file system; start no other run in it",
                        path_.string()));
    }
    // The last holder may have removed the file since it was opened.
    if (struct stat status{}; fstat(file, &status) != 0 || status.st_nlink > 0) {
      lock_ = file;
      return;
    }
    close(file);
  }
}

void RunFolder::require_no_run() const {
  for (const fs::path& file : {model(), best(), checkpoint(), history(), config()}) {
    if (!fs::exists(file)) continue;
    throw InputError(
        "{} already holds a run ({}); pass --resume to go on with it, or choose another --out",
        path_.string(), file.filename().string());
  }
}

void RunFolder::prepare() {
  if (lock_ < 0) {
    // Of two runs that started in the same second, only one makes the folder.
    const fs::path first_choice = path_;
    std::error_code error;
    while (!fs::create_directories(path_, error) && !error && named_by_date_)
      path_ = free_name(first_choice);
    if (error) throw InputError("cannot make the folder {}: {}", path_.string(), error.message());
    lock();
    require_no_run();
  }
  remove_drafts(path_);
  if (fs::exists(checkpoint()) || !(fs::exists(model()) || fs::exists(best()))) return;

  const fs::path aside = free_name(path_ / "earlier");
  fs::create_directory(aside);
  for (const fs::path& file :
       {model(), best(), history(), config(), report(), events(), case_scores()}) {
    if (fs::exists(file)) fs::rename(file, aside / file.filename());
  }
  warn_(fmt::format("{} has no checkpoint, so the run starts again; its files are now in {}",
                    path_.string(), aside.string()));
}

}  // namespace unet
