#include <limits>

#include "core/error.h"
#include "core/format.h"
#include "tools/cli/console.h"
#include "tools/cli/option_kinds.h"
#include "tools/shapes.h"

int main(int argc, char** argv) {
  using namespace unet::tools;
  std::filesystem::path folder;
  ShapesOptions shapes;
  const Command command{
      "unet_shapes",
      "Generates a small data set of discs, squares and triangles to try unet_train on.",
      {{"Options",
        {path_option({"DIR", "DIR", "A new or empty folder."}, folder),
         integer_option({"--count", "N", "The number of images."}, shapes.count, 1, 1'000'000),
         option(
             {"--size", "N|HxW", "The size of the images."},
             [&](const std::string& given) { shapes.size = parse_extent(given); },
             [&] { return fmt::format("{}", shapes.size); }),
         integer_option({"--seed", "N", "Each seed gives different images."}, shapes.seed, 0,
                        std::numeric_limits<int64_t>::max())}}},
      "  unet_shapes shapes && unet_train shapes --arch tiny"};

  return run_command(command, argc, argv, [&] {
    if (folder.empty()) throw unet::InputError("expected a folder (see --help)");
    if (exists(folder) && !is_empty(folder))
      throw unet::InputError("{} is not empty", folder.string());
    write_shapes(folder, shapes);
    print_result(
        fmt::format("wrote {} images and their masks to {}", shapes.count, folder.string()));
    return 0;
  });
}
