#include "data/image/mask.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "core/image/labels.h"
#include "data/decode/open.h"

namespace unet::data {
namespace {

constexpr int kWhite = 255;

/// Masks of 32 or 64 bits, or of floats, are how NumPy's arrays get saved. One band stays a float,
/// since it may be negative, and its no-data becomes NaN.
Rows as_whole_numbers(Rows floats, const std::filesystem::path& path) {
  RasterInfo info = floats->info();
  const bool narrows = info.bands > 1;
  if (narrows) {
    info.sample = Sample::kU16;
    info.bits = 16;
  }
  const float min = narrows ? 0 : 1 - kOddColours;
  const float max = narrows ? UINT16_MAX : kOddColours - 1;
  const auto convert = [=](const std::byte* from, std::byte* to) {
    for (int64_t i = 0; i < info.extent.w * info.bands; ++i) {
      float value = reinterpret_cast<const float*>(from)[i] + 0.0F;  // −0 is 0.
      if (!narrows && (std::isnan(value) || (value != 0 && value == info.no_data))) {
        value = NAN;
      } else if (!(value >= min && value <= max) || value != std::floor(value)) {
        throw InputError(
            "{}: the mask has the value {}, but classes need whole numbers from 0 to 65535",
            path.string(), value);
      }
      if (narrows) {
        reinterpret_cast<uint16_t*>(to)[i] = static_cast<uint16_t>(value);
      } else {
        reinterpret_cast<float*>(to)[i] = value;
      }
    }
  };
  return converted(std::move(floats), info, convert);
}

/// Packs `count` bands from `first` on, 16 bits each.
void pack(const RasterInfo& info, const std::byte* row, int64_t first, int64_t count,
          std::span<MaskKey> keys) {
  const auto each = [&, pitch = info.bands](const auto* pixel) {
    for (MaskKey& key : keys) {
      key = count == 1 ? pixel[0] : MaskKey{pixel[0]} << 32 | MaskKey{pixel[1]} << 16 | pixel[2];
      pixel += pitch;
    }
  };
  if (info.sample == Sample::kU8) return each(reinterpret_cast<const uint8_t*>(row) + first);
  if (info.sample == Sample::kF32) return each(reinterpret_cast<const uint32_t*>(row) + first);
  each(reinterpret_cast<const uint16_t*>(row) + first);
}

}  // namespace

Rows open_mask(const std::filesystem::path& path, const Pages& pages) {
  Rows rows = open_image(path, pages);
  const RasterInfo& info = rows->info();
  if (info.bands > 4 || (info.bands == 2 && !info.alpha)) {
    throw InputError("{}: the mask has {} bands, but should have one, or be RGB", path.string(),
                     info.bands);
  }
  return info.sample == Sample::kF32 ? as_whole_numbers(std::move(rows), path) : std::move(rows);
}

int MaskPixel::read(const MaskReading& reading) const {
  if (value == kNoDataValue) return value;
  if (reading.source == MaskReading::kColour) return one_bit ? kWhite * colour : colour;
  const int level = reading.source == MaskReading::kGrey ? grey : value;
  if (level == kNotGrey) return kOddColours + colour;
  return level == 1 && (reading.one_is_white || (one_bit && reading.one_bit_is_white)) ? kWhite
                                                                                       : level;
}

void colour_keys(const RasterInfo& info, const std::byte* row, std::span<MaskKey> keys) {
  pack(info, row, 0, info.bands >= 3 ? 3 : 1, keys);
}

void alpha_keys(const RasterInfo& info, const std::byte* row, std::span<MaskKey> keys) {
  if (info.alpha) return pack(info, row, info.bands - 1, 1, keys);
  std::ranges::fill(keys, kWhite);
}

MaskPixel pixel_of(const RasterInfo& info, MaskKey colour_key) {
  const MaskPixel no_data{kNoDataValue, kNoDataValue};
  const auto number = std::bit_cast<float>(static_cast<uint32_t>(colour_key));
  if (info.sample == Sample::kF32 && std::isnan(number)) return no_data;
  const int last =
      info.sample == Sample::kF32 ? static_cast<int>(number) : static_cast<uint16_t>(colour_key);
  if (last < 0 || last > UINT16_MAX) return {last, last};
  std::array<int, 3> rgb{last, last, last};
  if (info.bands >= 3)
    rgb = {static_cast<uint16_t>(colour_key >> 32), static_cast<uint16_t>(colour_key >> 16), last};
  if (last != 0 && info.no_data == static_cast<float>(last) && std::ranges::count(rgb, last) == 3)
    return no_data;
  if (!info.palette.empty()) std::ranges::copy(info.palette[last], rgb.begin());

  const int grey = rgb[0] == rgb[1] && rgb[0] == rgb[2] ? rgb[0] : kNotGrey;
  const int shift = std::ranges::max(rgb) > kWhite ? 8 : 0;
  return {info.palette.empty() ? grey : last, grey,
          rgb[0] >> shift << 16 | rgb[1] >> shift << 8 | rgb[2] >> shift,
          info.bits == 1 && info.palette.empty()};
}

std::string describe_stored(int stored, const MaskReading& reading) {
  if (stored < kOddColours && reading.source != MaskReading::kColour)
    return fmt::format("value {}", stored);
  const int colour = stored % kOddColours;
  return fmt::format("colour #{:06x} ({} {} {})", colour, colour >> 16, colour >> 8 & 255,
                     colour & 255);
}

Labelling Labelling::numbered() const {
  Labelling result{classes};
  for (int index = 0; index < std::ssize(classes); ++index)
    result.classes[index].mask_value = index;
  return result;
}

Labelling Labelling::with_background() const {
  Labelling result{{{"background", reading.background}}, reading};
  for (const ClassInfo& info : classes) {
    result.classes.push_back({info.name, info.mask_value});
    std::erase(result.reading.ignored, info.mask_value);
  }
  return result;
}

Labeller::Labeller(Labelling labelling)
    : classes_(std::move(labelling.classes)), reading_(std::move(labelling.reading)) {
  for (int index = 0; index < std::ssize(classes_); ++index)
    class_by_value_.emplace(classes_[index].mask_value, index);
}

std::optional<int> Labeller::class_of(int stored) const {
  if (reading_.threshold && stored >= 0 && stored < kOddColours) return stored >= 128 ? 1 : 0;
  const auto found = class_by_value_.find(stored);
  return found == class_by_value_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<uint8_t> Labeller::label_of(int stored) const {
  if (stored == kNoDataValue || std::ranges::count(reading_.ignored, stored) > 0)
    return kIgnoredLabel;
  if (const std::optional<int> index = class_of(stored))
    return classes_[*index].ignored ? kIgnoredLabel : *index;
  return stored == kWhite && reading_.source != MaskReading::kColour ? std::optional(kIgnoredLabel)
                                                                     : std::nullopt;
}

Rows Labeller::labels(Rows mask, const std::filesystem::path& path) const {
  const RasterInfo info = mask->info();
  const bool by_alpha = reading_.source == MaskReading::kAlpha;
  const auto label = [self = *this, info, path, by_alpha](MaskKey key) {
    const int stored = by_alpha ? static_cast<int>(key) : pixel_of(info, key).read(self.reading_);
    if (const std::optional<uint8_t> found = self.label_of(stored))
      return static_cast<std::byte>(*found);
    throw InputError("{}: it has the {}, which is none of the classes", path.string(),
                     describe_stored(stored, self.reading_));
  };

  if (info.pixel_bytes() == 1 && !by_alpha) {
    // Filled as values turn up, since one that does not need not be covered.
    std::array<int16_t, 256> table{};
    table.fill(-1);
    return converted(
        std::move(mask), {info.extent},
        [label, table, width = info.extent.w](const std::byte* from, std::byte* to) mutable {
          for (const uint8_t value : std::span(reinterpret_cast<const uint8_t*>(from), width)) {
            if (table[value] < 0) table[value] = static_cast<int16_t>(label(value));
            *to++ = static_cast<std::byte>(table[value]);
          }
        });
  }
  return converted(std::move(mask), {info.extent},
                   [label, info, by_alpha, keys = std::vector<MaskKey>(info.extent.w)](
                       const std::byte* from, std::byte* to) mutable {
                     (by_alpha ? alpha_keys : colour_keys)(info, from, keys);
                     for (size_t x = 0; x < keys.size(); ++x)
                       to[x] = x > 0 && keys[x] == keys[x - 1] ? to[x - 1] : label(keys[x]);
                   });
}

}  // namespace unet::data
