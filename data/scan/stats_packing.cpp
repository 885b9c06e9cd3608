#include "data/packing.h"
#include "data/scan/scan.h"

namespace unet {

UNET_PACKED(Extent, h, w)
UNET_PACKED(Framing, size, mode)
UNET_PACKED(ImageFormat::Range, min, max)
UNET_PACKED(Normalization, mean, deviation)
UNET_PACKED(ClassInfo, name, mask_value, ignored)
UNET_PACKED(MaskReading, source, one_bit_is_white, threshold, ignored)

void to_json(nlohmann::json& packed, const ImageFormat& format) {
  packed = {format.bands, format.all_bands, format.bits};
  if (format.floats) packed.push_back(*format.floats);
}

void from_json(const nlohmann::json& packed, ImageFormat& format) {
  format = {packed[0], packed[1], packed[2]};
  if (packed.size() > 3) format.floats = packed[3].get<ImageFormat::Range>();
}

namespace data {

UNET_PACKED(Labelling, classes, reading)
UNET_PACKED(Place, item, pixel)
UNET_PACKED(DatasetStats, framing, scale, format, normalization, labelling, class_pixels,
            train_pixels, places)

using Packed = std::pair<DatasetStats, std::vector<std::tuple<Extent, bool, bool>>>;

std::string pack_stats(const Dataset& dataset) {
  Packed packed{dataset.stats, {}};
  for (int64_t index = 0; index < dataset.size(); ++index) {
    const Item& item = dataset.item(index);
    packed.second.emplace_back(item.extent, item.image.wide, item.target.wide);
  }
  return to_packed(packed);
}

void unpack_stats(const std::string& bytes, Dataset& dataset) {
  const auto [stats, items] = from_packed<Packed>(bytes);
  dataset.stats = stats;
  for (int64_t index = 0; index < dataset.size(); ++index) {
    Item& item = dataset.item(index);
    std::tie(item.extent, item.image.wide, item.target.wide) = items.at(index);
  }
}

}  // namespace data

}  // namespace unet
