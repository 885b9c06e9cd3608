#include "data/load/loader.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "core/span.h"
#include "data/image/canvas.h"
#include "kernels/cast.h"

namespace unet::data {
namespace {

/// One is being sent while two are read. With these and two on the device, the slot that is
/// refilled after step k is queued was sent once step k − 3 ended, so the host does not wait for
/// it.
constexpr int64_t kHostSlots = 3;
constexpr int64_t kDeviceSlots = 2;

}  // namespace

Loader::Loader(Context& context, const Dataset& dataset, int64_t max_items)
    : context_(context),
      dataset_(dataset),
      packer_(dataset),
      normalization_(dataset.stats.normalization.on(context)),
      upload_(context.device()),
      readers_(static_cast<int>(
          std::min<int64_t>(context.device().options().threads, (kHostSlots - 1) * max_items))) {
  const int64_t capacity = packer_.capacity(max_items);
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
  const bool real = context_.device().runs_kernels();
  Packer::BatchLayout layout =
      packer_.lay_out(requests, real ? slot.memory.as<std::byte>() : nullptr);
  slot.items = std::ssize(requests);
  slot.bytes = layout.bytes;
  for (std::function<void()>& job : layout.jobs)
    slot.reading.push_back(readers_.submit(std::move(job)));
}

StagedBatch::Contents Loader::send(Extent size, std::shared_ptr<const RowPartition> partition) {
  const Span span(context_.stream(), "waiting for data");
  const int64_t index = next_++;
  HostSlot& host = host_slot(index);
  const auto start = std::chrono::steady_clock::now();
  for (const std::future<void>& job : host.reading) job.wait();
  waited_seconds_ +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  for (std::future<void>& job : std::exchange(host.reading, {})) job.get();

  context_.stream().record(staged_[in_use_].consumed);
  in_use_ = (in_use_ + 1) % kDeviceSlots;
  const DeviceSlot& staged = staged_[in_use_];
  const Tensor packed = staged.memory.slice(0, Shape::vector(host.bytes));
  upload_.wait(staged.consumed);
  upload_.upload(host.memory.as<void>(), packed.mutable_view());
  upload_.record(host.sent);

  context_.stream().wait(host.sent);
  const Shape shape{host.items, size.h, size.w, dataset_.stats.format.bands};
  read_ahead(index + kHostSlots - 1);
  return {packed, normalization_, shape, std::move(partition), pass_.augments};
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
