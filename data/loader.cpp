#include "data/loader.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "data/canvas.h"
#include "kernels/augment.h"
#include "kernels/cast.h"
#include "kernels/resize_image.h"

namespace unet::data {
namespace {

using kernels::PackedItem;

constexpr int64_t kEntryBytes = sizeof(PackedItem);
/// One is being sent while two are read. With these and two on the device, the slot that is
/// refilled after step k is queued was sent once step k − 3 began, so the host does not wait for
/// it.
constexpr int64_t kHostSlots = 3;
constexpr int64_t kDeviceSlots = 2;

int64_t level_bytes(const Dataset& dataset, const Item& item, Extent part) {
  return part.pixels() * dataset.survey.format.bands * (item.wide ? 2 : 1);
}

int64_t packed_bytes(const Dataset& dataset, const Item& item, Extent part) {
  return round_up(level_bytes(dataset, item, part) + part.pixels(), 2);
}

/// Room for any batch. No item has over four times the network's pixels, so little is lost by
/// taking the largest each time.
int64_t capacity_for(const Dataset& dataset, int64_t most_items) {
  int64_t largest = 0;
  for (int64_t index = 0; index < dataset.size(); ++index) {
    const Item& item = dataset.item(index);
    const Canvas canvas(item.extent, dataset.survey.framing);
    largest = std::max(
        largest, packed_bytes(dataset, item, canvas.centre().within(canvas.extent()).extent()));
  }
  return most_items * (kEntryBytes + largest);
}

}  // namespace

Loader::Loader(Context& context, const Dataset& dataset, int64_t most_items)
    : context_(context),
      dataset_(dataset),
      store_(*dataset.cache, dataset.survey.format, dataset.survey.framing),
      labeller_(dataset.survey.labelling.classes, dataset.survey.labelling.reading),
      normalization_(dataset.survey.normalization.on(context)),
      upload_(context.device()),
      readers_(static_cast<int>(
          std::min<int64_t>(context.device().options().threads, (kHostSlots - 1) * most_items))) {
  const int64_t capacity = capacity_for(dataset, most_items);
  const bool real = context.device().runs_kernels();
  for (int64_t i = 0; i < kHostSlots; ++i)
    host_.emplace_back(context.device(), real ? capacity : 0);
  for (int64_t i = 0; i < kDeviceSlots; ++i) {
    // Whatever the compute stream last did with this memory comes before the first upload.
    context.stream().record(staged_.emplace_back(context, capacity).consumed);
  }
}

void Loader::start(Pass pass) {
  for (HostSlot& slot : host_) {
    for (const std::future<void>& job : std::exchange(slot.reading, {})) job.wait();
  }
  pass_ = std::move(pass);
  next_ = 0;
  waited_seconds_ = 0;
  for (int64_t batch = 0; batch < kHostSlots - 1; ++batch) read_ahead(batch);
}

void Loader::read_ahead(int64_t batch) {
  if (batch >= pass_.batches) return;
  HostSlot& slot = host_slot(batch);
  slot.sent.synchronize();

  const std::vector<Request> requests = pass_.requests(batch);
  auto* table = slot.memory.as<PackedItem>();
  slot.items = std::ssize(requests);
  slot.bytes = slot.items * kEntryBytes;
  for (const Request& request : requests) {
    const Item& item = dataset_.item(request.item);
    const Rect& window = request.window;
    const Rect part = window.within(Canvas(item.extent, dataset_.survey.framing).extent());
    const PackedItem place{slot.bytes,
                           slot.bytes + level_bytes(dataset_, item, part.extent()),
                           part.extent(),
                           item.wide,
                           {window.top - part.top, window.left - part.left, window.h, window.w},
                           request.scored,
                           request.augmentation};
    slot.bytes += packed_bytes(dataset_, item, part.extent());
    if (!context_.device().runs_kernels()) continue;
    *table++ = place;
    slot.reading.push_back(readers_.submit([this, &item, part, place, &slot] {
      read_item(item, part, place, slot.memory.as<std::byte>());
    }));
  }
}

void Loader::read_item(const Item& item, const Rect& part, const PackedItem& place,
                       std::byte* memory) {
  std::ranges::copy(store_.read_levels(item, part).pixels, memory + place.image);
  const Rows labels = labeller_.labels(rows_of(store_.read_mask(item, part)), item.mask.path);
  for (int64_t y = 0; y < part.h; ++y)
    std::copy_n(labels->next_row(), part.w, memory + place.mask + y * part.w);
}

Batch Loader::next(Extent size) {
  const int64_t index = next_++;
  HostSlot& host = host_slot(index);
  const auto start = std::chrono::steady_clock::now();
  for (const std::future<void>& job : host.reading) job.wait();
  waited_seconds_ +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  for (std::future<void>& job : std::exchange(host.reading, {})) job.get();

  DeviceSlot& staged = staged_[index % kDeviceSlots];
  const Tensor packed = staged.memory.slice(0, Shape::vector(host.bytes));
  upload_.wait(staged.consumed);
  upload_.upload(host.memory.as<void>(), packed.mutable_view());
  upload_.record(host.sent);

  context_.stream().wait(host.sent);
  Batch batch = make_batch(packed, {host.items, size.h, size.w, dataset_.survey.format.bands});
  context_.stream().record(staged.consumed);

  read_ahead(index + kHostSlots - 1);
  return batch;
}

Batch Loader::make_batch(const Tensor& packed, Shape shape) const {
  const auto empty = [&](DType dtype) {
    return Batch{Tensor::empty(context_, shape, dtype),
                 Tensor::empty(context_, shape.with_channels(1), DType::kU8)};
  };
  Stream& stream = context_.stream();
  Batch batch = empty(context_.activation_dtype());
  const Batch resized = pass_.augments ? empty(DType::kF32) : batch;
  kernels::resize_images(stream, packed.view(),
                         pass_.augments ? ConstView() : normalization_.view(),
                         resized.images.mutable_view());
  kernels::resize_masks(stream, packed.view(), resized.labels.mutable_view());
  if (pass_.augments) {
    kernels::augment(stream, packed.slice(0, Shape::vector(shape.n * kEntryBytes)).view(),
                     resized.images.view(), resized.labels.view(), normalization_.view(),
                     batch.images.mutable_view(), batch.labels.mutable_view());
  }
  return batch;
}

Raster picture_of(const Tensor& images, int64_t n, const Normalization& normalization) {
  const Shape shape = images.shape().with_batch(1);
  const Tensor wide = Tensor::empty(images.context(), shape, DType::kF32);
  kernels::cast(images.context().stream(), images.view().part(n * shape.pixels(), shape),
                wide.mutable_view());
  const std::vector<float> stored = wide.read<float>();

  Raster levels{{shape.extent(), shape.c}};
  for (int64_t i = 0; i < std::ssize(levels.pixels); ++i) {
    const int64_t band = i % shape.c;
    const float level =
        stored[i / shape.c * wide.view().pitch + band] * normalization.deviation[band] +
        normalization.mean[band];
    levels.pixels[i] = static_cast<std::byte>(std::lround(255 * std::clamp(level, 0.0F, 1.0F)));
  }
  return Raster::read(*to_picture(rows_of(std::move(levels))));
}

}  // namespace unet::data
