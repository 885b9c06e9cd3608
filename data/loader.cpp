#include "data/loader.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

#include "data/canvas.h"
#include "kernels/augment.h"
#include "kernels/cast.h"
#include "kernels/resize_image.h"
#include "kernels/upscale.h"

namespace unet::data {
namespace {

/// One is being sent while two are read. With these and two on the device, the slot that is
/// refilled after step k is queued was sent once step k − 3 began, so the host does not wait for
/// it.
constexpr int64_t kHostSlots = 3;
constexpr int64_t kDeviceSlots = 2;

}  // namespace

Loader::Loader(Context& context, const Dataset& dataset, int64_t most_items)
    : context_(context),
      dataset_(dataset),
      packer_(dataset),
      normalization_(dataset.survey.normalization.on(context)),
      upload_(context.device()),
      readers_(static_cast<int>(
          std::min<int64_t>(context.device().options().threads, (kHostSlots - 1) * most_items))) {
  const int64_t capacity = packer_.capacity(most_items);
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
  Packer::Plan plan = packer_.plan(requests, real ? slot.memory.as<std::byte>() : nullptr);
  slot.items = std::ssize(requests);
  slot.bytes = plan.bytes;
  for (std::function<void()>& job : plan.jobs)
    slot.reading.push_back(readers_.submit(std::move(job)));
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
  Stream& stream = context_.stream();
  const int64_t table = Packer::table_bytes(shape.n);
  const auto from = [&](int64_t start) {
    return packed.slice(start, Shape::vector(packed.channels() - start));
  };
  if (dataset_.task == Task::kClassify) {
    const auto numbers = [&](int64_t start, Shape as) {
      Tensor copy = Tensor::empty(context_, as, DType::kI64);
      stream.copy({from(start).view().data, as, DType::kI64}, copy.mutable_view());
      return copy;
    };
    return {.images = make_images(packed, shape, 1),
            .labels = numbers(table, {shape.n, 1, 1, 1}),
            .seeds = numbers(table + shape.n * size_of(DType::kI64), Shape::vector(shape.n))};
  }

  const Tensor labels = Tensor::empty(context_, shape.with_channels(1), DType::kU8);
  if (dataset_.task == Task::kRestore) {
    kernels::resize_masks(stream, from(table).view(), labels.mutable_view());
    return {make_images(packed, shape, dataset_.survey.scale), labels,
            make_images(from(table), shape, 1)};
  }
  kernels::resize_masks(stream, packed.view(), labels.mutable_view());
  const Tensor moved =
      pass_.augments ? Tensor::empty(context_, labels.shape(), DType::kU8) : labels;
  return {make_images(packed, shape, 1, labels, moved), moved};
}

Tensor Loader::make_images(const Tensor& packed, Shape shape, int64_t scale, const Tensor& labels,
                           const Tensor& moved_labels) const {
  Stream& stream = context_.stream();
  Tensor images = Tensor::empty(context_, shape, context_.activation_dtype());
  const Tensor plain = pass_.augments ? Tensor::empty(context_, shape, DType::kF32) : images;
  const ConstView normalization = pass_.augments ? ConstView() : normalization_.view();
  if (scale == 1) {
    kernels::resize_images(stream, packed.view(), normalization, plain.mutable_view());
  } else {
    const Tensor small =
        Tensor::empty(context_, shape.with_extent(shape.extent() / scale), DType::kF32);
    kernels::resize_images(stream, packed.view(), {}, small.mutable_view());
    kernels::upscale(stream, small.view(), normalization, plain.mutable_view());
  }
  if (pass_.augments) {
    kernels::augment(stream, packed.slice(0, Shape::vector(Packer::table_bytes(shape.n))).view(),
                     plain.view(), labels.view(), normalization_.view(), images.mutable_view(),
                     moved_labels.mutable_view());
  }
  return images;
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
