#include "nn/objects/object_map.h"

#include <algorithm>

#include "core/image/labels.h"

namespace unet {

std::vector<ObjectRun> ObjectMap::runs(int64_t layer, int64_t y) const {
  const auto& [spool, row_ends, numbers] = layers[layer];
  const int64_t start = y == 0 ? 0 : row_ends[y - 1];
  std::vector<ObjectRun> runs((row_ends[y] - start) / sizeof(ObjectRun));
  spool->read(start, std::as_writable_bytes(std::span(runs)));
  size_t kept = 0;
  for (ObjectRun run : runs) {
    if (run.object != ObjectRun::kNoData && numbers[run.object] == 0) continue;
    run.object = numbers[run.object];
    ObjectRun* const last = kept > 0 ? &runs[kept - 1] : nullptr;
    if (last != nullptr && last->end == run.first && last->object == run.object &&
        last->label == run.label) {
      last->end = run.end;
    } else {
      runs[kept++] = run;
    }
  }
  runs.resize(kept);
  return runs;
}

void ObjectMap::draw_numbers(int64_t y, std::span<uint32_t> row) const {
  std::ranges::fill(row, 0);
  for (int64_t layer = 0; layer < std::ssize(layers); ++layer) {
    for (const ObjectRun& run : runs(layer, y))
      std::fill(row.begin() + run.first, row.begin() + run.end, run.object);
  }
}

void ObjectMap::draw_labels(int64_t y, std::span<uint8_t> row, std::span<uint8_t> no_data) const {
  const bool overlap = rule.decode == Decode::kSigmoid;
  const int64_t pitch = std::ssize(layers);
  std::ranges::fill(row, overlap ? 0 : rule.background);
  for (int64_t layer = 0; layer < pitch; ++layer) {
    for (const ObjectRun& run : runs(layer, y)) {
      const bool is_object = run.object != ObjectRun::kNoData;
      const uint8_t value = overlap     ? (is_object ? UINT8_MAX : 0)
                            : is_object ? static_cast<uint8_t>(run.label)
                                        : kIgnoredLabel;
      for (int64_t x = run.first; x < run.end; ++x) row[x * pitch + layer] = value;
      if (!is_object && !no_data.empty())
        std::fill(no_data.begin() + run.first, no_data.begin() + run.end, 1);
    }
  }
}

}  // namespace unet
