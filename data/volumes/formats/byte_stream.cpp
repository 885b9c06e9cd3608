#include "data/volumes/formats/byte_stream.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <limits>
#include <new>

#include "core/error.h"
#include "data/decode/encoded_file.h"

namespace unet::data {
namespace {

constexpr int64_t kBufferBytes = int64_t{1} << 16;
constexpr size_t kMaxZlibBytes = size_t{1} << 30;  // It counts in 32 bits.
constexpr int kGzipWindow = 16 + MAX_WBITS;

}  // namespace

ByteStream::ByteStream(const std::filesystem::path& path, int64_t offset, bool gzip)
    : file_(path), start_(std::min(offset, file_.size())), next_(start_) {
  if (!gzip) return;
  input_.resize(kBufferBytes);
  inflater_ = std::make_unique<z_stream>();
  if (inflateInit2(inflater_.get(), kGzipWindow) != Z_OK) throw std::bad_alloc();
}

ByteStream::~ByteStream() {
  if (inflater_) inflateEnd(inflater_.get());
}

int64_t ByteStream::read(std::span<std::byte> bytes) {
  if (inflater_) return inflate_into(bytes);
  const int64_t count = std::min(std::ssize(bytes), file_.size() - next_);
  file_.read(next_, bytes.first(count));
  next_ += count;
  return count;
}

int64_t ByteStream::skip(int64_t count) {
  if (!inflater_) {
    count = std::min(count, file_.size() - next_);
    next_ += count;
    return count;
  }
  std::vector<std::byte> unused(std::min(count, kBufferBytes));
  int64_t done = 0;
  while (done < count) {
    const int64_t got = read(std::span(unused).first(std::min(count - done, kBufferBytes)));
    if (got == 0) break;
    done += got;
  }
  return done;
}

void ByteStream::finish() { skip(std::numeric_limits<int64_t>::max()); }

bool ByteStream::holds(int64_t count) const {
  const int64_t stored = file_.size() - start_;
  if (!inflater_) return count <= stored;
  if (stored < 4 || count / kBestDeflateRatio > stored) return false;
  if (little_endian(file_.read(file_.size() - 4, 4)) == static_cast<uint32_t>(count)) return true;
  return ByteStream(file_.path(), start_, true).skip(count) == count;
}

bool ByteStream::refill() {
  if (inflater_->avail_in > 0) return true;
  const int64_t count = std::min(kBufferBytes, file_.size() - next_);
  file_.read(next_, std::span(input_).first(count));
  next_ += count;
  inflater_->next_in = reinterpret_cast<const Bytef*>(input_.data());
  inflater_->avail_in = count;
  return count > 0;
}

int64_t ByteStream::inflate_into(std::span<std::byte> bytes) {
  z_stream& zlib = *inflater_;
  size_t done = 0;
  while (done < bytes.size()) {
    const bool has_input = refill();
    if (!in_member_) {
      // As gzip itself does, it passes over what follows the last member, such as padding.
      if (!has_input || *zlib.next_in != kGzipSignature[0]) break;
      inflateReset(&zlib);
    }
    const size_t room = std::min(bytes.size() - done, kMaxZlibBytes);
    zlib.next_out = reinterpret_cast<Bytef*>(bytes.data() + done);
    zlib.avail_out = room;
    const int status = inflate(&zlib, Z_NO_FLUSH);
    done += room - zlib.avail_out;
    in_member_ = status != Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END) continue;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR)
      throw InputError("{}: the file is truncated; copy it again", file_.path().string());
    const std::string_view cause = zlib.msg != nullptr ? zlib.msg : "no cause given";
    throw InputError("{}: corrupt: {}; copy it again", file_.path().string(),
                     cause == "incorrect data check"
                         ? "its gzip checksum does not match"
                         : fmt::format("it cannot be decompressed ({})", cause));
  }
  return static_cast<int64_t>(done);
}

void write_gzip(AtomicFile& file, std::initializer_list<std::span<const std::byte>> parts) {
  z_stream zlib{};
  if (deflateInit2(&zlib, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&zlib, deflateEnd);
  std::vector<std::byte> output(kBufferBytes);
  const auto compress = [&](std::span<const std::byte> bytes, int flush) {
    zlib.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    zlib.avail_in = bytes.size();
    do {
      zlib.next_out = reinterpret_cast<Bytef*>(output.data());
      zlib.avail_out = output.size();
      deflate(&zlib, flush);
      file.write(std::span(output).first(output.size() - zlib.avail_out));
    } while (zlib.avail_out == 0);
  };
  for (const std::span<const std::byte> part : parts) {
    for (size_t at = 0; at < part.size(); at += kMaxZlibBytes)
      compress(part.subspan(at, std::min(part.size() - at, kMaxZlibBytes)), Z_NO_FLUSH);
  }
  compress({}, Z_FINISH);
}

}  // namespace unet::data
