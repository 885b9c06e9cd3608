#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "core/file.h"
#include "data/cache/lease.h"

namespace unet::data {

/// A folder of entries, by key, that keeps to a budget. Threads and processes may share it.
///
/// To make room it removes the entries that have been unused longest, but none that an open Cache
/// has used: an epoch visits every item, so that would only trade one miss for another.
/// Nothing here fails. An entry that is damaged is not found, and one that cannot be written is not
/// kept.
class Cache : Immovable {
 public:
  struct Options {
    std::filesystem::path
        folder;  ///< Empty: in the user's cache folder. It is made when first needed.
    std::optional<int64_t> budget;  ///< Absent: half of what would be free without the cache.
  };

  /// It can be read even if it is evicted meanwhile.
  class Entry {
   public:
    int64_t size() const { return size_; }
    void read(int64_t offset, std::span<std::byte> bytes) const {
      file_->read(start_ + offset, bytes);
    }

   private:
    friend class Cache;
    std::unique_ptr<const InputFile> file_;
    int64_t start_ = 0;
    int64_t size_ = 0;
  };

  /// An entry being written, which appears whole or not at all.
  class Draft : Immovable {
   public:
    /// Room for `bytes` is taken at once, and for more as they come.
    Draft(Cache& cache, std::string key, int64_t bytes);
    ~Draft();

    bool alive() const { return file_.has_value(); }
    void write(std::span<const std::byte> bytes);
    void commit();

   private:
    template <class Step>
    void attempt(int64_t bytes, const Step& step);

    Cache& cache_;
    std::string key_;
    std::optional<AtomicFile> file_;
    int64_t reserved_ = 0;
    int64_t written_ = 0;
    uint32_t checksum_ = 0;
  };

  explicit Cache(const Options& options);

  const std::filesystem::path& folder() const { return folder_; }
  int64_t budget() const { return budget_; }

  /// The first time, it reads the whole entry to check it.
  std::optional<Entry> find(const std::string& key);

  /// Why the first entry that was not kept was not; empty if all were.
  std::string trouble() const;

  /// What goes amiss during a run, from any thread, until the one that talks to the user takes it.
  void warn(const std::string& text);
  std::vector<std::string> take_warnings();

 private:
  struct Known {
    std::filesystem::path path;
    std::filesystem::file_time_type used;
    int64_t bytes;
  };

  std::filesystem::path path_of(const std::string& key) const;
  int64_t list_entries();
  /// Adds `bytes` to the count that all users of the folder share, evicting to keep it in budget.
  /// False if there is no room.
  bool account(int64_t bytes, bool recount = false);
  void note_use(const std::string& name);
  void note_trouble(const std::string& cause);

  std::filesystem::path folder_;
  int64_t budget_ = 0;

  mutable std::mutex mutex_;
  std::vector<Known> old_;                  // The least recently used last.
  std::unordered_set<std::string> in_use_;  // By file name; these have been checked.
  std::optional<Lease> lease_;
  // Read at the first eviction. An entry that comes into use later shows that by its time.
  std::optional<std::unordered_set<std::string>> leased_;
  bool spared_others_ = false;
  std::string trouble_;
  std::set<std::string> warnings_;
};

}  // namespace unet::data
