#include "data/scan/scan_result.h"
#include "core/packing.h"

namespace unet {

UNET_PACKED(Extent, h, w)
UNET_PACKED(Framing, size, mode)
UNET_PACKED(ImageFormat::Range, min, max)
UNET_PACKED(Normalization, mean, deviation)
UNET_PACKED(ClassInfo, name, mask_value, ignored)
UNET_PACKED(MaskReading, source, one_bit_is_white, threshold, ignored, one_is_white, background)

UNET_PACKED(ImageFormat, bands, all_bands, bits, floats, band_bits, band_floats, fills,
            pages_are_bands)

namespace data {

UNET_PACKED(Labelling, classes, reading)
UNET_PACKED(Place, item, pixel)
UNET_PACKED(DatasetStats, framing, scale, format, normalization, labelling, class_pixels,
            train_pixels, places, labelled_pixels, overlapped_pixels, pixels, scores_validation)

UNET_PACKED(ScanResult::Item, extent, wide_image, wide_target)

void to_json(Json& packed, const ScanResult& result) {
  packed = {{"stats", result.stats}, {"items", result.items}};
}

void from_json(const Json& packed, ScanResult& result) {
  result = {packed.at("stats"), packed.at("items")};
}

ScanResult ScanResult::of(const Dataset& dataset) {
  ScanResult result{dataset.stats};
  for (int64_t index = 0; index < dataset.size(); ++index) {
    const data::Item& item = dataset.item(index);
    result.items.push_back({item.extent, item.image.wide, item.target.wide});
  }
  return result;
}

void ScanResult::apply_to(Dataset& dataset) const {
  dataset.stats = stats;
  for (int64_t index = 0; index < dataset.size(); ++index) {
    data::Item& item = dataset.item(index);
    item.extent = items.at(index).extent;
    item.image.wide = items[index].wide_image;
    item.target.wide = items[index].wide_target;
  }
}

}  // namespace data

}  // namespace unet
