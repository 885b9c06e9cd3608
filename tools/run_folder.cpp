#include "tools/run_folder.h"

#include <fmt/chrono.h>

#include <ctime>

#include "core/error.h"

namespace unet::tools {

namespace fs = std::filesystem;

RunFolder RunFolder::choose(const fs::path& asked) {
  if (asked.empty()) {
    const std::string name =
        fmt::format("runs/{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)));
    RunFolder folder{name};
    for (int copy = 2; fs::exists(folder.path); ++copy)
      folder.path = fmt::format("{}-{}", name, copy);
    return folder;
  }
  if (fs::exists(asked) && !fs::is_directory(asked)) {
    throw InputError("--out {}: it is not a folder", asked.string());
  }
  RunFolder folder{asked};
  for (const fs::path& file : {folder.model(), folder.history(), folder.config()}) {
    if (fs::exists(file)) {
      throw InputError("{} already holds a run ({}); choose another --out", asked.string(),
                       file.filename().string());
    }
  }
  return folder;
}

}  // namespace unet::tools
