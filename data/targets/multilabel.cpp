// Classes that may overlap. In a packed batch, a plane for each byte of class bits follows an
// item's labels.
#include <algorithm>

#include "core/error.h"
#include "data/discover/files.h"
#include "data/image/drawn_mask.h"
#include "data/targets/masks.h"

namespace unet::data {
namespace {

int64_t class_count(const Dataset& dataset) { return std::ssize(dataset.stats.labelling.classes); }

/// It is what has no class, and so gets no output.
void drop_background(Dataset& dataset) {
  DatasetStats& stats = dataset.stats;
  auto& [classes, reading] = stats.labelling;
  const int index = background_of(classes);
  reading.background = classes[index].mask_value;
  if (classes[index].ignored && std::ranges::count(reading.ignored, reading.background) == 0)
    reading.ignored.push_back(reading.background);
  const auto drop = [index](auto& by_class) { by_class.erase(by_class.begin() + index); };
  drop(classes);
  drop(stats.class_pixels);
  drop(stats.train_pixels);
  drop(stats.places);
  if (std::ranges::all_of(classes, &ClassInfo::ignored))
    throw InputError("--multilabel needs a class that is neither the background nor ignored");
}

class Multilabel final : public MaskTargets {
 public:
  void scan_contents(Scanner& scanner) const override {
    MaskTargets::scan_contents(scanner);
    Dataset& dataset = scanner.dataset();
    drop_background(dataset);
    dataset.stats.pixels = 0;
    for (int64_t i = 0; i < dataset.size(); ++i)
      dataset.stats.pixels += dataset.item(i).drawn
                                  ? dataset.item(i).extent.pixels()
                                  : scanner.file(Side::kTarget, i).info.extent.pixels();
  }

  void place(const Packer& packer, const Request& request, Packer::Slot& slot) const override {
    MaskTargets::place(packer, request, slot);
    slot.end += class_bytes(class_count(packer.dataset())) * slot.input.entry.extent.pixels();
  }

  void pack(Packer& packer, const Request& request, const Packer::Slot& slot) const override {
    packer.copy_levels(request, Side::kInput, slot);
    const Dataset& dataset = packer.dataset();
    const Item& item = dataset.item(request.item);
    const Rect& part = slot.input.part;
    std::byte* const planes = slot.memory + slot.input.entry.mask;
    const int64_t pitch = 1 + class_bytes(class_count(dataset));
    if (item.drawn && !dataset.all_drawn) {  // Its mask is missing.
      std::fill_n(planes, pitch * part.extent().pixels(), std::byte{});
      return;
    }
    Rows pixels = rows_of(packer.store().read_mask(item, part));
    if (!item.drawn) {
      const Labeller labeller(dataset.stats.labelling.with_background());
      pixels =
          to_class_bits(labeller.labels(std::move(pixels), item.target.path), class_count(dataset));
    }
    for (int64_t y = 0; y < part.h; ++y) {
      const std::byte* row = pixels->next_row();
      for (int64_t plane = 0; plane < pitch; ++plane) {
        std::byte* const to = planes + (plane * part.h + y) * part.w;
        for (int64_t x = 0; x < part.w; ++x) to[x] = row[x * pitch + plane];
      }
    }
  }

  void unpack(const StagedBatch& staged, Interval images, Batch& batch) const override {
    batch.targets = staged.make_class_bits(images, class_bytes(class_count(staged.dataset())));
  }

  Pictures pictures(const Dataset& dataset, const Item& /*item*/,
                    const Batch& batch) const override {
    const std::vector<uint8_t> bits = batch.targets.read<uint8_t>();
    const int64_t pitch = batch.targets.channels();
    const std::vector<std::filesystem::path> folders =
        class_folders(dataset.stats.labelling.classes);
    Pictures all;
    for (int64_t c = 0; c < std::ssize(folders); ++c) {
      Raster& picture = all.emplace_back(folders[c], Raster{{batch.targets.extent()}}).second;
      for (int64_t i = 0; i < std::ssize(picture.pixels); ++i)
        picture.pixels[i] =
            static_cast<std::byte>((bits[i * pitch + c / kPackSize] >> c % kPackSize & 1) * 255);
    }
    return all;
  }
};

}  // namespace

const Targets& multilabel_targets() {
  static const Multilabel targets;
  return targets;
}

}  // namespace unet::data
