#include "data/load/read_ahead.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/span.h"

namespace unet::data {
namespace {

/// One is being sent while two are read. With these and two on the device, the slot that is
/// refilled after step k is queued was sent once step k − 3 ended, so the host does not wait for
/// it.
constexpr int64_t kHostSlots = 3;

}  // namespace

ReadAhead::ReadAhead(Context& context, const Options& options)
    : context_(context),
      upload_(context.device()),
      readers_(static_cast<int>(std::min<int64_t>(context.device().options().threads,
                                                  (kHostSlots - 1) * options.max_items))) {
  const bool real = context.device().runs_kernels();
  for (int64_t i = 0; i < kHostSlots; ++i)
    host_.emplace_back(context.device(), real ? options.capacity : 0);
  for (int64_t i = 0; i < options.device_slots; ++i) {
    // Whatever the compute stream last did with this memory comes before the first upload.
    context.stream().record(staged_.emplace_back(context, options.capacity).consumed);
  }
}

void ReadAhead::start(int64_t batches, Read read) {
  for (HostSlot& slot : host_) {
    for (const std::future<void>& job : std::exchange(slot.reading, {})) job.wait();
  }
  batches_ = batches;
  read_ = std::move(read);
  next_ = 0;
  waited_seconds_ = 0;
  for (int64_t batch = 0; batch < kHostSlots - 1; ++batch) read_ahead(batch);
}

void ReadAhead::read_ahead(int64_t batch) {
  if (batch >= batches_) return;
  HostSlot& slot = host_slot(batch);
  slot.sent.synchronize();

  const bool real = context_.device().runs_kernels();
  Reading reading = read_(batch, real ? slot.memory.as<std::byte>() : nullptr);
  slot.items = reading.items;
  slot.bytes = std::move(reading.bytes);
  for (std::function<void()>& job : reading.jobs)
    slot.reading.push_back(readers_.submit(std::move(job)));
}

ReadAhead::Sent ReadAhead::send() {
  const Span span(context_.stream(), "waiting for data");
  const int64_t index = next_++;
  HostSlot& host = host_slot(index);
  const auto start = std::chrono::steady_clock::now();
  for (const std::future<void>& job : host.reading) job.wait();
  waited_seconds_ +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  for (std::future<void>& job : std::exchange(host.reading, {})) job.get();

  context_.stream().record(staged_[in_use_].consumed);
  in_use_ = (in_use_ + 1) % staged_.size();
  const DeviceSlot& staged = staged_[in_use_];
  Sent sent{staged.memory.slice(0, Shape::vector(host.bytes())), host.items};
  upload_.wait(staged.consumed);
  upload_.upload(host.memory.as<void>(), sent.packed.mutable_view());
  upload_.record(host.sent);

  context_.stream().wait(host.sent);
  read_ahead(index + kHostSlots - 1);
  return sent;
}

}  // namespace unet::data
