// A file's bytes in order, through gzip or not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/file.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's

namespace unet::data {

/// Damage is an InputError that names the file.
class ByteStream : Immovable {
 public:
  /// From `offset` to the file's end. Several gzip members count as one.
  ByteStream(const std::filesystem::path& path, int64_t offset, bool gzip);
  ~ByteStream();

  /// Fills `bytes`, but for the stream's end. Returns how many there were.
  int64_t read(std::span<std::byte> bytes);
  /// The same, without keeping them.
  int64_t skip(int64_t count);
  /// Reads on to the end, where gzip has its checksum.
  void finish();

  /// Whether the whole stream has so many bytes. Unless gzip's trailer says that it has exactly
  /// those, they are counted.
  bool holds(int64_t count) const;

 private:
  int64_t inflate_into(std::span<std::byte> bytes);
  bool refill();

  InputFile file_;
  int64_t start_;
  int64_t next_;                          // In the file.
  std::unique_ptr<z_stream_s> inflater_;  // Null without gzip.
  std::vector<std::byte> input_;
  bool in_member_ = true;
};

inline constexpr std::string_view kGzipSignature = "\x1f\x8b";

/// Appends the parts as one gzip member, compressed in the way that is quickest for masks.
void write_gzip(AtomicFile& file, std::initializer_list<std::span<const std::byte>> parts);

}  // namespace unet::data
