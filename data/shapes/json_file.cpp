#include "data/shapes/json_file.h"

#include <algorithm>
#include <istream>
#include <streambuf>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/file.h"
#include "core/format.h"

namespace unet::data {
namespace {

/// Gives the parser a file's bytes, but not so many for one token that it would hoard them.
class GuardedInput final : public std::streambuf {
 public:
  explicit GuardedInput(const std::filesystem::path& path) : file_(path) {
    if (file_.size() == 0) throw InputError("the file is empty");
    if (file_.size() > kMaxJsonBytes)
      throw InputError("it has {}, and the limit is {}", format_bytes(file_.size()),
                       format_bytes(kMaxJsonBytes));
  }

  void note_token() { token_start_ = offset_; }

 private:
  int_type underflow() override {
    constexpr int64_t kPieceBytes = 1 << 16;
    if (offset_ == file_.size()) return traits_type::eof();
    if (offset_ - token_start_ > kMaxJsonStringBytes)
      throw InputError("one value is longer than the limit, {}", format_bytes(kMaxJsonStringBytes));
    piece_ = file_.read(offset_, std::min(kPieceBytes, file_.size() - offset_));
    offset_ += std::ssize(piece_);
    setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
    return traits_type::to_int_type(piece_[0]);
  }

  InputFile file_;
  std::string piece_;
  int64_t offset_ = 0;
  int64_t token_start_ = 0;
};

/// Builds a value within the limits, from the events of nlohmann's parser.
class JsonBuilder final : public Json::json_sax_t {
 public:
  using KeyVisitor = std::function<bool(const std::string&, size_t)>;

  JsonBuilder(const std::filesystem::path& path, const JsonStreams& streams, KeyVisitor peek = {})
      : input_(path), streams_(streams), peek_(std::move(peek)) {}

  Json parse() {
    std::istream stream(&input_);
    Json::sax_parse(stream, this);
    return std::move(root_);
  }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override {
    held_ += kNodeBytes + std::ssize(value);
    return add(std::move(value));
  }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Json::object()); }
  bool start_array(size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    held_ += kNodeBytes + std::ssize(name);
    key_ = std::move(name);
    return !peek_ || !peek_(key_, open_.size());
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    constexpr size_t kMaxShown = 200;
    const std::string_view text = error.what();
    throw InputError("truncated or corrupt JSON: {}", text.substr(text.find(' ') + 1, kMaxShown));
  }

 private:
  static constexpr int64_t kNodeBytes = 64;
  static constexpr int64_t kMaxPeekedBytes = int64_t{16} << 20;

  Json& place(Json value) {
    input_.note_token();
    held_ += 2 * int64_t{sizeof(Json)};  // An array doubles as it grows.
    if (held_ > kMaxJsonHeldBytes)
      throw InputError("it is too large: one part of it would take over the limit, {} of memory",
                       format_bytes(kMaxJsonHeldBytes));
    if (open_.empty()) return root_ = std::move(value);
    Json& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back(std::move(value))
                             : parent[key_] = std::move(value);
  }

  bool add(Json value) {
    place(std::move(value));
    return finish_value();
  }

  bool open(Json value) {
    if (open_.size() == kMaxJsonDepth)
      throw InputError("it is nested deeper than the limit, {}", kMaxJsonDepth);
    held_ += kNodeBytes;
    const bool may_stream =
        value.is_array() && (open_.empty() || (open_.size() == 1 && root_.is_object()));
    open_.push_back(&place(std::move(value)));
    if (const auto found = may_stream ? streams_.find(key_) : streams_.end();
        found != streams_.end())
      stream_ = {open_.back(), &found->second, held_};
    return true;
  }

  bool close() {
    if (open_.back() == stream_.array) stream_ = {};
    open_.pop_back();
    return finish_value();
  }

  bool finish_value() {
    if (!open_.empty() && open_.back() == stream_.array) {
      (*stream_.take)(stream_.array->back());
      stream_.array->clear();
      held_ = stream_.held_before;
    }
    return !peek_ || held_ < kMaxPeekedBytes;
  }

  struct Streamed {
    Json* array = nullptr;
    const JsonStreams::mapped_type* take = nullptr;
    int64_t held_before = 0;
  };

  GuardedInput input_;
  const JsonStreams& streams_;
  KeyVisitor peek_;
  Json root_;
  std::vector<Json*> open_;
  std::string key_;
  Streamed stream_;
  int64_t held_ = 0;
};

}  // namespace

Json read_json(const std::filesystem::path& path, const JsonStreams& streams) {
  return JsonBuilder(path, streams).parse();
}

void peek_json(const std::filesystem::path& path,
               const std::function<bool(const std::string& key, size_t depth)>& visit) {
  JsonBuilder(path, {}, visit).parse();
}

std::string text_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());
  return value.is_number() || value.is_boolean() ? dump_json(value) : "";
}

}  // namespace unet::data
