#include "tools/predict/npy.h"

#include <string>
#include <string_view>
#include "core/format.h"

namespace unet::tools {

NpyWriter::NpyWriter(const std::filesystem::path& path, int64_t channels, Extent extent)
    : name_(path.filename()), file_(path.parent_path()), channels_(channels), extent_(extent) {
  constexpr std::string_view kMagic("\x93NUMPY\x01\x00", 8);
  constexpr int64_t kPreamble = kMagic.size() + 2;
  std::string header =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}, {}), }}", channels,
                  extent.h, extent.w);
  // It ends in a newline, and the data starts at a multiple of 64 bytes.
  data_start_ = round_up(kPreamble + std::ssize(header) + 1, 64);
  const auto length = static_cast<uint16_t>(data_start_ - kPreamble);
  header.resize(length, ' ');
  header.back() = '\n';
  file_.write(kMagic);
  file_.write(std::as_bytes(std::span(&length, 1)));
  file_.write(header);
}

void NpyWriter::write_rows(std::span<const float> values) {
  const int64_t pixels = std::ssize(values) / channels_;
  for (int64_t c = 0; c < channels_; ++c) {
    file_.write_at(data_start_ + (c * extent_.pixels() + pixels_done_) * int64_t{sizeof(float)},
                   std::as_bytes(values.subspan(c * pixels, pixels)));
  }
  pixels_done_ += pixels;
  if (pixels_done_ == extent_.pixels()) file_.commit(name_);
}

}  // namespace unet::tools
