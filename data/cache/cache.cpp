#include "data/cache/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <system_error>
#include <utility>

#include "core/checksum.h"
#include "core/environment.h"
#include "core/error.h"
#include "core/format.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

// An entry's file is its key, a zero byte, its content, and the CRC-32 of all that.
constexpr const char* kExtension = ".unet-cache";
constexpr const char* kLedgerName = ".unet-cache-bytes";
constexpr int64_t kChecksumBytes = sizeof(uint32_t);

int64_t free_bytes(fs::path folder) {
  for (folder = fs::absolute(folder);; folder = folder.parent_path()) {
    std::error_code error;
    const fs::space_info space = fs::space(folder, error);
    if (!error) return static_cast<int64_t>(space.available);
    if (!folder.has_relative_path()) return 0;
  }
}

/// The count of bytes in a folder's entries and drafts, locked while this lives.
class Ledger : Immovable {
 public:
  explicit Ledger(const fs::path& folder) {
    std::error_code error;
    fs::create_directories(folder, error);
    file_ = open((folder / kLedgerName).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file_ < 0)
      throw Error("cannot write in {}: {}", folder.string(),
                  error ? error.message() : std::generic_category().message(errno));
    flock(file_, LOCK_EX);
  }
  ~Ledger() { close(file_); }

  int64_t read() const {
    int64_t bytes = 0;
    return pread(file_, &bytes, sizeof bytes, 0) == sizeof bytes ? std::max<int64_t>(bytes, 0) : 0;
  }
  bool write(int64_t bytes) const { return pwrite(file_, &bytes, sizeof bytes, 0) == sizeof bytes; }

 private:
  int file_;
};

}  // namespace

Cache::Cache(const Options& options)
    : folder_(options.folder.empty() ? fs::path(cache_folder()) / "images" : options.folder) {
  if (options.budget == 0) return;  // It is not to be used, so it is left as it is.
  const int64_t used = list_entries();
  budget_ = options.budget.value_or((free_bytes(folder_) + used) / 2);
  // Counting afresh forgets the drafts of processes that were killed.
  if (std::error_code error; fs::exists(folder_ / kLedgerName, error) || used > 0)
    account(used, true);
}

int64_t Cache::list_entries() {
  int64_t total = 0;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, error)) {
    if (entry.path().extension() != kExtension) continue;
    const Known known{entry.path(), entry.last_write_time(error),
                      static_cast<int64_t>(entry.file_size(error))};
    if (error) continue;
    old_.push_back(known);
    total += known.bytes;
  }
  std::ranges::sort(old_, std::greater(), &Known::used);
  return total;
}

bool Cache::account(int64_t bytes, bool recount) {
  const std::lock_guard lock(mutex_);
  try {
    const Ledger ledger(folder_);
    int64_t total = (recount ? 0 : ledger.read()) + bytes;
    while (total > budget_ && !old_.empty() && (recount || bytes <= budget_)) {
      const Known oldest = std::move(old_.back());
      old_.pop_back();
      std::error_code error;
      if (in_use_.contains(oldest.path.filename())) continue;
      if (!leased_) leased_ = Lease::names_in(folder_);
      const bool idle = !leased_->contains(oldest.path.filename()) &&
                        fs::last_write_time(oldest.path, error) == oldest.used;
      spared_others_ = spared_others_ || !idle;
      if (idle && fs::remove(oldest.path, error)) total -= oldest.bytes;
    }
    const bool fits = total <= budget_ || bytes < 0 || recount;
    if (ledger.write(fits ? total : total - bytes) && fits) return true;
    note_trouble(fits ? fmt::format("cannot write in {}", folder_.string())
                      : fmt::format("the cache in {} is limited to {}{}", folder_.string(),
                                    format_bytes(budget_),
                                    spared_others_ ? ", and another run is using it" : ""));
  } catch (const Error& error) {
    if (!recount) note_trouble(error.what());
  }
  return false;
}

