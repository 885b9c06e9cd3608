#include "tools/predict/npy.h"

#include <string>
#include <string_view>
#include "core/format.h"

namespace unet::tools {

namespace {

constexpr std::string_view kNpyMagic("\x93NUMPY\x01\x00", 8);

/// It ends in a newline, and the data starts at a multiple of 64 bytes.
std::string npy_header(std::string_view shape) {
  constexpr int64_t kPreamble = kNpyMagic.size() + 2;
  std::string fields =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}), }}", shape);
  const int64_t length = round_up(kPreamble + std::ssize(fields) + 1, 64) - kPreamble;
  fields.resize(length, ' ');
  fields.back() = '\n';
  return std::string(kNpyMagic) + static_cast<char>(length) + static_cast<char>(length >> 8) +
         fields;
}

}  // namespace

NpyWriter::NpyWriter(const std::filesystem::path& path, int64_t channels, Extent extent)
    : name_(path.filename()), file_(path.parent_path()), channels_(channels), extent_(extent) {
  const std::string header = npy_header(fmt::format("{}, {}, {}", channels, extent.h, extent.w));
  data_start_ = std::ssize(header);
  file_.write(header);
}

void stack_npy_files(const std::filesystem::path& path,
                     std::span<const std::filesystem::path> slices) {
  AtomicFile file(path.parent_path());
  for (const std::filesystem::path& slice : slices) {
    const std::string content = read_file(slice);
    const size_t shape = content.find("': (") + 4;
    const size_t end = content.find(')', shape);
    if (&slice == slices.data())
      file.write(
          npy_header(fmt::format("{}, {}", slices.size(), content.substr(shape, end - shape))));
    file.write(std::string_view(content).substr(content.find('\n', end) + 1));
  }
  file.commit(path.filename());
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
