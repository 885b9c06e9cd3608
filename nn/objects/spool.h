#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "core/file.h"
#include "core/shape.h"

namespace unet {

/// Bytes that are all written, and then read in any order. Beyond a few megabytes they go to a
/// nameless file in TMPDIR, so that memory does not grow with them.
class Spool : Immovable {
 public:
  int64_t size() const { return on_disk_ + std::ssize(tail_); }

  /// Returns where they lie.
  Interval append(std::span<const std::byte> bytes);
  Interval append(std::string_view text) { return append(std::as_bytes(std::span(text))); }

  /// Any threads may read at once.
  void read(int64_t offset, std::span<std::byte> bytes) const;
  /// Those parts, one after the other.
  void copy_to(AtomicFile& file, std::span<const Interval> parts) const;

 private:
  std::string tail_;
  int64_t on_disk_ = 0;
  std::optional<AtomicFile> file_;
  mutable std::once_flag opened_;
  mutable std::optional<InputFile> reader_;
};

}  // namespace unet
