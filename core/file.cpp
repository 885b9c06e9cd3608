#include "core/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include <cstring>
#include "core/error.h"

namespace unet {
namespace fs = std::filesystem;
namespace {

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

InputFile::InputFile(fs::path path)
    : path_(std::move(path)),
      descriptor_(
          open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {  // A pipe must not hang.
  if (descriptor_ < 0) {
    const bool missing = errno == ENOENT;
    const std::string cause = last_error();
    if (missing && fs::is_symlink(path_)) throw InputError("{}: a link to nothing", path_.string());
    throw InputError("{}: cannot open it: {}", path_.string(), cause);
  }
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw InputError("{}: not a regular file", path_.string());
  }
  size_ = status.st_size;
}

InputFile::InputFile(fs::path path, std::string content)
    : path_(std::move(path)), content_(std::move(content)), size_(std::ssize(content_)) {}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void InputFile::read(int64_t offset, std::span<std::byte> bytes) const {
  if (descriptor_ < 0 && !bytes.empty()) {
    if (offset < 0 || std::ssize(bytes) > size_ - offset)
      throw InputError("{}: the file is truncated", path_.string());
    std::memcpy(bytes.data(), content_.data() + offset, bytes.size());
    return;
  }
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw InputError("{}: cannot read it: {}", path_.string(), last_error());
    if (count == 0) throw InputError("{}: the file is truncated", path_.string());
    bytes = bytes.subspan(count);
    offset += count;
  }
}

std::string InputFile::read(int64_t offset, int64_t count) const {
  std::string content(count, '\0');
  read(offset, std::as_writable_bytes(std::span(content)));
  return content;
}

std::string read_file(const fs::path& path) {
  const InputFile file(path);
  return file.read(0, file.size());
}

uint64_t file_stamp(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return 0;
  // Programs can set the time of the last write back, but not that of the last change.
  return std::hash<std::string>()(fmt::format("{} {} {}.{:09}", status.st_ino, status.st_size,
                                              status.st_ctim.tv_sec, status.st_ctim.tv_nsec));
}

fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path followed = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path) : followed;
}

AtomicFile::AtomicFile(fs::path folder) : folder_(folder.empty() ? "." : std::move(folder)) {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) throw InputError("cannot make the folder {}: {}", folder_.string(), error.message());

  temporary_ = folder_ / fmt::format(".unet-{}-{:08x}.tmp", getpid(), std::random_device()());
  if (fs::exists("/proc/self/fd")) {
    descriptor_ = open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) {
    descriptor_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail();
    named_ = true;
  }
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (named_) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  write_at(end_, bytes);
  end_ += std::ssize(bytes);
}

void AtomicFile::write_at(int64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail();
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void AtomicFile::reserve(int64_t bytes) {
  errno = posix_fallocate(descriptor_, 0, bytes);
  if (errno != 0) fail();
}

fs::path AtomicFile::draft() const {
  return named_ ? temporary_ : fs::path(fmt::format("/proc/self/fd/{}", descriptor_));
}

void AtomicFile::commit(const fs::path& name, bool sync) {
  if (sync && fsync(descriptor_) != 0) fail();
  if (!named_) {  // A link cannot replace a file, so it takes a rename too.
    if (linkat(AT_FDCWD, draft().c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail();
    }
    named_ = true;
  }
  if (rename(temporary_.c_str(), (folder_ / name).c_str()) != 0) fail();
  named_ = false;
  if (!sync) return;

  // Makes the rename outlast a power cut. Some file systems cannot, and the file is whole anyway.
  if (const int folder = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

void AtomicFile::fail() const {
  throw Error("cannot write in {}: {}", folder_.string(), last_error());
}

void remove_drafts(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(".unet-") && name.ends_with(".tmp")) fs::remove(entry);
  }
}

void write_file(const fs::path& path, std::string_view content) {
  AtomicFile file(path.parent_path());
  file.write(content);
  file.commit(path.filename());
}

}  // namespace unet
