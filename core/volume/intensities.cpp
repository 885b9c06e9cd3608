#include "core/volume/intensities.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "core/error.h"

namespace unet {
namespace {

constexpr double kMinDivisor = 1e-8;

/// (clamp(value, low, high) − shift) / divisor
void rescale(std::span<float> values, double shift, double divisor,
             float low = std::numeric_limits<float>::lowest(),
             float high = std::numeric_limits<float>::max()) {
  const auto offset = static_cast<float>(shift);
  const auto unit = static_cast<float>(std::max(divisor, kMinDivisor));
  for (float& value : values) value = (std::min(std::max(value, low), high) - offset) / unit;
}

/// An empty mask stands for all voxels.
void standardize(std::span<float> values, std::span<const uint8_t> mask) {
  const auto counts = [&](size_t i) { return mask.empty() || mask[i] != 0; };
  const auto count = static_cast<double>(values.size() - std::ranges::count(mask, 0));
  if (count == 0) return;
  const auto mean_of = [&](const auto& term) {
    double sum = 0;
    for (size_t i = 0; i < values.size(); ++i) sum += counts(i) ? term(values[i]) : 0;
    return sum / count;
  };
  const double mean = mean_of([](double value) { return value; });
  rescale(values, mean,
          std::sqrt(mean_of([&](double value) { return (value - mean) * (value - mean); })));
  for (size_t i = 0; i < mask.size(); ++i) values[i] = counts(i) ? values[i] : 0;
}

}  // namespace

void normalize_intensities(Volume<float>& channel, const ChannelPlan& plan,
                           const Volume<uint8_t>& inside) {
  const std::span values(channel.values);
  if (const auto bad = std::ranges::count_if(values, [](float v) { return !std::isfinite(v); }))
    throw InputError("{} voxels of the channel '{}' are NaN or infinite; give them a value", bad,
                     plan.name);
  switch (plan.scheme) {
    case IntensityScheme::kZScore:
      return standardize(values, plan.use_mask ? inside.values : std::span<const uint8_t>());
    case IntensityScheme::kCt:
      return rescale(values, plan.stats.mean, plan.stats.deviation,
                     static_cast<float>(plan.stats.low), static_cast<float>(plan.stats.high));
    case IntensityScheme::kNone: return;
    case IntensityScheme::kRescale: {
      const auto [min, max] = std::ranges::minmax(values);
      return rescale(values, min, double{max} - min);
    }
    case IntensityScheme::kRgb: {
      if (const auto [min, max] = std::ranges::minmax(values); min < 0 || max > 255)
        throw InputError("the channel '{}' is for levels from 0 to 255, but has {} to {}",
                         plan.name, min, max);
      return rescale(values, 0, 255);
    }
  }
}

}  // namespace unet
