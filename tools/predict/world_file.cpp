#include "tools/predict/world_file.h"

#include "core/file.h"

namespace unet::tools {

std::optional<data::Affine> world_transform(const std::filesystem::path& input,
                                            const data::RasterInfo& image) {
  const std::filesystem::path world = data::world_file_of(input);
  if (world.empty()) return std::nullopt;
  // A world file is about the pixels as they are stored, before EXIF turns them.
  data::Affine m = data::read_world_file(world);
  const int turn = image.orientation;
  if (turn >= 5) m = {m.b, m.a, m.c, m.e, m.d, m.f};
  if (const auto w = static_cast<double>(image.extent.w);
      turn == 2 || turn == 3 || turn == 6 || turn == 7)
    m = {-m.a, m.b, m.c + m.a * w, -m.d, m.e, m.f + m.d * w};
  if (const auto h = static_cast<double>(image.extent.h);
      turn == 3 || turn == 4 || turn == 7 || turn == 8)
    m = {m.a, -m.b, m.c + m.b * h, m.d, -m.e, m.f + m.e * h};
  return m;
}

void copy_world_file(const std::filesystem::path& input, const data::RasterInfo& image,
                     const std::filesystem::path& png, int64_t scale) {
  const std::optional<data::Affine> found = world_transform(input, image);
  if (!found) return;
  data::Affine to_map = *found;
  for (double* step : {&to_map.a, &to_map.b, &to_map.d, &to_map.e})
    *step /= static_cast<double>(scale);
  const auto with = [](std::filesystem::path path, const char* extension) {
    return path.replace_extension(extension);
  };
  write_file(with(png, ".pgw"), data::world_file_text(to_map));
  if (is_regular_file(with(input, ".prj")))
    write_file(with(png, ".prj"), read_file(with(input, ".prj")));
}

}  // namespace unet::tools
