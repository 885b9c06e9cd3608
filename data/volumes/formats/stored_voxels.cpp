#include "data/volumes/formats/stored_voxels.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include "core/format.h"
#include "data/volumes/formats/byte_stream.h"

namespace unet::data {
namespace {

constexpr int64_t kPieceVoxels = int64_t{1} << 14;

/// Of `from`'s numbers, every `step`th.
template <class T>
void to_floats(const StoredVoxels& stored, const std::byte* from, int64_t step,
               std::span<float> to) {
  const auto load = [&](size_t i) {
    T value;
    std::memcpy(&value, from + i * step * sizeof value, sizeof value);
    return value;
  };
  if (stored.slope == 1 && stored.intercept == 0) {
    for (size_t i = 0; i < to.size(); ++i) to[i] = static_cast<float>(load(i));
    return;
  }
  for (size_t i = 0; i < to.size(); ++i)
    to[i] = static_cast<float>(static_cast<double>(load(i)) * stored.slope + stored.intercept);
}

auto converter_of(const StoredNumber& number) {
  using Convert = void (*)(const StoredVoxels&, const std::byte*, int64_t, std::span<float>);
  // By kind, and then for 8, 16, 32 and 64 bits.
  constexpr std::array<std::array<Convert, 4>, 3> kConverters{{
      {to_floats<uint8_t>, to_floats<uint16_t>, to_floats<uint32_t>, to_floats<uint64_t>},
      {to_floats<int8_t>, to_floats<int16_t>, to_floats<int32_t>, to_floats<int64_t>},
      {nullptr, nullptr, to_floats<float>, to_floats<double>},
  }};
  return kConverters.at(number.kind).at(std::countr_zero(static_cast<unsigned>(number.bits / 8)));
}

class StoredVoxelReader final : public VolumeReader {
 public:
  StoredVoxelReader(VolumeHeader header, const StoredVoxels& stored)
      : VolumeReader(std::move(header)), stored_(stored), width_(stored.number.bits / 8) {}

  void read(const Sink& take) const override {
    const int64_t voxels = voxels_in(header().size);
    const int64_t total = voxels * header().channels * width_;
    ByteStream stream(file(), stored_.offset, stored_.gzip);
    if (!stream.holds(std::max<int64_t>(stored_.skip, 0) + total)) refuse_as_short(total);
    stream.skip(stored_.skip >= 0 ? stored_.skip
                                  : InputFile(file()).size() - stored_.offset - total);

    const auto convert = converter_of(stored_.number);
    const int64_t together = stored_.interleaved ? header().channels : 1;
    std::vector<std::byte> bytes;
    std::vector<float> values;
    for (int64_t channel = 0; channel < header().channels; channel += together) {
      for (int64_t done = 0; done < voxels; done += kPieceVoxels) {
        values.resize(std::min(kPieceVoxels, voxels - done));
        bytes.resize(values.size() * together * width_);
        if (stream.read(bytes) != std::ssize(bytes)) refuse_as_short(total);
        if (stored_.swapped) swap_bytes(bytes);
        for (int64_t c = 0; c < together; ++c) {
          convert(stored_, bytes.data() + c * width_, together, values);
          if (stored_.number.kind == StoredNumber::kFloat || stored_.slope != 1)
            zero_non_finite(values);
          take(channel + c, values);
        }
      }
    }
    stream.finish();
  }

 private:
  const std::filesystem::path& file() const {
    return header().data_file.empty() ? header().path : header().data_file;
  }

  void swap_bytes(std::vector<std::byte>& bytes) const {
    for (auto at = bytes.begin(); at != bytes.end(); at += width_) std::reverse(at, at + width_);
  }

  [[noreturn]] void refuse_as_short(int64_t total) const {
    refuse_volume(
        file(), fmt::format("truncated, or its header claims more voxels ({}, in {}) than it holds",
                            joined(header().size, "x"), format_bytes(total)));
  }

  StoredVoxels stored_;
  int64_t width_;
};

}  // namespace

std::unique_ptr<VolumeReader> read_stored_voxels(VolumeHeader header, const StoredVoxels& stored) {
  return std::make_unique<StoredVoxelReader>(std::move(header), stored);
}

}  // namespace unet::data
