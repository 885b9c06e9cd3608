#include "data/image/no_data.h"

#include <array>
#include <utility>

namespace unet::data {

bool is_usual_fill(float value) {
  constexpr std::array<float, 9> kFills{-99999, -32768, -32767, -9999, -999,
                                        9999,   32767,  65535,  99999};
  return std::abs(value) >= 1e30F || std::ranges::count(kFills, value) > 0;
}

NoData::NoData(const RasterInfo& file, const ImageFormat& format)
    : floats_(file.sample == Sample::kF32) {
  if (file.sample != Sample::kU8) values_ = format.fills;
  if (file.no_data) values_.push_back(*file.no_data);
  if (!floats_ || !format.floats) return;
  const auto [min, max] = *format.floats;
  far_ = static_cast<float>(std::max(-min, max) + (max - min));
}

Rows no_data_pixels(Rows samples, const ImageFormat& format) {
  const RasterInfo in = samples->info();
  const NoData no_data(in, format);
  if (!no_data.is_possible()) return nullptr;
  const int64_t kept = std::min(format.bands, in.bands - int{in.alpha});
  return converted(
      std::move(samples), {in.extent}, [in, no_data, kept](const std::byte* from, std::byte* to) {
        with_type(in.sample, [&]<class T>(T) {
          const auto* pixel = reinterpret_cast<const T*>(from);
          for (int64_t x = 0; x < in.extent.w; ++x, pixel += in.bands)
            to[x] = static_cast<std::byte>(std::all_of(pixel, pixel + kept, std::cref(no_data)));
        });
      });
}

}  // namespace unet::data
