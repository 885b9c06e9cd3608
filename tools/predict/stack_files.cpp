#include "tools/predict/stack_files.h"

#include <algorithm>

#include "core/format.h"
#include "data/encode/geotiff.h"
#include "tools/predict/npy.h"

namespace unet::tools {

namespace fs = std::filesystem;

StackFiles::StackFiles(const WorkItem& whole, const data::Stack& stack, const Writer& writer)
    : whole_(whole),
      writer_(writer),
      drafts_(whole.png.parent_path() / ("." + whole.png.stem().string() + ".slices")) {
  fs::remove_all(drafts_);  // Those of a killed run.
  for (int64_t i = 0; i < stack.size(); ++i)
    slices_.push_back({whole.input, fmt::format("{}[{}]", whole.name, i),
                       drafts_ / fmt::format("{}.png", i), drafts_, stack.slices[i]});
}

StackFiles::~StackFiles() {
  std::error_code ignored;
  fs::remove_all(drafts_, ignored);
}

std::vector<fs::path> StackFiles::paths(const WorkItem& whole, const Writer& writer) {
  std::vector<fs::path> all = writer.paths(whole);
  for (fs::path& path : all) {
    if (path.extension() == ".png") path.replace_extension(".tif");
  }
  return all;
}

void StackFiles::join() const {
  const std::vector<fs::path> results = paths(whole_, writer_);
  std::vector<std::vector<fs::path>> parts(results.size());
  for (const WorkItem& slice : slices_) {
    for (size_t i = 0; const fs::path& path : writer_.paths(slice)) {
      if (!exists(path)) return;
      // It has all the bands, and the georeference.
      const fs::path tiff = fs::path(path).replace_extension(".tif");
      parts[i++].push_back(path.extension() == ".png" && exists(tiff) ? tiff : path);
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const fs::path kind = results[i].extension();
    if (kind == ".npy" || kind == ".tif") {
      (kind == ".npy" ? stack_npy_files : data::write_tiff_stack)(results[i], parts[i]);
      continue;
    }
    for (size_t slice = 0; slice < parts[i].size(); ++slice)
      fs::rename(parts[i][slice], whole_.with(fmt::format(".{}{}", slice, kind.string()).c_str()));
  }
}

}  // namespace unet::tools