void Cache::note_use(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (!lease_) lease_.emplace(folder_);
  if (in_use_.insert(name).second) lease_->add(name);
}

void Cache::warn(const std::string& text) {
  constexpr size_t kMaxWarnings = 5;
  const std::lock_guard lock(mutex_);
  if (warnings_.size() < kMaxWarnings) warnings_.insert(text);
}

std::vector<std::string> Cache::take_warnings() {
  const std::lock_guard lock(mutex_);
  const std::set<std::string> taken = std::exchange(warnings_, {});
  return {taken.begin(), taken.end()};
}

void Cache::note_trouble(const std::string& cause) {
  if (trouble_.empty()) trouble_ = cause;
}

std::string Cache::trouble() const {
  const std::lock_guard lock(mutex_);
  return trouble_;
}

fs::path Cache::path_of(const std::string& key) const {
  return folder_ / fmt::format("{:016x}{}", std::hash<std::string>()(key), kExtension);
}

std::optional<Cache::Entry> Cache::find(const std::string& key) {
  const fs::path path = path_of(key);
  if (budget_ == 0) return std::nullopt;
  const bool known = [&] {
    const std::lock_guard lock(mutex_);
    return in_use_.contains(path.filename());
  }();
  if (access(path.c_str(), R_OK) != 0) {
    if (known) {
      warn(fmt::format("images have been removed from the cache in {}, so they are decoded again",
                       folder_.string()));
    }
    return std::nullopt;
  }
  try {
    Entry entry;
    entry.file_ = std::make_unique<const InputFile>(path);
    entry.start_ = std::ssize(key) + 1;
    entry.size_ = entry.file_->size() - entry.start_ - kChecksumBytes;
    if (entry.size_ < 0 || entry.file_->read(0, entry.start_) != key + '\0') return std::nullopt;
    if (known) return entry;

    uint32_t stored = 0;
    entry.read(entry.size_, std::as_writable_bytes(std::span(&stored, 1)));
    if (stored != checksum(*entry.file_, entry.start_ + entry.size_)) return std::nullopt;
    note_use(path.filename());
    std::error_code error;
    fs::last_write_time(path, fs::file_time_type::clock::now(), error);
    return entry;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Makes room for `bytes` more and takes the step, or else gives the draft up.
template <class Step>
void Cache::Draft::attempt(int64_t bytes, const Step& step) {
  if (const int64_t more = written_ + bytes - reserved_; more > 0) {
    if (!cache_.account(more)) return file_.reset();
    reserved_ += more;
  }
  try {
    step();
  } catch (const Error& error) {
    file_.reset();
    const std::lock_guard lock(cache_.mutex_);
    cache_.note_trouble(error.what());
  }
}

Cache::Draft::Draft(Cache& cache, std::string key, int64_t bytes)
    : cache_(cache), key_(std::move(key)), written_(kChecksumBytes) {
  if (cache.budget_ == 0) return;
  attempt(std::ssize(key_) + 1 + bytes, [&] { file_.emplace(cache.folder_); });
  write(std::as_bytes(std::span(key_.c_str(), key_.size() + 1)));
}

Cache::Draft::~Draft() {
  if (reserved_ > 0) cache_.account(-reserved_);
}

void Cache::Draft::write(std::span<const std::byte> bytes) {
  if (!alive()) return;
  attempt(std::ssize(bytes), [&] { file_->write(bytes); });
  written_ += std::ssize(bytes);
  checksum_ = checksum(bytes, checksum_);
}

void Cache::Draft::commit() {
  if (!alive()) return;
  attempt(0, [&] {
    const fs::path name = cache_.path_of(key_).filename();
    file_->write(std::as_bytes(std::span(&checksum_, 1)));
    file_->commit(name, false);  // The checksum makes up for the sync.
    reserved_ -= written_;
    cache_.note_use(name);
  });
  file_.reset();
}

}  // namespace unet::data
