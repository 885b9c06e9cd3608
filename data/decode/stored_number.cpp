#include "data/decode/stored_number.h"

#include <bit>
#include <cstring>

#include "core/half.h"

namespace unet::data {
namespace {

template <class Stored, class T>
void convert(const std::byte* from, int64_t count, std::byte* to, int64_t step) {
  if (std::is_same_v<Stored, T> && step == 1) {
    std::memcpy(to, from, count * sizeof(T));
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    Stored value;
    std::memcpy(&value, from + i * sizeof value, sizeof value);
    reinterpret_cast<T*>(to)[i * step] = static_cast<T>(value);
  }
}

/// Numbers that are no whole bytes run on from the top bit down, whatever the byte order.
template <class T>
void unpack_bits(const std::byte* from, int64_t count, int bits, std::byte* to, int64_t step) {
  uint32_t held = 0;
  int held_bits = 0;
  for (int64_t i = 0; i < count; ++i) {
    for (; held_bits < bits; held_bits += 8) held = held << 8 | static_cast<uint8_t>(*from++);
    held_bits -= bits;
    reinterpret_cast<T*>(to)[i * step] = static_cast<T>(held >> held_bits & ((1U << bits) - 1));
  }
}

}  // namespace

bool StoredNumber::is_supported() const {
  const int min = kind == kFloat ? 16 : 8;
  if (kind == kUnsigned && bits >= 1 && bits <= 16) return true;
  return bits >= min && bits <= 64 && std::has_single_bit(static_cast<unsigned>(bits));
}

Sample StoredNumber::sample() const {
  if (kind != kUnsigned || bits > 16) return Sample::kF32;
  return bits > 8 ? Sample::kU16 : Sample::kU8;
}

void StoredNumber::unpack(const std::byte* from, int64_t count, std::byte* to, int64_t step) const {
  using Convert = void (*)(const std::byte*, int64_t, std::byte*, int64_t);
  // By kind, and then for 8, 16, 32 and 64 bits.
  constexpr std::array<std::array<Convert, 4>, 3> kConverts{{
      {convert<uint8_t, uint8_t>, convert<uint16_t, uint16_t>, convert<uint32_t, float>,
       convert<uint64_t, float>},
      {convert<int8_t, float>, convert<int16_t, float>, convert<int32_t, float>,
       convert<int64_t, float>},
      {nullptr, convert<Half, float>, convert<float, float>, convert<double, float>},
  }};
  if (bits < 8) return unpack_bits<uint8_t>(from, count, bits, to, step);
  if (bits % 8 != 0) return unpack_bits<uint16_t>(from, count, bits, to, step);
  kConverts.at(kind).at(std::countr_zero(static_cast<unsigned>(bits / 8)))(from, count, to, step);
}

}  // namespace unet::data
