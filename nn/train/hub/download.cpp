#include "nn/train/hub/download.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <system_error>
#include <thread>

#include "core/error.h"
#include "nn/weights/safetensors.h"

namespace unet {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSha256Digits = 64;
constexpr int kRetries = 5;
constexpr int kMaxPauseSeconds = 300;  // The hub's limits are for windows of five minutes.

std::string sha256_of(const InputFile& file) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state(EVP_MD_CTX_new(),
                                                                      EVP_MD_CTX_free);
  if (!state || EVP_DigestInit(state.get(), EVP_sha256()) != 1) throw Error("there is no SHA-256");
  constexpr int64_t kPiece = 1 << 20;
  for (int64_t at = 0; at < file.size(); at += kPiece) {
    const std::string piece = file.read(at, std::min(kPiece, file.size() - at));
    EVP_DigestUpdate(state.get(), piece.data(), piece.size());
  }
  std::array<unsigned char, kSha256Digits / 2> digest{};
  EVP_DigestFinal(state.get(), digest.data(), nullptr);
  std::string digits;
  for (const unsigned char byte : digest) digits += fmt::format("{:02x}", byte);
  return digits;
}

/// A blob that is arriving, under the name that the hub's own client gives it. It is locked, so a
/// second process waits for the first.
class PartialBlob : Immovable {
 public:
  explicit PartialBlob(fs::path blob)
      : blob_(std::move(blob)), path_(blob_.string() + ".incomplete") {
    std::error_code error;
    fs::create_directories(blob_.parent_path(), error);
    // The last holder may have renamed it.
    for (struct stat held{}, named{}; file_ < 0;) {
      file_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
      require(file_ >= 0);
      flock(file_, LOCK_EX);
      if (fstat(file_, &held) != 0 || stat(path_.c_str(), &named) != 0 ||
          held.st_ino != named.st_ino)
        close(std::exchange(file_, -1));
    }
    if (!can_be_checked()) clear();
  }

  /// What has arrived is kept only if it can be checked once the rest has.
  ~PartialBlob() {
    if (!committed_ && (size() == 0 || !can_be_checked())) unlink(path_.c_str());
    close(file_);
  }

  std::string name() const { return blob_.filename(); }
  int64_t size() const { return lseek(file_, 0, SEEK_END); }
  void clear() const { require(ftruncate(file_, 0) == 0); }

  void append(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = write(file_, bytes.data(), bytes.size());
      require(count > 0);
      bytes.remove_prefix(count);
    }
  }

  /// Gives it the blob's name; or if it is damaged, empties it and says how.
  std::optional<std::string> commit() {
    if (auto damage = damage_in(path_, name())) {
      clear();
      return damage;
    }
    require(fsync(file_) == 0 && rename(path_.c_str(), blob_.c_str()) == 0);
    committed_ = true;
    return std::nullopt;
  }

 private:
  bool can_be_checked() const { return name().size() == kSha256Digits; }
  void require(bool done) const {
    if (done) return;
    throw Error("cannot write in {}: {}", blob_.parent_path().string(),
                std::generic_category().message(errno));
  }

  fs::path blob_, path_;
  int file_ = -1;
  bool committed_ = false;
};

/// A plain mirror may send none of these headers, and its ETag need not be the file's SHA-256.
Downloaded names_in(const HttpResponse& response) {
  const std::string commit =
      hash_in(response.header("x-repo-commit")).value_or(std::string(40, '0'));
  const std::string plain = hash_in(response.header("etag")).value_or(commit);
  return {hash_in(response.header("x-linked-etag")).value_or(plain.substr(0, 40)), commit};
}

class Download {
 public:
  Download(const HttpRequest& request, const fs::path& blobs) : request_(request), blobs_(blobs) {}

  const Downloaded& names() const { return names_; }
  int64_t arrived() const { return part_ ? part_->size() : 0; }

  /// One more try. The result has no failure if the blob is there.
  HttpResponse attempt() {
    HttpResponse response = transfer();
    if (next_ == Next::kAskForTheRest) response = transfer();
    if (next_ == Next::kNothing) return {};
    constexpr long kNothingLeft = 416;
    if (!response.failure.empty() && response.status != kNothingLeft) return response;
    const auto damage = part_ ? part_->commit() : "is empty";
    return {.failure = damage ? "what arrived " + *damage : "", .connected = true};
  }

