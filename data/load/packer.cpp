#include "data/load/packer.h"

#include <algorithm>

#include "data/targets/targets.h"

namespace unet::data {

Packer::Packer(const Dataset& dataset)
    : dataset_(dataset), targets_(targets_of(dataset.task)), store_(dataset) {}

int64_t Packer::header_bytes(int64_t items) const {
  return table_bytes(items) + items * targets_.header_bytes();
}

// No item has over four times the network's pixels, so little is lost by taking the largest each
// time.
int64_t Packer::capacity(int64_t items) const {
  int64_t largest = 0;
  for (int64_t index = 0; index < dataset_.size(); ++index)
    largest = std::max(largest, filled({}, central_request(dataset_, index)).end);
  return header_bytes(items) + items * largest;
}

Packer::Slot Packer::filled(Slot slot, const Request& request) const {
  slot.input = place(request, Side::kInput, slot.end);
  targets_.place(*this, request, slot);
  slot.end = round_up(slot.end, 2);
  return slot;
}

Packer::Picture Packer::place(const Request& request, Side side, int64_t& end) const {
  const Item& item = dataset_.item(request.item);
  const int64_t scale = side == Side::kTarget ? dataset_.stats.scale : 1;
  const Rect window = request.window * scale;
  const Rect part = window.within(store_.canvas(item, side).extent());
  kernels::PackedItem entry{
      .image = round_up(end, 2),
      .extent = part.extent(),
      .wide = item.file(side).wide,
      .window = {window.top - part.top, window.left - part.left, window.h, window.w},
      .scored = request.scored * scale,
      .augmentation = request.augmentation};
  if (dataset_.makes_inputs) {  // Then the host has to frame the target, to make the input of it.
    entry.extent = dataset_.stats.framing.size * scale;
    entry.window = Rect::all(entry.extent);
  }
  end = entry.image + entry.extent.pixels() * dataset_.stats.format.bands * (entry.wide ? 2 : 1);
  return {part, entry};
}

Packer::BatchLayout Packer::lay_out(std::span<const Request> requests, std::byte* memory) {
  const int64_t items = std::ssize(requests);
  BatchLayout layout{header_bytes(items)};
  for (int64_t n = 0; n < items; ++n) {
    const Slot slot = filled({memory, n, items, layout.bytes}, requests[n]);
    layout.bytes = slot.end;
    if (memory == nullptr) continue;
    std::memcpy(memory + table_bytes(n), &slot.input.entry, sizeof slot.input.entry);
    layout.jobs.emplace_back(
        [this, request = requests[n], slot] { targets_.pack(*this, request, slot); });
  }
  return layout;
}

void Packer::copy_levels(const Request& request, Side side, const Slot& slot) {
  const auto& [part, entry] = side == Side::kInput ? slot.input : slot.target;
  std::ranges::copy(store_.read_levels(dataset_.item(request.item), side, part).pixels,
                    slot.memory + entry.image);
}

}  // namespace unet::data
