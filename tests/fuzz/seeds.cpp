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
  write_file(folder / "codes/labelmap",
             "# label:color_rgb:parts:actions\nsky:1,2,3::\nroad:4,5,6::\n");
  write_file(
      folder / "shapes/coco",
      R"(0{"images":[{"id":1,"file_name":"a","height":4,"width":4}],"categories":[{"id":1,"name":"a"}],
      "annotations":[{"image_id":1,"category_id":1,"segmentation":[[0,0,3.5,1,2,4]]},{"image_id":1,"category_id":1,"bbox":[0,0,1,1]},
      {"image_id":1,"category_id":1,"segmentation":{"size":[4,4],"counts":"1220"}}]})");
  write_file(
      folder / "shapes/cvat",
      R"(1<annotations><image name="a" width="4" height="4"><polyline label="a" points="1,2;3,4"/>
      <ellipse label="b" cx="1" cy="1" rx="2" ry="1" rotation="9"/><mask label="a" rle="1,2" left="0" top="0" width="2" height="2"/></image></annotations>)");
  write_file(folder / "shapes/geojson",
             R"(2{"crs":{"properties":{"name":"EPSG:4326"}},"features":[{"geometry":
      {"type":"MultiPolygon","coordinates":[[[[0,0],[9,1],[4,8]],[[3,2],[5,2],[4,4]]]]}}]})");
  write_file(folder / "shapes/labelme",
             R"(3{"shapes":[{"label":"a","shape_type":"circle","points":[[5,5],[7,8]]}]})");
  write_file(folder / "shapes/via",
             R"(4{"k":{"filename":"a","regions":[{"region_attributes":{"c":{"a":true}},
      "shape_attributes":{"name":"polygon","all_points_x":[0,9,4],"all_points_y":[0,1,8]}}]}})");
  write_file(folder / "shapes/yolo", "5train: [a, b]\nval: c\nnames: {0: a, 1: b}\n");
  write_file(
      folder / "text/rules",
      "\xEF\xBB\xBFI DON'T say no no no!!!\r\n\r\nCaf&eacute; &#x41;&#150; 3.5/é<br />xxwrep 2 a");
  write_file(folder / "image/pgm", "P2 2 1 # a\n9 3 4");
  write_file(folder / "image/ppm", "P6 1 1 999 \001b\001d\001f");
  const std::string fields = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2, 1), }";
  write_file(folder / "image/npy", std::string("\x93NUMPY\1\0", 8) +
                                       static_cast<char>(fields.size()) + '\0' + fields +
                                       "abcdefgh");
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
