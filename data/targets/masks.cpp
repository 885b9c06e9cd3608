#include "data/targets/masks.h"

#include <algorithm>

#include "core/error.h"
#include "core/format.h"
#include "data/discover/advice.h"
#include "data/discover/class_list_file.h"
#include "data/discover/paired.h"
#include "data/image/drawn_mask.h"
#include "data/scan/class_counts.h"
#include "data/scan/inherited_classes.h"
#include "data/scan/sizing.h"
#include "data/shapes/exports.h"
#include "kernels/augment.h"
#include "kernels/resize_image.h"

namespace unet::data {
namespace {

void read_mask_headers(Scanner& scanner) {
  scanner.pass(Side::kTarget, [&](int64_t index, Item& item, Scanner::File& one) {
    const Scanner::File& image = scanner.file(Side::kInput, index);
    if (!item.drawn) {
      one.info = header_of(open_mask(item.target.path, item.target.pages));
    } else {
      const Extent made_on = item.drawn->made_on();
      one.info = {made_on.pixels() > 0 ? made_on : item.extent};
    }
    const Extent mask = one.info.extent;
    if (!image.sound() || has_same_aspect(item.extent, mask)) return;
    if (image.info.orientation >= 5 && has_same_aspect({item.extent.w, item.extent.h}, mask)) {
      throw InputError(
          "{}: its EXIF tag turns it to {}, another aspect ratio than its mask's, {}; remove the "
          "tag, or turn the mask",
          item.image.path.string(), item.extent, mask);
    }
    if (item.drawn) {
      throw InputError(
          "{}: its size, {}, has another aspect ratio than {}, on which its labels in {} were made",
          item.image.path.string(), item.extent, mask, item.target.path.string());
    }
  });
  scanner.match_targets();
}

void warn_of_sizes(Scanner& scanner) {
  const Dataset& dataset = scanner.dataset();
  const auto mask = [&](int64_t i) -> const RasterInfo& {
    return scanner.file(Side::kTarget, i).info;
  };
  scanner.warn_of_first(
      [&](int64_t i) {
        return scanner.is_sound_pair(i) && mask(i).extent != dataset.item(i).extent;
      },
      [&](int64_t i) {
        const Item& item = dataset.item(i);
        if (item.drawn) {
          return fmt::format("{} is {} but was labelled at {}; such labels are scaled to fit",
                             item.image.path.string(), item.extent, mask(i).extent);
        }
        return fmt::format("{} is {} but its image is {}; such masks are scaled to fit",
                           item.target.path.string(), mask(i).extent, item.extent);
      });
  // After a quarter turn, a size that fits shows that the labels were made on the upright image.
  scanner.warn_of_first(
      [&](int64_t i) {
        const Item& item = dataset.item(i);
        const int turn = scanner.file(Side::kInput, i).info.orientation;
        const bool size_tells = turn >= 5 && item.extent.h != item.extent.w &&
                                (!item.drawn || item.drawn->made_on().pixels() > 0);
        return scanner.is_sound_pair(i) && turn != 1 && mask(i).orientation == 1 && !size_tells &&
               !item.target.path.empty();
      },
      [&](int64_t i) {
        return fmt::format(
            "{} is turned by its EXIF tag, and its mask is not; if they do not match in "
            "--dump-items, remove the tag",
            dataset.item(i).image.path.string());
      });
}

void warn_of_default_size(Scanner& scanner) {
  constexpr int64_t kMaxQuietFactor = 3;
  const DataOptions& options = scanner.options();
  const Extent size = scanner.dataset().stats.framing.size;
  if (options.size || options.resize) return;
  const auto& items = scanner.dataset().train;
  const auto is_large = [&](const Item& item) {
    return item.extent.pixels() > (size * kMaxQuietFactor).pixels();
  };
  if (2 * std::ranges::count_if(items, is_large) < std::ssize(items)) return;
  const Item& item = *std::ranges::find_if(items, is_large);
  scanner.warn()(
      fmt::format("images such as {} are squished from {} to {}, which loses fine detail; pass a "
                  "larger --size, or --resize tile",
                  item.image.path.string(), item.extent, size));
}

/// Shapes in other units than their image's all miss it.
void check_shapes_show(Scanner& scanner, std::span<const ScannedMask> masks) {
  const Dataset& dataset = scanner.dataset();
  const auto has_shapes = [&](int64_t i) {
    return dataset.item(i).drawn && dataset.item(i).drawn->has_shapes();
  };
  const auto is_blank = [&](int64_t i) {
    const std::vector<MaskHistogram::Use>& uses = masks[i].histogram.colours;
    return has_shapes(i) && uses.size() == 1 &&
           uses[0].pixel.value == dataset.item(i).drawn->classes().background();
  };
  const auto text = [&](int64_t i) {
    return fmt::format(
        "{}: none of its shapes covers a pixel of {}; check their units, and for GeoJSON its crs",
        dataset.item(i).target.path.string(), dataset.item(i).image.path.string());
  };
  int64_t blank = -1;
  bool any_show = false;
  for (int64_t i = 0; i < dataset.size(); ++i) {
    if (is_blank(i)) blank = i;
    any_show = any_show || (has_shapes(i) && !is_blank(i));
  }
  if (blank >= 0 && !any_show) throw InputError("{}", text(blank));
  scanner.warn_of_first(is_blank, text);
}

/// Masks may well have another class than 0 for the background.
void check_missing_masks(const Dataset& dataset, std::span<const ScannedMask> files,
                         const Notice& warn) {
  const Labelling& labelling = dataset.stats.labelling;
  const Labeller labeller(labelling);
  std::vector<int64_t> pixels(labelling.classes.size());
  for (const ScannedMask& mask : files) {
    for (const auto& [stored, use] : mask.stored(labelling.reading)) {
      if (const std::optional<int> index = labeller.class_of(stored)) pixels[*index] += use->pixels;
    }
  }
  const auto commonest = std::ranges::max_element(pixels) - pixels.begin();
  const int background = background_among(dataset.codes.names).value_or(0);
  if (commonest == background) return;
  warn(
      fmt::format("an image with no mask is all of the class {}, though masks such as {} are "
                  "mostly {}; if that is wrong, name a class `background` with --codes",
                  labelling.classes[background].name, files[0].path.string(),
                  labelling.classes[commonest].name));
}

}  // namespace

void MaskTargets::find(const DataOptions& options, Dataset& dataset, const Notice& warn) const {
  dataset.codes = find_codes(options, warn);
  Dataset of_shapes = dataset;
  if (!find_pairs(options, dataset, warn)) {
    if (!find_shapes(options, dataset, warn)) throw InputError("{}", advise_on_masks(options));
    return;
  }
  // A stray mask may lie among images that have shapes.
  const int64_t with_mask = std::ranges::count_if(
      dataset.train, [](const Item& item) { return !item.target.path.empty(); });
  if (2 * with_mask >= std::ssize(dataset.train) + std::ssize(dataset.faults)) return;
  try {
    if (find_shapes(options, of_shapes, warn) && of_shapes.size() > with_mask)
      dataset = std::move(of_shapes);
  } catch (const InputError&) {
    // Reported instead are the masks' own faults.
  }
}

void MaskTargets::scan_headers(Scanner& scanner) const {
  scanner.add_images(Side::kInput);
  read_mask_headers(scanner);
  warn_of_sizes(scanner);
}

void MaskTargets::scan_contents(Scanner& scanner) const {
  scan_masks(scanner, scanner.options().ignore);
}

void MaskTargets::scan_masks(Scanner& scanner, const std::vector<std::string>& ignore) {
  Dataset& dataset = scanner.dataset();
  ItemStore store(dataset);
  std::vector<ScannedMask> masks(dataset.size());
  const auto visit = [&](int64_t index, Item& item, Scanner::File& /*file*/) {
    if (item.drawn && !scanner.file(Side::kInput, index).sound()) return;
    masks[index] = {item.mask_path(), store.scan_mask(item), item.drawn != nullptr};
  };
  scanner.pass(Side::kTarget, visit, true);

  // Beside files, drawn masks are those that are missing, and say nothing of how values are read.
  const auto decides = [&](const ScannedMask& mask) {
    return !mask.path.empty() && mask.drawn == dataset.all_drawn;
  };
  const bool all_decide = std::ranges::all_of(masks, decides);
  std::vector<ScannedMask> some;
  if (!all_decide) std::ranges::copy_if(masks, std::back_inserter(some), decides);
  const std::vector<ScannedMask>& deciding = all_decide ? masks : some;

  std::vector<std::string> faults = scanner.faults();
  if (!deciding.empty()) {
    dataset.stats.labelling =
        choose_labelling(deciding, dataset.codes, ignore, faults, scanner.warn());
  }
  if (!faults.empty()) throw BadFiles(std::move(faults));
  if (!all_decide) check_missing_masks(dataset, some, scanner.warn());
  inherit_classes(dataset, scanner.options(), !all_decide);
  check_shapes_show(scanner, masks);
  warn_of_default_size(scanner);
  count_pixels(dataset, masks, scanner.warn());
}

void MaskTargets::place(const Packer& /*packer*/, const Request& /*request*/,
                        Packer::Slot& slot) const {
  slot.input.entry.mask = slot.end;
  slot.end += slot.input.entry.extent.pixels();
}

void MaskTargets::pack(Packer& packer, const Request& request, const Packer::Slot& slot) const {
  packer.copy_levels(request, Side::kInput, slot);
  const Item& item = packer.dataset().item(request.item);
  const Labelling& labelling = packer.dataset().stats.labelling;
  const Rect& part = slot.input.part;
  const Rows labels = Labeller(item.drawn ? labelling.numbered() : labelling)
                          .labels(rows_of(packer.store().read_mask(item, part)), item.mask_path());
  for (int64_t y = 0; y < part.h; ++y)
    std::copy_n(labels->next_row(), part.w, slot.memory + slot.input.entry.mask + y * part.w);
}

Tensor MaskTargets::unpack_labels(const StagedBatch& staged) const {
  return staged.make_labels(staged.inputs(),
                            staged.augments() ? kernels::augment_masks : kernels::resize_masks);
}

Targets::Pictures MaskTargets::pictures(const Dataset& /*dataset*/, const Item& /*item*/,
                                        const Batch& batch) const {
  return {{"", Raster::of(batch.labels.extent(), 1, batch.labels.read<uint8_t>())}};
}

const Targets& mask_targets() {
  static const MaskTargets targets;
  return targets;
}

}  // namespace unet::data
