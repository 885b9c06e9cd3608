#include "data/image/degrade.h"

#include <stb_image.h>
#include <stb_image_write.h>
#include <algorithm>
#include <cmath>
#include <limits>
#include "core/error.h"
#include "data/image/reduce.h"

namespace unet::data {
namespace {

double between(double min, double max, const Random& item_seed) {
  return min + (max - min) * item_seed.uniform(0);
}

template <class Level>
void add_noise(std::span<Level> levels, double deviation, const Random& item_seed) {
  constexpr double kMax = std::numeric_limits<Level>::max();
  for (size_t i = 0; i < levels.size(); ++i)
    levels[i] = static_cast<Level>(
        std::lround(std::clamp(levels[i] + kMax * deviation * item_seed.normal(i), 0.0, kMax)));
}

/// By stb, which every build has, so that the result does not depend on the build.
void compress(Raster& image, int quality) {
  const int bands = static_cast<int>(image.info.bands);
  auto width = static_cast<int>(image.info.extent.w);
  auto height = static_cast<int>(image.info.extent.h);
  if (image.info.sample != Sample::kU8 || (bands != 1 && bands != 3) ||
      std::max(width, height) > 65535)
    throw InputError(
        "--degrade jpeg needs 8-bit images of one band or three, and under 65536 pixels a side");
  std::vector<stbi_uc> file;
  const auto append = [](void* to, void* bytes, int count) {
    std::copy_n(static_cast<const stbi_uc*>(bytes), count,
                std::back_inserter(*static_cast<std::vector<stbi_uc>*>(to)));
  };
  stbi_write_jpg_to_func(append, &file, width, height, bands, image.pixels.data(), quality);
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> decoded(
      stbi_load_from_memory(file.data(), static_cast<int>(file.size()), &width, &height, nullptr,
                            bands),
      stbi_image_free);
  if (!decoded) throw std::bad_alloc();
  std::copy_n(reinterpret_cast<const std::byte*>(decoded.get()), image.pixels.size(),
              image.pixels.begin());
}

}  // namespace

Raster degrade(Rows levels, int64_t scale, const SetOf<Degradation>& steps,
               const Random& item_seed) {
  const Extent good = levels->info().extent;
  const Extent size = good / scale;
  Raster image = resample(*levels, Rect::all(good), size, Filter::bicubic());
  if (steps.has(Degradation::kBlur))
    image = resample(*rows_of(std::move(image)), Rect::all(size), size,
                     Filter::gaussian(between(0.3, 1.5, item_seed.fork("blur"))));
  if (steps.has(Degradation::kNoise)) {
    const double deviation = between(2, 20, item_seed.fork("noise")) / 255;
    const auto add = [&]<class Level>(Level* first) {
      add_noise(std::span(first, size.pixels() * image.info.bands), deviation,
                item_seed.fork("grain"));
    };
    if (image.info.sample == Sample::kU8) {
      add(reinterpret_cast<uint8_t*>(image.pixels.data()));
    } else {
      add(reinterpret_cast<uint16_t*>(image.pixels.data()));
    }
  }
  if (steps.has(Degradation::kJpeg))
    compress(image, static_cast<int>(between(20, 90, item_seed.fork("jpeg"))));
  return image;
}

}  // namespace unet::data