 private:
  enum class Next : uint8_t { kAppend, kAskForTheRest, kNothing };

  HttpResponse transfer() {
    HttpRequest request = request_;
    const int64_t from = arrived();
    if (from > 0) request.headers.push_back(fmt::format("Range: bytes={}-", from));
    next_ = Next::kAppend;
    bool begun = false;
    return http_get(request, [&](const HttpResponse& response, std::string_view bytes) {
      if (!std::exchange(begun, true)) next_ = begin(response, from);
      if (next_ == Next::kAppend) part_.value().append(bytes);
      return next_ == Next::kAppend;
    });
  }

  /// Only the answer's headers tell which file this is. A refusal thus leaves no folder.
  Next begin(const HttpResponse& response, int64_t from) {
    names_ = names_in(response);
    const bool known = part_ && part_->name() == names_.blob;
    if (!known) part_.emplace(blobs_ / names_.blob);
    if (const fs::path blob = blobs_ / names_.blob;
        names_.blob.size() == kSha256Digits && exists(blob) && !damage_in(blob, names_.blob))
      return Next::kNothing;
    if (!known && (from > 0 || arrived() > 0)) return Next::kAskForTheRest;
    // A server may send the whole in place of a range.
    if (!response.header("content-range").starts_with(fmt::format("bytes {}-", from)))
      part_.value().clear();
    return Next::kAppend;
  }

  const HttpRequest& request_;
  const fs::path& blobs_;
  std::optional<PartialBlob> part_;
  Downloaded names_;
  Next next_ = Next::kAppend;
};

/// Where there is no network, or the content is wrong, the user should soon be told.
int retries_after(const HttpResponse& response) {
  const long status = response.status;
  if (status >= 400) return status == 408 || status == 429 || status >= 500 ? kRetries : 0;
  const bool hopeless =
      !response.connected || response.timed_out || response.failure.starts_with("what arrived");
  return hopeless ? 1 : kRetries;
}

double pause_after(const HttpResponse& response, int failures) {
  const std::string asked = response.header("retry-after");
  int seconds = -1;
  std::from_chars(asked.data(), asked.data() + asked.size(), seconds);
  return seconds >= 0 ? std::min(seconds, kMaxPauseSeconds) : 0.25 * (1 << failures);
}

}  // namespace

std::optional<std::string> hash_in(std::string text) {
  if (text.starts_with("W/")) text.erase(0, 2);
  std::erase_if(text, [](unsigned char c) { return c == '"' || std::isspace(c) != 0; });
  const bool hex = std::ranges::all_of(text, [](unsigned char c) { return std::isxdigit(c) != 0; });
  if (!hex || text.empty() || text.size() > kSha256Digits) return std::nullopt;
  return text;
}

std::optional<std::string> damage_in(const fs::path& file, const std::string& name) {
  try {
    const SafetensorsReader whole(file);
    const bool is_hash = name.size() == kSha256Digits && hash_in(name);
    if (!is_hash || sha256_of(whole.file()) == name) return std::nullopt;
    return "does not have the SHA-256 that the hub gives for it";
  } catch (const InputError&) {
    return "is not a whole safetensors file";
  }
}

Downloaded download_blob(const HttpRequest& request, const fs::path& blobs, const Notice& note) {
  Download download(request, blobs);
  int64_t furthest = 0;
  for (int failures = 0;; ++failures) {
    const HttpResponse response = download.attempt();
    if (response.failure.empty()) return download.names();
    if (response.status == 401 || response.status == 403 || response.status == 404) {
      throw InputError("not found, or private and there is no token for it (HTTP {})",
                       response.status);
    }
    if (download.arrived() > furthest) failures = 0;
    furthest = std::max(furthest, download.arrived());
    if (failures >= retries_after(response)) throw Error("{}", response.failure);
    const double seconds = pause_after(response, failures);
    note(fmt::format("{}; trying again in {:g} s", response.failure, seconds));
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  }
}

}  // namespace unet
