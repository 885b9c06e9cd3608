// A TIFF's slices as a volume. As in nnU-Net, its spacing is in a JSON file beside it.
#include <utility>
#include <vector>

#include "core/file.h"
#include "core/format.h"
#include "core/json.h"
#include "data/decode/open.h"
#include "data/encode/geotiff.h"
#include "data/text/text_file.h"
#include "data/volumes/cases.h"
#include "data/volumes/formats/volume_reader.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

/// CASE.json serves CASE.tif and CASE_0000.tif.
std::optional<Spacing> spacing_beside(const fs::path& path) {
  constexpr int64_t kMaxSidecarBytes = int64_t{1} << 20;
  const std::string stem = volume_stem(path);
  fs::path sidecar = stem + ".json";
  if (const auto name = ChannelName::of(stem); name && !exists(sidecar))
    sidecar = name->case_name + ".json";
  if (!exists(sidecar)) return std::nullopt;
  try {
    const Json content = parse_json(read_text_file(sidecar, kMaxSidecarBytes));
    if (!content.contains("spacing")) return std::nullopt;
    if (content["spacing"].size() == 3) return content["spacing"].get<Spacing>();
  } catch (const Json::exception&) {
    // Reported below.
  }
  refuse_volume(sidecar, R"(it must be JSON such as {"spacing": [2.5, 0.8, 0.8]}, slices first)");
}

int64_t channels_in(const RasterInfo& info) { return info.bands - (info.alpha ? 1 : 0); }

class TiffVolumeReader final : public VolumeReader {
 public:
  TiffVolumeReader(VolumeHeader header, Stack stack)
      : VolumeReader(std::move(header)), stack_(std::move(stack)) {}

  void read(const Sink& take) const override {
    const VolumeHeader& grid = header();
    std::vector<float> values(grid.size[2]);
    for (const Pages& slice : stack_.slices) {
      const Rows rows = open_image(grid.path, slice);
      const RasterInfo& info = rows->info();
      if (info.extent != Extent{grid.size[1], grid.size[2]} || channels_in(info) != grid.channels)
        refuse_volume(grid.path, "its slices differ in size or in their channels");
      for (int64_t y = 0; y < grid.size[1]; ++y) {
        const std::byte* row = rows->next_row();
        for (int64_t channel = 0; channel < grid.channels; ++channel) {
          with_type(info.sample, [&]<class T>(T /*type*/) {
            for (size_t x = 0; x < values.size(); ++x)
              values[x] = reinterpret_cast<const T*>(row)[x * info.bands + channel];
          });
          zero_non_finite(values);
          take(channel, values);
        }
      }
    }
  }

 private:
  Stack stack_;
};

}  // namespace

std::unique_ptr<VolumeReader> open_tiff_volume(const fs::path& path) {
  Stack stack = read_stack(path);
  const RasterInfo info = open_image(path, stack.slices[0])->info();
  const std::optional<Spacing> spacing = spacing_beside(path);
  VolumeHeader header{.path = path,
                      .format = VolumeFormat::kTiff,
                      .size = {stack.size(), info.extent.h, info.extent.w},
                      .channels = channels_in(info),
                      .spacing = spacing.value_or(Spacing{1, 1, 1}),
                      .has_spacing = spacing.has_value(),
                      .is_foreign = stack.software != kOwnMaskText};
  return std::make_unique<TiffVolumeReader>(std::move(header), std::move(stack));
}

void write_tiff_volume(const fs::path& path, const LabelVolume& labels, const VolumeHeader& grid) {
  // Beside the scan, the file is there already, and may say more.
  if (grid.has_spacing && resolved(path).parent_path() != resolved(grid.path).parent_path()) {
    write_file(volume_stem(path) += ".json",
               fmt::format("{{\"spacing\": [{}]}}\n", joined(grid.spacing)));
  }
  const auto [slices, height, width] = labels.size;
  const std::unique_ptr<RowWriter> writer =
      geotiff_writer(path, {.extent = {height, width}}, slices, kOwnMaskText);
  for (int64_t z = 0; z < slices; ++z) {
    for (int64_t y = 0; y < height; ++y)
      writer->write_row(reinterpret_cast<const std::byte*>(labels.row(z, y)));
  }
}

}  // namespace unet::data
