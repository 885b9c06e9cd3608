#include "data/loader.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "core/error.h"
#include "data/decode.h"
#include "kernels/resize_image.h"

namespace unet::data {
namespace {

using kernels::PackedItem;

constexpr int64_t kBands = 3;
constexpr int64_t kEntryBytes = sizeof(PackedItem);
/// One is being sent while two are decoded. With these and two on the device, the slot that is
/// refilled after step k is queued was sent once step k − 3 began, so the host does not wait for
/// it.
constexpr int64_t kHostSlots = 3;
constexpr int64_t kDeviceSlots = 2;

int64_t packed_bytes(const Item& item) {
  return kEntryBytes + kBands * item.image_extent.pixels() + item.mask_extent.pixels();
}

/// Room for any batch. An item may be in one twice, where a batch spans two passes.
int64_t capacity_for(const Dataset& dataset, int64_t most_items) {
  std::vector<int64_t> sizes;
  for (const std::vector<Item>* part : {&dataset.train, &dataset.valid}) {
    for (const Item& item : *part) sizes.insert(sizes.end(), 2, packed_bytes(item));
  }
  std::ranges::sort(sizes, std::greater());
  sizes.resize(most_items, sizes.front());
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
}

void decode_into(const Item& item, const Labelling& labelling, const PackedItem& place,
                 uint8_t* memory) {
  const auto changed = [](const std::filesystem::path& path) {
    return InputError("{}: the file has changed since the run began", path.string());
  };
  const Image image = decode_image(item.image);
  if (image.extent != item.image_extent) throw changed(item.image);
  std::ranges::copy(image.pixels, memory + place.image.offset);

  const Mask mask = decode_mask(item.mask);
  if (mask.extent != item.mask_extent) throw changed(item.mask);
  uint8_t* out = memory + place.mask.offset;
  for (const uint16_t value : mask.values) {
    const int16_t label = labelling.label_of[value];
    if (label < 0) throw changed(item.mask);
    *out++ = static_cast<uint8_t>(label);
  }
}

}  // namespace

Loader::Loader(Context& context, const Dataset& dataset, const Options& options)
    : context_(context),
      labelling_(dataset.labelling),
      size_(options.size),
      normalization_(options.normalization.on(context)),
      upload_(context.device()),
      decoders_(static_cast<int>(std::min<int64_t>(context.device().options().threads,
                                                   (kHostSlots - 1) * options.most_items))) {
  const int64_t capacity = capacity_for(dataset, options.most_items);
  const bool real = context.device().runs_kernels();
  for (int64_t i = 0; i < kHostSlots; ++i)
    host_.emplace_back(context.device(), real ? capacity : 0);
  for (int64_t i = 0; i < kDeviceSlots; ++i) {
    // Whatever the compute stream last did with this memory comes before the first upload.
    context.stream().record(staged_.emplace_back(context, capacity).consumed);
  }
}

void Loader::start(std::span<const Item> items, std::vector<BatchIndices> batches) {
  for (HostSlot& slot : host_) {
    for (const std::future<void>& job : std::exchange(slot.decoding, {})) job.wait();
  }
  items_ = items;
  batches_ = std::move(batches);
  next_ = 0;
  for (int64_t batch = 0; batch < kHostSlots - 1; ++batch) decode_ahead(batch);
}

void Loader::decode_ahead(int64_t batch) {
  if (batch >= std::ssize(batches_)) return;
  HostSlot& slot = host_slot(batch);
  slot.sent.synchronize();

  auto* table = slot.memory.as<PackedItem>();
  slot.bytes = std::ssize(batches_[batch]) * kEntryBytes;
  for (const int64_t index : batches_[batch]) {
    const Item& item = items_[index];
    const PackedItem place{{slot.bytes, item.image_extent},
                           {slot.bytes + kBands * item.image_extent.pixels(), item.mask_extent}};
    slot.bytes += packed_bytes(item) - kEntryBytes;
    if (!context_.device().runs_kernels()) continue;
    *table++ = place;
    slot.decoding.push_back(decoders_.submit([this, &item, place, &slot] {
      decode_into(item, labelling_, place, slot.memory.as<uint8_t>());
    }));
  }
}

Batch Loader::next() {
  const int64_t index = next_++;
  const Shape shape{std::ssize(batches_.at(index)), size_.h, size_.w, kBands};
  HostSlot& host = host_slot(index);
  for (const std::future<void>& job : host.decoding) job.wait();
  for (std::future<void>& job : std::exchange(host.decoding, {})) job.get();

  DeviceSlot& staged = staged_[index % kDeviceSlots];
  const Tensor packed = staged.memory.slice(0, Shape::vector(host.bytes));
  upload_.wait(staged.consumed);
  upload_.upload(host.memory.as<void>(), packed.mutable_view());
  upload_.record(host.sent);

  Stream& stream = context_.stream();
  stream.wait(host.sent);
  Batch batch{Tensor::empty(context_, shape, context_.activation_dtype()),
              Tensor::empty(context_, shape.with_channels(1), DType::kU8)};
  kernels::resize_images(stream, packed.view(), normalization_.view(), batch.images.mutable_view());
  kernels::resize_masks(stream, packed.view(), batch.labels.mutable_view());
  stream.record(staged.consumed);

  decode_ahead(index + kHostSlots - 1);
  return batch;
}

}  // namespace unet::data
