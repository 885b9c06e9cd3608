// Writes a few sound inputs for each target into subfolders of its one argument.

#include "core/file.h"
#include "nn/weights/model_file.h"
#include "tests/support/images.h"

int main(int argc, char** argv) try {
  using namespace unet;
  using namespace unet::test;
  if (argc != 2) return 2;
  const std::filesystem::path folder = argv[1];
  const std::string indices("\0\1\1\0\1\0", 6);
  write_file(folder / "codes/names", "sky, road\n");
  write_file(folder / "codes/values", "name;value\r\n\"tall tree\";3\r\nroad;255\r\n");
  write_file(folder / "codes/colours", "1 2 3 sky\nroad #ff0010\n");
  write_file(folder / "labels/quoted", "id;label\r\na.png;\"b;\"\"c\"\r\n");
  write_file(folder / "exif/little", exif(6, true));
  write_file(folder / "exif/big", exif(3));
  write_file(folder / "image/png", png({{2, 3}, 8, 3, "abcdef", exif(6)}, indices));
  write_file(folder / "image/jpeg", jpeg({{2, 1}, 3, true, exif(8)}, "abcdef"));
  write_file(folder / "image/bmp", bmp({2, 3}, "abcdef", indices));
  write_file(folder / "image/gif", gif({2, 3}, "abcdef", indices));
  for (const bool tiled : {false, true}) {
    write_tiff(folder / (tiled ? "image/tiles" : "image/strips"),
               {.size = {3, 4},
                .bits = 16,
                .compression = 5,
                .planar = tiled,
                .tiled = tiled,
                .no_data = "0"},
               [](auto...) { return 7; });
  }
  write_safetensors(folder / "safetensors/model",
                    {{"w", DType::kF32, {1, 2}, [] { return std::vector<std::byte>(8); }},
                     {"n", DType::kI64, {}, [] { return std::vector<std::byte>(8); }}},
                    to_metadata({"tiny", {{"a"}, {"b"}}, {{8, 8}}}, 1));
  return 0;
} catch (const std::exception&) {
  return 1;
}
