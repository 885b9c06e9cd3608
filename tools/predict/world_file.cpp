#include "tools/predict/world_file.h"

#include "core/file.h"
#include "data/image/georeference.h"

namespace unet::tools {

void copy_world_file(const std::filesystem::path& input, const std::filesystem::path& png,
                     int64_t scale) {
  const std::filesystem::path world = data::world_file_of(input);
  if (world.empty()) return;
  data::Affine to_map = data::read_world_file(world);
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
