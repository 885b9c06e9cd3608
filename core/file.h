#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "core/immovable.h"

namespace unet {

/// A regular file opened for reading. Failures are InputErrors that name it.
class InputFile : Immovable {
 public:
  explicit InputFile(std::filesystem::path path);
  /// One that is in memory. The path is only its name.
  InputFile(std::filesystem::path path, std::string content);
  ~InputFile();

  const std::filesystem::path& path() const { return path_; }
  int64_t size() const { return size_; }

  /// Fills `bytes` from `offset` on. Safe to call from several threads.
  void read(int64_t offset, std::span<std::byte> bytes) const;
  std::string read(int64_t offset, int64_t count) const;

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
  std::string content_;
  int64_t size_ = 0;
};

std::string read_file(const std::filesystem::path& path);

/// A number that changes whenever the file does. 0 if there is no such file.
uint64_t file_stamp(const std::filesystem::path& path);

/// The absolute path with its links followed, whether or not the file exists.
std::filesystem::path resolved(const std::filesystem::path& path);

/// A file that appears whole or not at all: it is written beside its place, synced and renamed.
/// Where the file system allows, it has no name until then, so even a killed process leaves
/// nothing.
class AtomicFile : Immovable {
 public:
  /// Opens a file in `folder`, which is made if need be.
  explicit AtomicFile(std::filesystem::path folder);
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

  /// Writes at any place, without moving the one where write() goes on.
  void write_at(int64_t offset, std::span<const std::byte> bytes);

  /// Takes the disk's room for so many bytes now, or fails as writing them would.
  void reserve(int64_t bytes);

  /// A path at which what has been written so far can be read.
  std::filesystem::path draft() const;

  /// Gives the file its name in the folder, replacing any file of that name. Without `sync`, a
  /// power cut may damage it.
  void commit(const std::filesystem::path& name, bool sync = true);

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path folder_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  int64_t end_ = 0;
  bool named_ = false;
};

/// Removes the named drafts that a killed process left in a folder. Nobody else may be writing
/// there.
void remove_drafts(const std::filesystem::path& folder);

/// Replaces the file at `path` atomically.
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace unet
