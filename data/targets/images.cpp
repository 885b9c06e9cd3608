// Restoration: a good image for each input, or only good images, of which the inputs are made. A
// packed batch has a second table of items for them, whose offsets count from its own start.
#include <algorithm>

#include "core/error.h"
#include "core/format.h"
#include "data/discover/advice.h"
#include "data/discover/paired.h"
#include "data/discover/unpaired.h"
#include "data/image/degrade.h"
#include "data/image/reduce.h"
#include "data/load/loader.h"
#include "data/scan/sizing.h"
#include "data/targets/targets.h"
#include "kernels/resize_image.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

/// Whether a set to be restored has only good images.
bool is_unpaired(const DataOptions& options, const Notice& warn) {
  const bool paired = has_pairs(options);
  const fs::path& folder = options.images.empty() ? options.root : options.images;
  if (paired && options.degradations.any())
    throw InputError("{} has inputs of its own; --degrade makes them of one folder of good images",
                     folder.string());
  if (paired || !fs::exists(folder)) return !paired;

  const bool makes_inputs = options.scale > 1 || options.degradations.any();
  const std::optional<PairAdvice> advice = advise_on_pairs(folder, options.scale);
  if (advice && (advice->is_sure || !makes_inputs)) {
    throw InputError("{} holds pairs, and not only good images; pass {}{}", folder.string(),
                     advice->options,
                     advice->is_sure ? "" : ", or the reverse if the first are the good ones");
  }
  if (advice) {
    warn(
        fmt::format("all images in {} are taken as good ones, though its folders have the same "
                    "names in them; if those are pairs, pass {}",
                    folder.string(), advice->options));
  }
  if (makes_inputs) return true;
  throw InputError(
      "{} has no images/ beside targets/; name two folders with --images and --targets, or if "
      "all its images are good ones, make the inputs with --scale or --degrade",
      folder.string());
}

void choose_scale(Scanner& scanner) {
  Dataset& dataset = scanner.dataset();
  const int64_t asked = scanner.options().scale;
  const auto stored = [&](Side side, int64_t index) {
    return scanner.file(side, index).info.extent;
  };
  std::vector<int64_t> scales;
  for (int64_t i = 0; i < dataset.size(); ++i) {
    if (scanner.is_sound_pair(i))
      scales.push_back(scale_between(stored(Side::kInput, i), stored(Side::kTarget, i)));
  }
  std::ranges::sort(scales);
  const int64_t scale = dataset.stats.scale =
      scales.empty() ? std::max<int64_t>(asked, 1) : scales[scales.size() / 2];
  if (scale > kMaxScale || (asked > 0 && asked != scale)) {
    throw InputError("the targets, such as {}, are {} times the size of their inputs, but {}",
                     dataset.train[0].target.path.string(), scale,
                     asked > 0 ? fmt::format("--scale is {}", asked)
                               : fmt::format("the limit is {}", kMaxScale));
  }

  scanner.pass(Side::kTarget, [&](int64_t index, Item& item, Scanner::File& one) {
    item.extent = input_extent(stored(Side::kInput, index), one.info.extent, scale);
    if (item.extent.pixels() > 0) return;
    item.extent = {1, 1};
    throw InputError("{}: it is {}, too few pixels for a scale of {}", item.target.path.string(),
                     one.info.extent, scale);
  });
  scanner.warn_of_first(
      [&](int64_t i) {
        const Extent input = stored(Side::kInput, i);
        const Extent taken = dataset.item(i).extent;
        return scanner.is_sound_pair(i) &&
               std::max(std::abs(input.h - taken.h), std::abs(input.w - taken.w)) > 1;
      },
      [&](int64_t i) {
        return fmt::format(
            "{} is {} but its target is {}; such inputs are resampled to a scale of {}",
            dataset.item(i).image.path.string(), stored(Side::kInput, i), stored(Side::kTarget, i),
            scale);
      });
}

void make_input_of_target(Packer& packer, const Request& request, const Packer::Slot& slot) {
  const Dataset& dataset = packer.dataset();
  const Rect window = request.window * dataset.stats.scale;
  const Rect& part = slot.target.part;
  Raster good = resample(
      *rows_of(packer.store().read_levels(dataset.item(request.item), Side::kTarget, part)),
      {window.top - part.top, window.left - part.left, window.h, window.w},
      slot.target.entry.extent, Filter::triangle());
  std::ranges::copy(good.pixels, slot.memory + slot.target.entry.image);
  const Raster input = degrade(rows_of(std::move(good)), dataset.stats.scale, dataset.degradations,
                               Random(request.item_seed));
  std::ranges::copy(input.pixels, slot.memory + slot.input.entry.image);
}

class Images final : public Targets {
 public:
  void find(const DataOptions& options, Dataset& dataset, const Notice& warn) const override {
    if (options.labels.missing_masks == MissingMasks::kBackground)
      throw InputError("--missing-masks background does not go with --task restore; skip does");
    if (is_unpaired(options, warn)) return find_good_images(options, dataset);
    find_pairs(options, dataset, warn);
  }

  void scan_headers(Scanner& scanner) const override {
    if (!scanner.dataset().makes_inputs) scanner.add_images(Side::kInput);
    scanner.add_images(Side::kTarget);
    scanner.match_targets();
    choose_scale(scanner);
  }

  // Resampling would blur what is to be restored.
  ResizeMode default_resize(bool images_exceed_size) const override {
    return images_exceed_size ? ResizeMode::kTile : ResizeMode::kSquish;
  }
  AugmentationSet default_augmentations() const override {
    return AugmentationSet::of({AugmentationKind::kFlip});
  }

  int64_t header_bytes() const override { return Packer::table_bytes(1); }

  void place(const Packer& packer, const Request& request, Packer::Slot& slot) const override {
    slot.target = packer.place(request, Side::kTarget, slot.end);
  }

  void pack(Packer& packer, const Request& request, const Packer::Slot& slot) const override {
    kernels::PackedItem entry = slot.target.entry;
    entry.image -= Packer::table_bytes(slot.items);
    slot.put_in_header(slot.index, entry);
    if (packer.dataset().makes_inputs) return make_input_of_target(packer, request, slot);
    for (const Side side : {Side::kInput, Side::kTarget}) packer.copy_levels(request, side, slot);
  }

  // They only say which pixels count.
  Tensor unpack_labels(const StagedBatch& staged) const override {
    return staged.make_labels(staged.header(), kernels::resize_masks);
  }

  void unpack(const StagedBatch& staged, Interval images, Batch& batch) const override {
    batch.targets = staged.make_images(staged.header(), images, 1);
  }

  Pictures pictures(const Dataset& dataset, const Item& /*item*/,
                    const Batch& batch) const override {
    return {{"", picture_of(batch.targets, 0, dataset.stats.normalization)}};
  }
};

}  // namespace

const Targets& image_targets() {
  static const Images targets;
  return targets;
}

}  // namespace unet::data
