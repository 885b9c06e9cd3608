// Classification: a label for each image. A packed batch's header has the labels, and then the
// seeds of the images' dropout, all I64.
#include "data/discover/unpaired.h"
#include "data/scan/class_counts.h"
#include "data/targets/targets.h"

namespace unet::data {
namespace {

Tensor numbers_in(const StagedBatch& staged, int64_t first, Shape shape) {
  Tensor copy = Tensor::empty(staged.context(), shape, DType::kI64);
  const std::byte* const start = staged.header().data + first * size_of(DType::kI64);
  staged.context().stream().copy({start, shape, DType::kI64}, copy.mutable_view());
  return copy;
}

class Labels final : public Targets {
 public:
  void find(const DataOptions& options, Dataset& dataset, const Notice& warn) const override {
    find_classified(options, dataset, warn);
  }

  void scan_headers(Scanner& scanner) const override { scanner.add_images(Side::kInput); }

  void scan_contents(Scanner& scanner) const override {
    scanner.require_no_faults();
    count_images(scanner.dataset(), scanner.warn());
  }

  int64_t header_bytes() const override { return 2 * size_of(DType::kI64); }

  void pack(Packer& packer, const Request& request, const Packer::Slot& slot) const override {
    slot.put_in_header(slot.index, packer.dataset().item(request.item).label);
    slot.put_in_header(slot.items + slot.index, request.item_seed);
    packer.copy_levels(request, Side::kInput, slot);
  }

  Tensor unpack_labels(const StagedBatch& staged) const override {
    return numbers_in(staged, 0, {staged.size(), 1, 1, 1});
  }

  void unpack(const StagedBatch& staged, Interval images, Batch& batch) const override {
    batch.seeds = numbers_in(staged, staged.size() + images.first, Shape::vector(images.size()));
  }

  Pictures pictures(const Dataset& /*dataset*/, const Item& item,
                    const Batch& batch) const override {
    const Extent size = batch.images.extent();
    return {
        {"", Raster::of(size, 1, std::vector(size.pixels(), static_cast<uint8_t>(item.label)))}};
  }
};

}  // namespace

const Targets& label_targets() {
  static const Labels targets;
  return targets;
}

}  // namespace unet::data
