#include "data/scan/patches.h"

#include <algorithm>

namespace unet::data {

PatchCounts& PatchCounts::operator+=(const PatchCounts& other) {
  return *this = {all + other.all, seen + other.seen, objects + other.objects,
                  erased + other.erased, solid + other.solid};
}

void PatchCounter::add(int64_t y, int64_t first, int64_t end, bool seen) {
  if (y > y_) end_row();
  if (y > y_ + 1) end_row();
  y_ = y;
  const int64_t patch = std::ssize(patches_);
  patches_.push_back({patch, end - first, seen});
  if (!row_.empty() && row_.back().end == first) join(row_.back().patch, patch);
  while (next_above_ < above_.size() && above_[next_above_].end < first) ++next_above_;
  for (size_t i = next_above_; i < above_.size() && above_[i].first <= end; ++i) {
    join(above_[i].patch, patch);
    counts_.solid +=
        std::max<int64_t>(std::min(end, above_[i].end) - std::max(first, above_[i].first) - 1, 0);
  }
  row_.push_back({first, end, patch});
}

PatchCounts PatchCounter::finish() {
  end_row();
  end_row();
  return counts_;
}

int64_t PatchCounter::root(int64_t patch) {
  while (patches_[patch].parent != patch)
    patch = patches_[patch].parent = patches_[patches_[patch].parent].parent;
  return patch;
}

void PatchCounter::join(int64_t a, int64_t b) {
  Patch& kept = patches_[root(a)];
  Patch& merged = patches_[root(b)];
  if (&kept == &merged) return;
  kept.pixels += merged.pixels;
  kept.seen = kept.seen || merged.seen;
  merged.parent = kept.parent;
}

void PatchCounter::end_row() {
  numbers_.assign(patches_.size(), -1);
  continued_.clear();
  for (Run& run : row_) {
    const int64_t old = root(run.patch);
    if (numbers_[old] < 0) {
      numbers_[old] = std::ssize(continued_);
      continued_.push_back({numbers_[old], patches_[old].pixels, patches_[old].seen});
    }
    run.patch = numbers_[old];
  }
  for (int64_t i = 0; i < std::ssize(patches_); ++i) {
    const auto [parent, pixels, seen] = patches_[i];
    if (parent != i || numbers_[i] >= 0) continue;
    const bool is_object = pixels >= PatchCounts::kMinObjectPixels;
    counts_ += {1, int{seen}, int{is_object}, int{is_object && !seen}};
  }
  patches_.swap(continued_);
  above_.swap(row_);
  row_.clear();
  next_above_ = 0;
}

}  // namespace unet::data
