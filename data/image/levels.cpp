#include "data/image/levels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "core/error.h"

namespace unet::data {
namespace {

constexpr double kMaxWide = 65535;

int64_t bands_of(const RasterInfo& info) { return info.palette.empty() ? info.bands : 3; }

bool fills_three(const RasterInfo& info, const ImageFormat& format) {
  return format.bands == 3 && bands_of(info) - int{info.alpha} == 1;
}

bool counts(float sample, const RasterInfo& info) {
  return std::isfinite(sample) && sample != info.no_data;
}

/// Rows of level_of(sample), for the kept bands.
template <class In, class LevelOf>
Rows mapped(Rows samples, const ImageFormat& format, LevelOf level_of) {
  using Level = std::invoke_result_t<LevelOf, In>;
  const RasterInfo& in = samples->info();
  const RasterInfo out{.extent = in.extent,
                       .bands = format.bands,
                       .sample = sizeof(Level) == 1 ? Sample::kU8 : Sample::kU16,
                       .bits = 8 * sizeof(Level)};
  auto convert = [level_of = std::move(level_of), width = in.extent.w, pitch = in.bands,
                  bands = format.bands, step = fills_three(in, format) ? 0 : 1,
                  invert = in.white_is_zero](const std::byte* from, std::byte* to) {
    const auto* pixel = reinterpret_cast<const In*>(from);
    auto* level = reinterpret_cast<Level*>(to);
    const Level flip = invert ? std::numeric_limits<Level>::max() : 0;
    for (int64_t x = 0; x < width; ++x, pixel += pitch) {
      for (int64_t band = 0; band < bands; ++band) *level++ = level_of(pixel[band * step]) ^ flip;
    }
  };
  return converted(std::move(samples), out, std::move(convert));
}

Rows through_palette(Rows indices) {
  const RasterInfo in = indices->info();
  return converted(std::move(indices), {.extent = in.extent, .bands = 3},
                   [in](const std::byte* from, std::byte* to) {
                     for (int64_t x = 0; x < in.extent.w; ++x)
                       std::ranges::copy(in.palette[static_cast<size_t>(from[x])],
                                         reinterpret_cast<uint8_t*>(to) + 3 * x);
                   });
}

uint16_t wide_level(double share) {
  return static_cast<uint16_t>(std::lrint(std::clamp(share, 0.0, 1.0) * kMaxWide));
}

}  // namespace

bool is_multiband(const RasterInfo& info) {
  return info.bands > 4 || (info.bands == 2 && !info.alpha);
}

std::optional<std::string> band_fault(const RasterInfo& info, const ImageFormat& format) {
  const int64_t bands = bands_of(info);
  if (bands == format.bands || fills_three(info, format)) return std::nullopt;
  if (bands > format.bands && !(format.all_bands && (format.bands != 3 || is_multiband(info))))
    return std::nullopt;
  return fmt::format("it has {} band{}, but {} {}", bands, bands == 1 ? "" : "s",
                     format.all_bands ? "the set's usual count is" : "the network takes",
                     format.bands);
}

ImageFormat choose_bands(std::span<const RasterInfo> files, int64_t asked) {
  if (asked > 0) return {.bands = asked};
  if (std::ranges::none_of(files, is_multiband)) return {};

  std::map<int64_t, int64_t> uses;
  for (const RasterInfo& file : files) ++uses[bands_of(file)];
  const auto commonest =
      std::ranges::max_element(uses, {}, [](const auto& use) { return use.second; })->first;
  const bool ordinary = std::ranges::none_of(
      files, [&](const RasterInfo& file) { return file.bands == commonest && is_multiband(file); });
  return {.bands = ordinary ? 3 : commonest, .all_bands = true};
}

SampleRange find_range(RowReader& samples, const ImageFormat& format) {
  const RasterInfo& info = samples.info();
  const int64_t bands = fills_three(info, format) ? 1 : std::min(format.bands, info.bands);
  SampleRange range;
  with_type(info.sample, [&]<class T>(T) {
    for (int64_t y = 0; y < info.extent.h; ++y) {
      const auto* pixel = reinterpret_cast<const T*>(samples.next_row());
      for (int64_t x = 0; x < info.extent.w; ++x, pixel += info.bands) {
        for (const T sample : std::span(pixel, bands)) {
          if (std::is_integral_v<T> || counts(sample, info))
            range = {std::min<double>(range.min, sample), std::max<double>(range.max, sample)};
        }
      }
    }
  });
  return range;
}

void choose_scales(std::span<const RasterInfo> files, std::span<const SampleRange> ranges,
                   ImageFormat& format) {
  std::optional<SampleRange> sixteen;
  std::optional<SampleRange> floats;
  bool floats_are_sixteen = true;  // Signed, but with nothing negative.
  const auto widen = [](std::optional<SampleRange>& all, const SampleRange& one) {
    all = {std::min(all.value_or(one).min, one.min), std::max(all.value_or(one).max, one.max)};
  };
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i].sample == Sample::kU16) widen(sixteen, ranges[i]);
    if (files[i].sample != Sample::kF32) continue;
    widen(floats, ranges[i]);
    floats_are_sixteen = floats_are_sixteen && files[i].bits == 16 && ranges[i].min >= 0;
  }
  if (floats && floats->min > floats->max) floats = {0, 0};  // No sample counts.
  if (floats && floats_are_sixteen) widen(sixteen, *floats);
  if (sixteen)
    format.bits =
        std::max(static_cast<int>(std::bit_width(static_cast<unsigned>(sixteen->max))), 8);
  if (floats && floats_are_sixteen) floats = {0, std::exp2(format.bits) - 1};
  if (floats) format.floats = {floats->min, floats->max};
}

