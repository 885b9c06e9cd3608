#include "nn/objects/spool.h"

#include <algorithm>
#include <vector>

namespace unet {
namespace {

constexpr int64_t kMaxHeldBytes = int64_t{4} << 20;

}  // namespace

Interval Spool::append(std::span<const std::byte> bytes) {
  const int64_t first = size();
  tail_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (std::ssize(tail_) > kMaxHeldBytes) {
    (file_ ? *file_ : file_.emplace(std::filesystem::temp_directory_path())).write(tail_);
    on_disk_ += std::ssize(tail_);
    tail_.clear();
  }
  return {first, size()};
}

void Spool::read(int64_t offset, std::span<std::byte> bytes) const {
  const int64_t from_disk = std::clamp<int64_t>(on_disk_ - offset, 0, std::ssize(bytes));
  if (from_disk > 0) {
    std::call_once(opened_, [this] { reader_.emplace(file_.value().draft()); });
    reader_.value().read(offset, bytes.first(from_disk));
  }
  if (from_disk < std::ssize(bytes))
    tail_.copy(reinterpret_cast<char*>(&bytes[from_disk]), bytes.size() - from_disk,
               offset + from_disk - on_disk_);
}

void Spool::copy_to(AtomicFile& file, std::span<const Interval> parts) const {
  std::vector<std::byte> held;
  for (const auto [first, end] : parts) {
    for (int64_t offset = first; offset < end; offset += kMaxHeldBytes) {
      const int64_t count = std::min(kMaxHeldBytes, end - offset);
      held.resize(held.size() + count);
      read(offset, std::span(held).last(count));
      if (std::ssize(held) < kMaxHeldBytes) continue;
      file.write(held);
      held.clear();
    }
  }
  file.write(held);
}

}  // namespace unet
