#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace unet {

/// Philox4x32-10 (Salmon et al., 2011): 128 random bits as a pure function of key and counter.
constexpr std::array<uint32_t, 4> philox(std::array<uint32_t, 4> counter,
                                         std::array<uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * counter[0];
    const uint64_t second = uint64_t{0xCD9E8D57} * counter[2];
    counter = {
        static_cast<uint32_t>(second >> 32) ^ counter[1] ^ key[0], static_cast<uint32_t>(second),
        static_cast<uint32_t>(first >> 32) ^ counter[3] ^ key[1], static_cast<uint32_t>(first)};
    key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
  }
  return counter;
}

/// An endless table of random numbers, with no state to save or to share between threads and ranks.
/// `Random(seed).fork("shuffle").fork(epoch).uniform(item)` is the same wherever it is evaluated.
class Random {
 public:
  constexpr explicit Random(uint64_t seed) : key_(seed) {}

  /// An independent table.
  constexpr Random fork(uint64_t label) const { return Random(draw(label, 1)); }
  constexpr Random fork(std::string_view label) const {
    Random result = fork(label.size());
    for (const char c : label) result = result.fork(static_cast<uint8_t>(c));
    return result;
  }

  constexpr uint64_t bits(uint64_t index) const { return draw(index, 0); }

  /// In [0, 1).
  constexpr double uniform(uint64_t index) const {
    return static_cast<double>(bits(index) >> 11) * 0x1p-53;
  }

  /// With mean 0 and deviation 1.
  float normal(uint64_t index) const;

  /// The numbers below `count`, shuffled.
  std::vector<int64_t> permutation(int64_t count) const;

 private:
  constexpr uint64_t draw(uint64_t index, uint32_t domain) const {
    const auto words =
        philox({static_cast<uint32_t>(index), static_cast<uint32_t>(index >> 32), domain, 0},
               {static_cast<uint32_t>(key_), static_cast<uint32_t>(key_ >> 32)});
    return uint64_t{words[1]} << 32 | words[0];
  }

  uint64_t key_;
};

}  // namespace unet
