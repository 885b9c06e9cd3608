#include "data/volumes/fingerprint.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/random.h"

namespace unet::data {

int64_t samples_per_case(int64_t cases) {
  // So many in all put the 0.5th percentile within 0.01 of its rank.
  constexpr int64_t kSamples = int64_t{1} << 22;
  constexpr int64_t kMinSamples = 256;
  return std::max(kSamples / cases, kMinSamples);
}

ForegroundIntensities foreground_intensities(const Volume<float>& channel, const LabelVolume& mask,
                                             int64_t max_samples) {
  const int64_t count = std::ssize(mask.values) - std::ranges::count(mask.values, 0);
  if (count == 0) return {};
  // The voxels are cut into as many runs as there are samples, and each run gives one at random.
  const int64_t runs = std::min(count, max_samples);
  const auto pick = [&](int64_t run) {
    const int64_t first = run * count / runs;
    const int64_t length = (run + 1) * count / runs - first;
    return first + (length > 1 ? static_cast<int64_t>(Random(0).bits(run) % length) : 0);
  };

  ForegroundIntensities found;
  found.samples.reserve(runs);
  double origin = 0;  // Sums are taken about the first value, or the squares would lose digits.
  double sum = 0;
  double squares = 0;
  int64_t seen = 0;
  int64_t next = pick(0);
  for (size_t i = 0; i < mask.values.size(); ++i) {
    if (mask.values[i] == 0) continue;
    const float value = channel.values[i];
    if (seen == 0) origin = found.min = found.max = value;
    found.min = std::min(found.min, value);
    found.max = std::max(found.max, value);
    sum += value - origin;
    squares += (value - origin) * (value - origin);
    if (seen++ != next) continue;
    found.samples.push_back(value);
    next = pick(std::ssize(found.samples));
  }
  const double shift = sum / static_cast<double>(count);
  found.mean = origin + shift;
  found.variance = std::max(squares / static_cast<double>(count) - shift * shift, 0.0);
  return found;
}

IntensityStats pooled_stats(std::span<const ForegroundIntensities> cases) {
  const auto has_foreground = [](const ForegroundIntensities& one) { return !one.samples.empty(); };
  const auto count = static_cast<double>(std::ranges::count_if(cases, has_foreground));
  if (count == 0) return {};

  IntensityStats stats{.min = HUGE_VAL, .max = -HUGE_VAL};
  std::vector<std::pair<float, float>> weighted;  // Values, and their shares of all.
  for (const ForegroundIntensities& one : cases) {
    if (!has_foreground(one)) continue;
    stats.mean += one.mean / count;
    stats.min = std::min<double>(stats.min, one.min);
    stats.max = std::max<double>(stats.max, one.max);
    const auto share = static_cast<float>(1 / count / static_cast<double>(one.samples.size()));
    for (const float value : one.samples) weighted.emplace_back(value, share);
  }
  double variance = 0;
  for (const ForegroundIntensities& one : cases) {
    if (has_foreground(one))
      variance += (one.variance + std::pow(one.mean - stats.mean, 2)) / count;
  }
  stats.deviation = std::sqrt(variance);

  std::ranges::sort(weighted);
  auto at = weighted.begin();
  double below = 0;
  for (const auto& [rank, value] :
       {std::pair(0.005, &stats.low), {0.5, &stats.median}, {0.995, &stats.high}}) {
    while (at + 1 != weighted.end() && below + at->second < rank) below += at++->second;
    *value = at->first;
  }
  return stats;
}

}  // namespace unet::data
