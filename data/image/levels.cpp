#include "data/image/levels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "core/error.h"
#include "data/image/no_data.h"

namespace unet::data {
namespace {

constexpr double kMaxWide = 65535;

int64_t bands_of(const RasterInfo& info) { return info.palette.empty() ? info.bands : 3; }

bool fills_three(const RasterInfo& info, const ImageFormat& format) {
  return format.bands == 3 && bands_of(info) - int{info.alpha} == 1;
}

/// Rows of level_of(sample, band), for the kept bands.
template <class In, class LevelOf>
Rows mapped(Rows samples, const ImageFormat& format, LevelOf level_of) {
  using Level = std::invoke_result_t<LevelOf, In, int64_t>;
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
      for (int64_t band = 0; band < bands; ++band)
        *level++ = level_of(pixel[band * step], band) ^ flip;
    }
  };
  return converted(std::move(samples), out, std::move(convert));
}

Rows through_palette(Rows indices) {
  RasterInfo in = indices->info();
  for (size_t index = 0; index < in.palette.size(); ++index) {
    if (in.no_data == static_cast<float>(index)) in.palette[index] = {};
  }
  return converted(std::move(indices), {.extent = in.extent, .bands = 3},
                   [in](const std::byte* from, std::byte* to) {
                     for (int64_t x = 0; x < in.extent.w; ++x)
                       std::ranges::copy(in.palette[static_cast<size_t>(from[x])],
                                         reinterpret_cast<uint8_t*>(to) + 3 * x);
                   });
}

Rows narrow_levels(Rows samples, const ImageFormat& format, const NoData& no_data) {
  const RasterInfo& info = samples->info();
  const int white = info.white > 0 ? info.white : (1 << info.bits) - 1;
  if (info.bands == format.bands && white == 255 && !info.white_is_zero && !no_data.is_possible())
    return samples;
  std::array<uint8_t, 256> table{};
  for (int value = 0; value <= white; ++value)
    table[value] = no_data(static_cast<float>(value)) ? 0 : (value * 255 + white / 2) / white;
  return mapped<uint8_t>(std::move(samples), format,
                         [table](uint8_t sample, int64_t /*band*/) { return table[sample]; });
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

int64_t bands_read(const RasterInfo& info, const ImageFormat& format) {
  return fills_three(info, format) ? 1 : std::min(format.bands, info.bands);
}

Rows to_levels(Rows samples, const ImageFormat& format, const std::filesystem::path& path) {
  if (const auto fault = band_fault(samples->info(), format))
    throw InputError("{}: {}", path.string(), *fault);
  if (!samples->info().palette.empty()) samples = through_palette(std::move(samples));
  const RasterInfo info = samples->info();
  const NoData no_data(info, format);
  if (info.sample == Sample::kU8) return narrow_levels(std::move(samples), format, no_data);
  if (info.sample == Sample::kF32 && !format.floats) {
    throw InputError(
        "{}: its samples are floating-point or signed, but the training images' were not, so there "
        "is no scale for them",
        path.string());
  }

  struct Scale {
    double zero;
    double unit;
  };
  std::vector<Scale> scales;
  for (int64_t band = 0; band < format.bands; ++band) {
    const auto [min, max] = info.sample == Sample::kF32
                                ? format.floats_of(band)
                                : ImageFormat::Range{0, std::exp2(format.bits_of(band)) - 1};
    scales.push_back({min, max > min ? 1 / (max - min) : 0});
  }
  const auto level_of = [no_data, scales](float sample, int64_t band) {
    return wide_level(no_data(sample) ? 0 : (sample - scales[band].zero) * scales[band].unit);
  };
  return info.sample == Sample::kU16 ? mapped<uint16_t>(std::move(samples), format, level_of)
                                     : mapped<float>(std::move(samples), format, level_of);
}

void to_input_depth(std::span<uint16_t> levels, Sample input, const ImageFormat& format) {
  if (input != Sample::kU16) return;
  for (int64_t i = 0; i < std::ssize(levels); ++i) {
    const int64_t white = (1 << format.bits_of(i % format.bands)) - 1;
    levels[i] = (levels[i] * white + 32767) / 65535;
  }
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
