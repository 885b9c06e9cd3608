// NumPy's arrays of H × W, H × W × C or C × H × W numbers. No pickle is ever read.
#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include "core/format.h"
#include "data/decode/decoders.h"
#include "data/decode/stored_number.h"
#include "data/text/text_file.h"

namespace unet::data {
namespace {

constexpr int64_t kMaxNpyHeaderBytes = 1 << 16;

struct NpyArray {
  StoredNumber number;
  bool swapped = false;
  int64_t start = 0;
  /// Elements from one row, column and band to the next.
  int64_t down = 0;
  int64_t across = 0;
  int64_t through = 0;

  int64_t element_bytes() const { return number.bits / 8; }
};

class NpyReader final : public RowReader {
 public:
  NpyReader(OwnedFile file, RasterInfo info, const NpyArray& array)
      : RowReader(std::move(info)), file_(std::move(file)), array_(array) {}

 private:
  const std::byte* read_row(int64_t y) override {
    const int64_t width = info().extent.w;
    const int64_t bands = info().bands;
    row_.resize(info().row_bytes());
    if (array_.across == bands && (array_.through == 1 || bands == 1)) {
      unpack(y * array_.down, width * bands, 1, row_.data(), 1);
      return row_.data();
    }
    for (int64_t band = 0; band < bands; ++band) {
      unpack(y * array_.down + band * array_.through, width, array_.across,
             &row_[band * size_of(info().sample)], bands);
    }
    return row_.data();
  }

  /// `count` elements that lie `stride` apart, to samples that lie `step` apart.
  void unpack(int64_t first, int64_t count, int64_t stride, std::byte* to, int64_t step) {
    const int64_t size = array_.element_bytes();
    stored_.resize(count * size);
    if (stride == 1) {
      file_->read(array_.start + first * size, stored_);
    } else {
      if (whole_.empty()) whole_ = file_->read(array_.start, file_->size() - array_.start);
      for (int64_t i = 0; i < count; ++i)
        std::memcpy(&stored_[i * size], &whole_[(first + i * stride) * size], size);
    }
    for (int64_t i = 0; array_.swapped && i < count; ++i)
      std::ranges::reverse(std::span(stored_).subspan(i * size, size));
    array_.number.unpack(stored_.data(), count, to, step);
  }

  OwnedFile file_;
  NpyArray array_;
  std::string whole_;  // Only in Fortran's order.
  std::vector<std::byte> stored_;
  std::vector<std::byte> row_;
};

/// What stands between `open` and `close` after a key of the header, which is a Python dict.
std::string_view npy_field(const EncodedFile& file, std::string_view header, std::string_view key,
                           char open, char close) {
  const size_t at = header.find(fmt::format("'{}'", key));
  const size_t first = at == std::string_view::npos ? at : header.find(open, at + key.size() + 2);
  const size_t last = first == std::string_view::npos ? first : header.find(close, first + 1);
  if (last == std::string_view::npos)
    file.refuse(fmt::format("corrupt: its header has no {}", key));
  return header.substr(first + 1, last - first - 1);
}

void read_npy_type(const EncodedFile& file, std::string_view type, NpyArray& array) {
  const size_t kind =
      type.size() == 3 ? std::string_view("uifb").find(type[1]) : std::string_view::npos;
  if (kind != std::string_view::npos)
    array.number = {static_cast<StoredNumber::Kind>(kind % 3), 8 * (type[2] - '0')};
  if (kind == std::string_view::npos || !array.number.is_supported())
    file.refuse(fmt::format("it cannot be decoded: its dtype, '{}', is no plain number", type));
  array.swapped = type[0] == (std::endian::native == std::endian::little ? '>' : '<');
}

/// Of three axes, the bands are the first if that is the shortest, and otherwise the last.
void read_npy_shape(const EncodedFile& file, std::string_view text, bool fortran, NpyArray& array,
                    RasterInfo& info) {
  struct Axis {
    int64_t length = 1;
    int64_t stride = 0;
  };
  std::vector<Axis> axes;
  for (const std::string& word : pieces(text, ","))
    std::from_chars(word.data(), word.data() + word.size(), axes.emplace_back(0).length);
  if (axes.size() != 2 && axes.size() != 3)
    file.refuse(
        fmt::format("an array of shape ({}) is no image, which is HxW, HxWxC or CxHxW", text));
  const bool planar = axes.size() == 3 && axes[0].length < std::min(axes[1].length, axes[2].length);
  const size_t rows = planar ? 1 : 0;
  info.extent = {axes[rows].length, axes[rows + 1].length};
  info.bands = axes.size() == 2 ? 1 : axes[planar ? 0 : 2].length;
  file.check_limits(info);

  for (int64_t i = 0, stride = 1; i < std::ssize(axes); ++i) {
    Axis& axis = axes[fortran ? i : axes.size() - 1 - i];
    axis.stride = std::exchange(stride, stride * axis.length);
  }
  axes.resize(3);
  array.down = axes[rows].stride;
  array.across = axes[rows + 1].stride;
  array.through = axes[planar ? 0 : 2].stride;
}

}  // namespace

Rows open_npy(OwnedFile file) {
  const int64_t length_bytes = file->bytes(6, 1)[0] == 1 ? 2 : 4;
  const int64_t length = little_endian(file->bytes(8, length_bytes));
  if (length > kMaxNpyHeaderBytes) file->refuse("corrupt: its header is far too long");
  const std::string header = file->bytes(8 + length_bytes, length);

  NpyArray array{.start = 8 + length_bytes + length};
  const std::string_view type = npy_field(*file, header, "descr", '\'', '\'');
  read_npy_type(*file, type, array);
  RasterInfo info{.sample = array.number.sample(),
                  .bits = type[1] == 'b'   ? 1
                          : type[1] == 'f' ? 0
                                           : array.number.bits};
  const bool fortran = trimmed(npy_field(*file, header, "fortran_order", ':', ',')) == "True";
  read_npy_shape(*file, npy_field(*file, header, "shape", '(', ')'), fortran, array, info);
  if (fortran) info.working_bytes = file->size();
  file->check_limits(info);
  file->check_room(info.extent,
                   array.start + info.extent.pixels() * info.bands * array.element_bytes());
  return std::make_unique<NpyReader>(std::move(file), std::move(info), array);
}

}  // namespace unet::data