Rows to_levels(Rows samples, const ImageFormat& format, const std::filesystem::path& path) {
  if (const auto fault = band_fault(samples->info(), format))
    throw InputError("{}: {}", path.string(), *fault);
  if (!samples->info().palette.empty()) samples = through_palette(std::move(samples));
  const RasterInfo info = samples->info();

  if (info.sample == Sample::kU8) {
    if (info.bands == format.bands && info.bits == 8 && !info.white_is_zero) return samples;
    std::array<uint8_t, 256> table{};
    for (int value = 0, max = (1 << info.bits) - 1; value <= max; ++value)
      table[value] = (value * 255 + max / 2) / max;
    return mapped<uint8_t>(std::move(samples), format,
                           [table](uint8_t sample) { return table[sample]; });
  }
  if (info.sample == Sample::kU16) {
    return mapped<uint16_t>(std::move(samples), format,
                            [unit = 1 / (std::exp2(format.bits) - 1)](uint16_t sample) {
                              return wide_level(sample * unit);
                            });
  }
  if (!format.floats) {
    throw InputError(
        "{}: its samples are floating-point or signed, but the training images' were not, so there "
        "is no scale for them",
        path.string());
  }
  const auto [min, max] = *format.floats;
  return mapped<float>(std::move(samples), format,
                       [info, min = min, unit = max > min ? 1 / (max - min) : 0](float sample) {
                         return wide_level(counts(sample, info) ? (sample - min) * unit : 0);
                       });
}

void to_input_depth(std::span<uint16_t> levels, Sample input, const ImageFormat& format) {
  if (input != Sample::kU16) return;
  const int64_t white = (1 << format.bits) - 1;
  for (uint16_t& level : levels) level = (level * white + 32767) / 65535;
}

Rows to_picture(Rows levels) {
  const RasterInfo in = levels->info();
  if (in.bands == 3 && in.sample == Sample::kU8) return levels;
  return converted(std::move(levels), {.extent = in.extent, .bands = 3},
                   [in](const std::byte* from, std::byte* to) {
                     for (int64_t i = 0; i < 3 * in.extent.w; ++i) {
                       const int64_t band = in.bands == 1 ? 0 : i % 3;
                       const int64_t at = i / 3 * in.bands + band;
                       if (band >= in.bands) {
                         to[i] = {};
                       } else {
                         to[i] =
                             in.sample == Sample::kU8
                                 ? from[at]
                                 : static_cast<std::byte>(
                                       (reinterpret_cast<const uint16_t*>(from)[at] + 128) / 257);
                       }
                     }
                   });
}

}  // namespace unet::data
