#include "data/scan/scales.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>

#include "data/image/no_data.h"

namespace unet::data {
namespace {

using Bins = SampleHistogram::Bins;

// How far from all other samples of its band one must lie, in lengths of their range.
constexpr double kUsualFillGap = 0.5;  ///< −9999 is that far from reflectances of up to 10,000.
constexpr double kOtherFillGap = 8;
constexpr double kOtherHighFillGap = 10'000;  ///< A saturated sample is no fill.
constexpr double kHotPixelGap = 2;
/// The most that hot pixels make up of a band.
constexpr double kHotShare = 0.003;
/// A band is unlike the others if one scale would leave it less than this share of the levels.
constexpr double kUnlikeShare = 0.05;

SampleRange joint_range(const std::vector<SampleRange>& parts) {
  SampleRange all;
  for (const SampleRange& part : parts) all.add(part);
  return all;
}

/// 0 beside samples that are all alike, as nothing is far from the background of a binary image.
double gap_between(const SampleRange& odd, const SampleRange& rest) {
  if (rest.count == 0 || rest.min == rest.max) return 0;
  return std::max<double>(odd.min - double{rest.max}, rest.min - double{odd.max}) /
         (double{rest.max} - rest.min);
}

bool is_fill(const SampleRange& odd, const SampleRange& rest) {
  // Files may differ in theirs, as −9999 and −9998 do.
  if (odd.min != odd.max && !(is_usual_fill(odd.min) && odd.max == odd.min + 1)) return false;
  const double gap = gap_between(odd, rest);
  if (std::abs(odd.min) >= 1e30F) return rest.count > 0;
  if (odd.min < 0) return gap >= (is_usual_fill(odd.min) ? kUsualFillGap : kOtherFillGap);
  // A few high ones are hot pixels, which are white.
  return odd.min > rest.max && gap >= (is_usual_fill(odd.min) ? kHotPixelGap : kOtherHighFillGap) &&
         static_cast<double>(odd.count) > kHotShare * static_cast<double>(rest.count);
}

bool is_only_fill(const SampleRange& bin, const std::vector<float>& fills) {
  return std::ranges::count(fills, bin.min) > 0 && std::ranges::count(fills, bin.max) > 0;
}

/// The band without its hot pixels: the most bins at either end that are few and lie far out.
SampleRange usual_range(const Bins& bins) {
  std::vector<SampleRange> all;
  for (const auto& [bin, samples] : bins) all.push_back(samples);
  const SampleRange whole = joint_range(all);
  const double max_odd = kHotShare * static_cast<double>(whole.count);
  SampleRange best = whole;
  int64_t below = 0;
  for (size_t low = 0; low < all.size() && static_cast<double>(below) <= max_odd;
       below += all[low++].count) {
    int64_t odd = below;
    for (size_t end = all.size(); end > low && static_cast<double>(odd) <= max_odd;
         odd += all[--end].count) {
      const SampleRange rest{whole.count - odd, all[low].min, all[end - 1].max};
      const auto is_far = [&](size_t bin) { return gap_between(all[bin], rest) >= kHotPixelGap; };
      if (rest.count < best.count && (low == 0 || (is_far(low - 1) && all[low - 1].max != 0)) &&
          (end == all.size() || is_far(end)))
        best = rest;
    }
  }
  return best;
}

void take_fills(Bins& bins, std::vector<float>& fills) {
  while (bins.size() > 1) {
    const auto last = std::prev(bins.end());
    auto fill = bins.begin();
    if (!is_fill(fill->second, usual_range({std::next(fill), bins.end()}))) {
      if (!is_fill(last->second, usual_range({bins.begin(), last}))) return;
      fill = last;
    }
    for (const float value : {fill->second.min, fill->second.max}) {
      if (std::ranges::count(fills, value) == 0) fills.push_back(value);
    }
    bins.erase(fill);
  }
}

std::vector<SampleRange> usual_ranges(SampleHistogram& histogram, const ImageFormat& format) {
  std::vector<SampleRange> ranges(format.bands);
  for (size_t band = 0; band < histogram.bands.size(); ++band) {
    Bins& bins = histogram.bands[band];
    std::erase_if(bins, [&](const auto& bin) { return is_only_fill(bin.second, format.fills); });
    ranges[band] = usual_range(bins);
  }
  return ranges;
}

int bits_for(const SampleRange& range) {
  return std::max(
      static_cast<int>(std::bit_width(static_cast<unsigned>(std::max(range.max, 0.0F)))), 8);
}

void choose_bits(const std::vector<SampleRange>& bands, ImageFormat& format) {
  const SampleRange all = joint_range(bands);
  format.bits = bits_for(all);
  const auto is_unlike = [&](const SampleRange& band) {
    return band.max > band.min && band.max < kUnlikeShare * all.max && bits_for(band) < format.bits;
  };
  if (std::ranges::any_of(bands, is_unlike))
    std::ranges::transform(bands, std::back_inserter(format.band_bits), bits_for);
}

void choose_floats(const std::vector<SampleRange>& bands, ImageFormat& format) {
  const auto scale_of = [](const SampleRange& range) {
    return range.count > 0 ? ImageFormat::Range{range.min, range.max} : ImageFormat::Range{};
  };
  const ImageFormat::Range all = scale_of(joint_range(bands));
  format.floats = all;
  const auto is_unlike = [&](const SampleRange& band) {
    return band.max > band.min && double{band.max} - band.min < kUnlikeShare * (all.max - all.min);
  };
  if (std::ranges::any_of(bands, is_unlike))
    std::ranges::transform(bands, std::back_inserter(format.band_floats), scale_of);
}

}  // namespace

void WideSamples::add(const RasterInfo& file, const SampleHistogram& histogram) {
  (file.sample == Sample::kF32 ? floats : sixteen).add(histogram);
  if (file.sample == Sample::kF32 && file.bits != 16) floats_are_int16 = false;
}

void choose_scales(WideSamples samples, ImageFormat& format) {
  for (SampleHistogram* histogram : {&samples.sixteen, &samples.floats}) {
    for (Bins& bins : histogram->bands) take_fills(bins, format.fills);
  }
  std::vector<SampleRange> sixteen = usual_ranges(samples.sixteen, format);
  const std::vector<SampleRange> floats = usual_ranges(samples.floats, format);
  const bool has_floats = !samples.floats.bands.empty();
  // Signed files with nothing negative are as good as unsigned ones.
  const bool as_sixteen = has_floats && samples.floats_are_int16 && joint_range(floats).min >= 0;
  for (size_t band = 0; as_sixteen && band < floats.size(); ++band) sixteen[band].add(floats[band]);
  if (as_sixteen || !samples.sixteen.bands.empty()) choose_bits(sixteen, format);
  if (!as_sixteen) {
    if (has_floats) choose_floats(floats, format);
    return;
  }
  format.floats = {0, std::exp2(format.bits) - 1};
  for (const int bits : format.band_bits) format.band_floats.push_back({0, std::exp2(bits) - 1});
}

bool is_clipped(const RasterInfo& file, const SampleHistogram& histogram,
                const ImageFormat& format) {
  for (int64_t band = 0; band < std::ssize(histogram.bands); ++band) {
    const auto [min, max] = file.sample == Sample::kF32
                                ? format.floats_of(band)
                                : ImageFormat::Range{0, std::exp2(format.bits_of(band)) - 1};
    for (const auto& [bin, samples] : histogram.bands[band]) {
      if (!is_only_fill(samples, format.fills) && (samples.min < min || samples.max > max))
        return true;
    }
  }
  return false;
}

}  // namespace unet::data
