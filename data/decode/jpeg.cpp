#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <utility>

// They need <cstdio> before them, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "core/format.h"
#include "data/decode/decoders.h"

namespace unet::data {
namespace {

class JpegReader final : public RowReader {
 public:
  JpegReader(OwnedFile file, Header header)
      : RowReader(std::move(header.info)), file_(std::move(file)) {}
  ~JpegReader() override { jpeg_destroy_decompress(&jpeg_); }

 private:
  static constexpr int64_t kBufferBytes = 1 << 16;

  const std::byte* read_row(int64_t y) override {
    if (y == 0) begin();
    guarded([&] {
      JSAMPROW row = row_.data();
      jpeg_read_scanlines(&jpeg_, &row, 1);
      if (y + 1 == info().extent.h) jpeg_finish_decompress(&jpeg_);
    });
    // Like Pillow, it takes the inks to be stored as Adobe's programs do: 255 is none.
    for (int64_t x = 0; jpeg_.output_components == 4 && x < info().extent.w; ++x) {
      const uint8_t black = row_[4 * x + 3];
      for (int64_t band = 0; band < 3; ++band)
        row_[3 * x + band] = under_inks(row_[4 * x + band], black, 255);
    }
    return reinterpret_cast<const std::byte*>(row_.data());
  }

  void begin() {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    jpeg_.client_data = this;
    source_ = {.init_source = [](j_decompress_ptr) {},
               .fill_input_buffer = on_fill,
               .skip_input_data = on_skip,
               .resync_to_restart = jpeg_resync_to_restart,
               .term_source = [](j_decompress_ptr) {}};
    buffer_.resize(std::min(kBufferBytes, file_->size()));
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.src = &source_;
      jpeg_read_header(&jpeg_, TRUE);
    });
    if (Extent{jpeg_.image_height, jpeg_.image_width} != info().extent ||
        (jpeg_.num_components == 4 ? 3 : jpeg_.num_components) != info().bands) {
      file_->refuse("corrupt: its header contradicts itself");
    }
    guarded([&] { jpeg_start_decompress(&jpeg_); });
    row_.resize(info().extent.w * jpeg_.output_components);
  }

  /// libjpeg leaves by longjmp, so `call` must own nothing.
  template <class Call>
  void guarded(const Call& call) {
    if (setjmp(exit_) != 0) {
      if (errors_.msg_code == JERR_INPUT_EOF) file_->refuse("the file is truncated");
      std::array<char, JMSG_LENGTH_MAX> cause{};
      errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), cause.data());
      file_->refuse(fmt::format("corrupt: it cannot be decoded ({})", cause.data()));
    }
    call();
  }

  static void on_error(j_common_ptr jpeg) {
    std::longjmp(static_cast<JpegReader*>(jpeg->client_data)->exit_, 1);
  }

  /// After these warnings libjpeg would make pixels up.
  static void on_message(j_common_ptr jpeg, int /*level*/) {
    const int code = jpeg->err->msg_code;
    if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC)
      on_error(jpeg);
  }

  static boolean on_fill(j_decompress_ptr jpeg) {
    auto& self = *static_cast<JpegReader*>(jpeg->client_data);
    const int64_t count = std::min(std::ssize(self.buffer_), self.file_->size() - self.offset_);
    if (count <= 0 || !self.file_->try_read(self.offset_, std::span(self.buffer_).first(count)))
      ERREXIT(jpeg, JERR_INPUT_EOF);
    self.offset_ += count;
    self.source_.next_input_byte = reinterpret_cast<const JOCTET*>(self.buffer_.data());
    self.source_.bytes_in_buffer = count;
    return TRUE;
  }

  static void on_skip(j_decompress_ptr jpeg, long count) {
    auto& self = *static_cast<JpegReader*>(jpeg->client_data);
    self.offset_ +=
        std::max(count, 0L) - static_cast<int64_t>(std::exchange(self.source_.bytes_in_buffer, 0));
  }

  OwnedFile file_;
  int64_t offset_ = 0;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_source_mgr source_{};
  std::jmp_buf exit_{};
  std::vector<std::byte> buffer_;
  std::vector<uint8_t> row_;
};

}  // namespace

Rows open_jpeg(OwnedFile file, Header header) {
  if (header.in_passes) header.info.working_bytes = header.info.bytes() * int64_t{sizeof(JCOEF)};
  file->check_limits(header.info);
  return std::make_unique<JpegReader>(std::move(file), std::move(header));
}

}  // namespace unet::data
