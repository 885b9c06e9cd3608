#include "data/load/packer.h"

#include <algorithm>
#include <cstring>
#include "data/image/degrade.h"
#include "data/image/reduce.h"

namespace unet::data {

Packer::Packer(const Dataset& dataset)
    : dataset_(dataset),
      store_(dataset),
      labeller_(dataset.stats.labelling.classes, dataset.stats.labelling.reading) {}

int64_t Packer::header_bytes(int64_t items) const {
  if (dataset_.task == Task::kClassify)
    return table_bytes(items) + 2 * items * size_of(DType::kI64);
  return table_bytes(dataset_.task == Task::kRestore ? 2 * items : items);
}

// No item has over four times the network's pixels, so little is lost by taking the largest each
// time.
int64_t Packer::capacity(int64_t items) const {
  int64_t largest = 0;
  for (int64_t index = 0; index < dataset_.size(); ++index) {
    const Request request = central_request(dataset_, index);
    largest = std::max(
        largest, place(request, Side::kInput, 0).bytes + place(request, Side::kTarget, 0).bytes);
  }
  return header_bytes(items) + items * largest;
}

Packer::Picture Packer::place(const Request& request, Side side, int64_t offset) const {
  if (side == Side::kTarget && dataset_.task != Task::kRestore) return {};
  const Item& item = dataset_.item(request.item);
  const int64_t scale = side == Side::kTarget ? dataset_.stats.scale : 1;
  const Rect window = request.window * scale;
  const Rect part = window.within(store_.canvas(item, side).extent());
  kernels::PackedItem entry{
      .image = offset,
      .extent = part.extent(),
      .wide = item.file(side).wide,
      .window = {window.top - part.top, window.left - part.left, window.h, window.w},
      .scored = request.scored * scale,
      .augmentation = request.augmentation};
  if (dataset_.makes_inputs) {  // Then the host has to frame the target, to make the input of it.
    entry.extent = dataset_.stats.framing.size * scale;
    entry.window = Rect::all(entry.extent);
  }
  int64_t bytes = entry.extent.pixels() * dataset_.stats.format.bands * (entry.wide ? 2 : 1);
  if (dataset_.task == Task::kSegment) {
    entry.mask = offset + bytes;
    bytes += entry.extent.pixels();
  }
  return {part, entry, round_up(bytes, 2)};
}

Packer::BatchLayout Packer::plan(std::span<const Request> requests, std::byte* memory) {
  const int64_t items = std::ssize(requests);
  const int64_t table = table_bytes(items);
  BatchLayout plan{header_bytes(items)};
  for (int64_t n = 0; n < items; ++n) {
    const Request& request = requests[n];
    const Picture input = place(request, Side::kInput, plan.bytes);
    const Picture target = place(request, Side::kTarget, plan.bytes + input.bytes);
    plan.bytes += input.bytes + target.bytes;
    if (memory == nullptr) continue;

    const auto put = [&](int64_t start, int64_t index, const auto& value) {
      std::memcpy(memory + start + index * sizeof value, &value, sizeof value);
    };
    put(0, n, input.entry);
    if (dataset_.task == Task::kRestore) {
      kernels::PackedItem entry = target.entry;
      entry.image -= table;
      put(table, n, entry);
    } else if (dataset_.task == Task::kClassify) {
      put(table, n, dataset_.item(request.item).label);
      put(table, items + n, request.item_seed);
    }
    plan.jobs.emplace_back(
        [this, request, input, target, memory] { fill(request, input, target, memory); });
  }
  return plan;
}

void Packer::fill(const Request& request, const Picture& input, const Picture& target,
                  std::byte* memory) {
  const Item& item = dataset_.item(request.item);
  const auto put = [&](const Raster& levels, const Picture& where) {
    std::ranges::copy(levels.pixels, memory + where.entry.image);
  };
  if (dataset_.makes_inputs) {
    const Rect window = request.window * dataset_.stats.scale;
    Raster good =
        resample(*rows_of(store_.read_levels(item, Side::kTarget, target.part)),
                 {window.top - target.part.top, window.left - target.part.left, window.h, window.w},
                 target.entry.extent, Filter::triangle());
    put(good, target);
    put(degrade(rows_of(std::move(good)), dataset_.stats.scale, dataset_.degradations,
                Random(request.item_seed)),
        input);
    return;
  }
  put(store_.read_levels(item, Side::kInput, input.part), input);
  if (dataset_.task == Task::kRestore)
    put(store_.read_levels(item, Side::kTarget, target.part), target);
  if (dataset_.task != Task::kSegment) return;
  const Rows labels =
      labeller_.labels(rows_of(store_.read_mask(item, input.part)), item.target.path);
  for (int64_t y = 0; y < input.part.h; ++y)
    std::copy_n(labels->next_row(), input.part.w, memory + input.entry.mask + y * input.part.w);
}

}  // namespace unet::data
