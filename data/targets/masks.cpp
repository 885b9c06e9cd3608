// Segmentation: a mask for each image, whose labels follow the image's pixels in a packed batch.
#include <algorithm>

#include "core/error.h"
#include "core/format.h"
#include "data/discover/paired.h"
#include "data/image/mask.h"
#include "data/scan/class_counts.h"
#include "data/targets/targets.h"
#include "kernels/augment.h"
#include "kernels/resize_image.h"

namespace unet::data {
namespace {

/// One line without a number makes names of all the others, numbers and all.
void warn_of_broken_table(const Codes& codes, const std::filesystem::path& path,
                          const Notice& warn) {
  const auto is_row = [](const std::string& name) {
    return name.find_first_of(",;\t") != std::string::npos &&
           name.find_first_of("0123456789") != std::string::npos;
  };
  if (codes.form != Codes::kNames ||
      2 * std::ranges::count_if(codes.names, is_row) < std::ssize(codes.names))
    return;
  warn(
      fmt::format("{} looks like a table, but not every line is a name with a whole number or a "
                  "colour, so whole "
                  "lines such as '{}' are taken as the names of 0, 1 and so on",
                  path.string(), *std::ranges::find_if(codes.names, is_row)));
}

class Masks final : public Targets {
 public:
  void find(const DataOptions& options, Dataset& dataset, const Notice& warn) const override {
    find_pairs(options, dataset, warn);
  }

  void find_codes(const DataOptions& options, Dataset& dataset, const Notice& warn) const override {
    const auto path = options.codes.empty() ? options.file_in_root("codes.txt") : options.codes;
    if (path.empty()) return;
    dataset.codes = read_codes(path);
    warn_of_broken_table(dataset.codes, path, warn);
  }

  void scan_headers(Scanner& scanner) const override {
    scanner.add_images(Side::kInput);
    scanner.match_targets(open_mask);
    const Dataset& dataset = scanner.dataset();
    const auto stored = [&](int64_t i) { return scanner.file(Side::kTarget, i).info.extent; };
    scanner.warn_of_first(
        [&](int64_t i) { return scanner.is_sound_pair(i) && stored(i) != dataset.item(i).extent; },
        [&](int64_t i) {
          return fmt::format("{} is {} but its image is {}; such masks are scaled to fit",
                             dataset.item(i).target.path.string(), stored(i),
                             dataset.item(i).extent);
        });
  }

  void scan_contents(Scanner& scanner) const override {
    Dataset& dataset = scanner.dataset();
    ItemStore store(dataset);
    std::vector<ScannedMask> masks(dataset.size());
    const auto visit = [&](int64_t index, Item& item, Scanner::File& /*file*/) {
      masks[index] = {item.target.path, store.scan_mask(item)};
    };
    scanner.pass(Side::kTarget, visit, true);
    std::erase_if(masks, [](const ScannedMask& mask) { return mask.path.empty(); });

    std::vector<std::string> faults = scanner.faults();
    if (!masks.empty()) {
      dataset.stats.labelling =
          choose_labelling(masks, dataset.codes, scanner.options().ignore, faults, scanner.warn());
    }
    if (!faults.empty()) throw BadFiles(std::move(faults));
    count_pixels(dataset, masks, scanner.warn());
  }

  void place(const Packer& /*packer*/, const Request& /*request*/,
             Packer::Slot& slot) const override {
    slot.input.entry.mask = slot.end;
    slot.end += slot.input.entry.extent.pixels();
  }

  void pack(Packer& packer, const Request& request, const Packer::Slot& slot) const override {
    packer.copy_levels(request, Side::kInput, slot);
    const Item& item = packer.dataset().item(request.item);
    const auto& [classes, reading] = packer.dataset().stats.labelling;
    const Labeller labeller(classes, reading);
    const Rect& part = slot.input.part;
    const Rows labels =
        labeller.labels(rows_of(packer.store().read_mask(item, part)), item.target.path);
    for (int64_t y = 0; y < part.h; ++y)
      std::copy_n(labels->next_row(), part.w, slot.memory + slot.input.entry.mask + y * part.w);
  }

  Tensor unpack_labels(const StagedBatch& staged) const override {
    return staged.make_labels(staged.inputs(),
                              staged.augments() ? kernels::augment_masks : kernels::resize_masks);
  }

  Raster picture(const Dataset& /*dataset*/, const Item& /*item*/,
                 const Batch& batch) const override {
    return Raster::of(batch.labels.extent(), 1, batch.labels.read<uint8_t>());
  }
};

}  // namespace

const Targets& mask_targets() {
  static const Masks targets;
  return targets;
}

}  // namespace unet::data
