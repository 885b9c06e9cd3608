#include <png.h>

#include <bit>
#include <csetjmp>
#include <utility>

#include "core/format.h"
#include "data/decode/decoders.h"

namespace unet::data {
namespace {

class PngReader final : public RowReader {
 public:
  PngReader(OwnedFile file, Header header)
      : RowReader(std::move(header.info)), file_(std::move(file)), interlaced_(header.in_passes) {}
  ~PngReader() override { png_destroy_read_struct(&png_, &details_, nullptr); }

 private:
  const std::byte* read_row(int64_t y) override {
    if (y == 0) begin();
    if (!interlaced_) decode_row(0);
    if (y + 1 == info().extent.h) guarded([&] { png_read_end(png_, nullptr); });
    return &rows_[interlaced_ ? y * info().row_bytes() : 0];
  }

  void begin() {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error,
                                  [](png_structp, png_const_charp) {});
    details_ = png_create_info_struct(png_);
    if (details_ == nullptr) throw std::bad_alloc();
    int passes = 1;
    guarded([&] {
      png_set_read_fn(png_, this, on_read);
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr,
                                  -1);  // Profiles and texts are not needed.
      png_read_info(png_, details_);
      png_set_packing(png_);
      if (std::endian::native == std::endian::little) png_set_swap(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, details_);
    });
    if (std::cmp_not_equal(png_get_rowbytes(png_, details_), info().row_bytes()))
      file_->refuse("corrupt: its header contradicts itself");
    rows_.resize(interlaced_ ? info().bytes() : info().row_bytes());
    for (int64_t row = 0; interlaced_ && row < passes * info().extent.h; ++row)
      decode_row(row % info().extent.h);
  }

  void decode_row(int64_t place) {
    guarded([&] {
      png_read_row(png_, reinterpret_cast<png_bytep>(&rows_[place * info().row_bytes()]), nullptr);
    });
  }

  /// libpng leaves by longjmp, so `call` must own nothing.
  template <class Call>
  void guarded(const Call& call) {
    if (setjmp(png_jmpbuf(png_)) != 0)
      file_->refuse(fmt::format("corrupt: it cannot be decoded ({})", cause_));
    call();
  }

  static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->cause_ = message;
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep to, size_t count) {
    auto& self = *static_cast<PngReader*>(png_get_io_ptr(png));
    if (!self.file_->try_read(self.offset_, std::as_writable_bytes(std::span(to, count))))
      png_error(png, "it is truncated or unreadable");
    self.offset_ += static_cast<int64_t>(count);
  }

  OwnedFile file_;
  bool interlaced_;
  int64_t offset_ = 0;
  png_structp png_ = nullptr;
  png_infop details_ = nullptr;
  std::string cause_;
  std::vector<std::byte> rows_;
};

}  // namespace

Rows open_png(OwnedFile file, Header header) {
  if (header.in_passes) header.info.working_bytes = header.info.bytes();
  file->check_limits(header.info);
  return std::make_unique<PngReader>(std::move(file), std::move(header));
}

}  // namespace unet::data
