#include <array>
#include <cstdlib>

#include "data/shapes/export_files.h"
#include "data/shapes/shape_mask.h"
#include "tests/fuzz/target.h"

// The first byte picks the format. What is read is also drawn.
void unet::test::fuzz(std::string_view bytes) {
  using namespace unet::data;
  const std::array formats{&kCoco, &kCvat, &kGeoJson, &kLabelMe, &kVia, &kYolo};
  if (bytes.empty()) return;
  const auto classes = std::make_shared<ClassTable>();
  const Paths images;
  ExportReading reading{"images", images, "", *classes};
  read_export_file(*formats[static_cast<uint8_t>(bytes[0]) % formats.size()],
                   as_file(bytes.substr(1)), reading);
  classes->number({}, {}, [](const std::string& /*warning*/) {});
  for (AnnotatedImage& image : reading.found) {
    constexpr Extent kSize{16, 16};
    const auto mask = mask_of_shapes(classes, std::move(image), 3);
    const RunRows add_runs = mask->open("", {kSize});
    std::vector<Run> runs;
    for (int64_t y = 0; y < kSize.h; ++y) add_runs(y, runs);
    for (const Run& run : runs) {
      if (run.first < 0 || run.end > kSize.w) std::abort();
    }
  }
}
