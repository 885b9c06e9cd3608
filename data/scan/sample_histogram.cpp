#include "data/scan/sample_histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/packing.h"
#include "data/image/levels.h"

namespace unet::data {

UNET_PACKED(SampleRange, count, min, max)

namespace {

constexpr int kBins = 1 << 11;

/// A float's sign, exponent and first two digits, in the order of the values.
int bin_of(float sample) {
  const int bits = static_cast<int>(std::bit_cast<uint32_t>(sample + 0.0F) >> 21);
  return bits < kBins / 2 ? bits + kBins / 2 : kBins - 1 - bits;
}

}  // namespace

void SampleRange::add(const SampleRange& other) {
  *this = {count + other.count, std::min(min, other.min), std::max(max, other.max)};
}

SampleHistogram SampleHistogram::of(RowReader& samples, const ImageFormat& format) {
  const RasterInfo& info = samples.info();
  const int64_t bands = bands_read(info, format);
  const float no_data = info.no_data.value_or(NAN);
  std::vector<SampleRange> bins(bands * kBins);
  with_type(info.sample, [&]<class T>(T) {
    for (int64_t y = 0; y < info.extent.h; ++y) {
      const auto* pixel = reinterpret_cast<const T*>(samples.next_row());
      for (int64_t x = 0; x < info.extent.w; ++x, pixel += info.bands) {
        for (int64_t band = 0; band < bands; ++band) {
          const float sample = pixel[band];
          if (std::isfinite(sample) && sample != no_data)
            bins[band * kBins + bin_of(sample)].add({1, sample, sample});
        }
      }
    }
  });
  SampleHistogram histogram{std::vector<Bins>(bands)};
  for (int64_t i = 0; i < std::ssize(bins); ++i) {
    if (bins[i].count > 0) histogram.bands[i / kBins][static_cast<int>(i % kBins)] = bins[i];
  }
  histogram.bands.resize(format.bands, Bins(histogram.bands[0]));  // Grey fills three.
  return histogram;
}

void SampleHistogram::add(const SampleHistogram& other) {
  bands.resize(other.bands.size());
  for (size_t band = 0; band < bands.size(); ++band) {
    for (const auto& [bin, samples] : other.bands[band]) bands[band][bin].add(samples);
  }
}

SampleHistogram SampleHistogram::extremes() const {
  SampleHistogram kept = *this;
  for (Bins& bins : kept.bands) {
    if (bins.size() > 4) bins.erase(std::next(bins.begin(), 2), std::prev(bins.end(), 2));
  }
  return kept;
}

bool SampleHistogram::has(float sample) const {
  return std::ranges::any_of(bands, [&](const Bins& bins) {
    const auto bin = bins.find(bin_of(sample));
    return bin != bins.end() && (bin->second.min == sample || bin->second.max == sample);
  });
}

std::string SampleHistogram::serialize() const { return to_packed(bands); }
SampleHistogram SampleHistogram::parse(const std::string& bytes) {
  return {from_packed<std::vector<Bins>>(bytes)};
}

}  // namespace unet::data
