// PBM, PGM and PPM, as text or as bytes.
#include <algorithm>
#include <cctype>
#include <utility>

#include "data/decode/decoders.h"

namespace unet::data {
namespace {

/// Reads a file's bytes and decimal numbers in turn.
class NetpbmText {
 public:
  explicit NetpbmText(const EncodedFile& file) : file_(file) {}

  int64_t offset() const { return offset_; }

  /// It takes the byte after the number too, unless that has only `one_digit`.
  int64_t number(bool one_digit = false) {
    int c = next();
    for (bool in_comment = false; c >= 0 && (in_comment || c == '#' || std::isspace(c) != 0);
         c = next())
      in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
    if (c < 0) file_.refuse("the file is truncated");
    if (std::isdigit(c) == 0) file_.refuse("corrupt: it has a letter in place of a number");
    if (one_digit) return c - '0';
    int64_t value = 0;
    for (; c >= 0 && std::isdigit(c) != 0; c = next())
      value = std::min<int64_t>(10 * value + c - '0', INT32_MAX);
    return value;
  }

 private:
  int next() {
    constexpr int64_t kBufferBytes = 1 << 14;
    if (offset_ >= file_.size()) return -1;
    if (offset_ >= start_ + std::ssize(buffer_)) {
      start_ = offset_;
      buffer_ = file_.read(start_, std::min(kBufferBytes, file_.size() - start_));
    }
    return static_cast<uint8_t>(buffer_[offset_++ - start_]);
  }

  const EncodedFile& file_;
  int64_t offset_ = 2;
  int64_t start_ = 0;
  std::string buffer_;
};

struct NetpbmForm {
  bool is_text = false;
  bool is_bitmap = false;
  int64_t max = 1;

  int64_t row_bytes(const RasterInfo& info) const {
    return is_bitmap ? ceil_div(info.extent.w, 8) : info.row_bytes();
  }
};

class NetpbmReader final : public RowReader {
 public:
  NetpbmReader(OwnedFile file, RasterInfo info, NetpbmText text, const NetpbmForm& form)
      : RowReader(std::move(info)), file_(std::move(file)), text_(std::move(text)), form_(form) {}

 private:
  const std::byte* read_row(int64_t y) override {
    const int64_t pitch = form_.row_bytes(info());
    const std::string stored = form_.is_text ? "" : file_->bytes(text_.offset() + y * pitch, pitch);
    const auto byte = [&](int64_t i) -> int64_t { return static_cast<uint8_t>(stored[i]); };
    const bool wide = info().sample == Sample::kU16;
    row_.resize(info().row_bytes());
    for (int64_t i = 0; i < info().extent.w * info().bands; ++i) {
      const int64_t value = form_.is_text     ? text_.number(form_.is_bitmap)
                            : form_.is_bitmap ? byte(i / 8) >> (7 - i % 8) & 1
                            : wide            ? byte(2 * i) << 8 | byte(2 * i + 1)
                                              : byte(i);
      if (value > form_.max) file_->refuse("corrupt: a sample is larger than its header allows");
      if (wide) {
        reinterpret_cast<uint16_t*>(row_.data())[i] = static_cast<uint16_t>(value);
      } else {
        row_[i] = static_cast<std::byte>(form_.is_bitmap ? 1 - value : value);  // Its 1 is black.
      }
    }
    return row_.data();
  }

  OwnedFile file_;
  NetpbmText text_;
  NetpbmForm form_;
  std::vector<std::byte> row_;
};

}  // namespace

Rows open_netpbm(OwnedFile file) {
  const int kind = file->bytes(1, 1)[0] - '1';
  NetpbmText text(*file);
  NetpbmForm form{.is_text = kind < 3, .is_bitmap = kind % 3 == 0};
  RasterInfo info{.bands = kind % 3 == 2 ? 3 : 1};
  info.extent.w = text.number();
  info.extent.h = text.number();
  if (!form.is_bitmap) form.max = text.number();
  if (form.max < 1 || form.max > UINT16_MAX)
    file->refuse("corrupt: its largest sample is not from 1 to 65535");
  info.sample = form.max > UINT8_MAX ? Sample::kU16 : Sample::kU8;
  info.bits = form.is_bitmap ? 1 : 8 * static_cast<int>(size_of(info.sample));
  if (form.max < UINT8_MAX) info.white = static_cast<int>(form.max);
  file->check_limits(info);
  file->check_room(info.extent, text.offset() + info.extent.h * form.row_bytes(info));
  return std::make_unique<NetpbmReader>(std::move(file), std::move(info), std::move(text), form);
}

}  // namespace unet::data
