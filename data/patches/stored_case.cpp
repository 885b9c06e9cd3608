// An entry is 64-bit words and then blocks. The words are the size; `starts_`; and the locations,
// each a voxel's index. A block has each channel's values and then the labels, row by row. Blocks
// are in the order of their first voxels, and those at the far edges are smaller.
#include "data/patches/stored_case.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <utility>

namespace unet::data {
namespace {

constexpr int64_t kWordBytes = sizeof(int64_t);

/// A patch of 128³ reads 1.6 times its own bytes, in 81 runs of blocks.
Index3 block_size(const VolumePlans& plans) {
  return plans.network.is_2d ? Index3{1, 32, 64} : Index3{16, 16, 32};
}

/// The labels of each foreground class, and last those that are annotated.
std::vector<std::vector<int>> label_groups(const VolumeLabels& labels) {
  std::vector<std::vector<int>> groups;
  groups.reserve(labels.outputs() + 1);
  for (int64_t c = labels.has_regions() ? 0 : 1; c < labels.outputs(); ++c)
    groups.push_back(labels.classes[c].numbers);
  std::vector<int>& annotated = groups.emplace_back();
  for (int label = 0; labels.ignore && label <= kOutsideLabel; ++label) {
    if (label != *labels.ignore) annotated.push_back(label);
  }
  return groups;
}

/// Cuts each group's voxels into equal runs, and takes a random one of each.
std::vector<std::vector<int64_t>> sample_locations(const LabelVolume& labels,
                                                   const std::vector<std::vector<int>>& groups) {
  std::array<int64_t, 256> histogram{};
  for (const uint8_t label : labels.values) ++histogram[label];

  struct Sample {
    int64_t voxels = 0;
    int64_t seen = 0;
    int64_t next = 0;  // Of those voxels, the one to take.
  };
  std::vector<Sample> samples(groups.size());
  std::vector<std::vector<int64_t>> locations(groups.size());
  const auto choose_next = [&](size_t group) {
    Sample& sample = samples[group];
    const int64_t runs = std::min(sample.voxels, StoredCase::kMaxLocations);
    const int64_t taken = std::ssize(locations[group]);
    if (taken == runs) return;
    const Interval run{sample.voxels * taken / runs, sample.voxels * (taken + 1) / runs};
    sample.next = run.first + static_cast<int64_t>(Random(group).bits(taken) % run.size());
  };

  std::array<std::vector<size_t>, 256> groups_of;
  for (size_t group = 0; group < groups.size(); ++group) {
    for (int label = 0; label < 256; ++label) {
      if (std::ranges::count(groups[group], label) == 0) continue;
      groups_of[label].push_back(group);
      samples[group].voxels += histogram[label];
    }
    choose_next(group);
  }
  for (int64_t voxel = 0; voxel < std::ssize(labels.values); ++voxel) {
    for (const size_t group : groups_of[labels.values[voxel]]) {
      if (samples[group].seen++ != samples[group].next) continue;
      locations[group].push_back(voxel);
      choose_next(group);
    }
  }
  return locations;
}

std::vector<int64_t> words_of(const VolumePlans& plans, const LabelVolume& labels) {
  const auto locations = sample_locations(labels, label_groups(plans.labels));
  std::vector<int64_t> words(labels.size.begin(), labels.size.end());
  words.resize(3 + locations.size() + 1);
  for (size_t group = 0; group < locations.size(); ++group) {
    words[3 + group] = std::ssize(words);
    words.insert(words.end(), locations[group].begin(), locations[group].end());
  }
  words[3 + locations.size()] = std::ssize(words);
  return words;
}

/// The blocks along one axis that meet `wanted`.
std::vector<Interval> blocks_along(Interval wanted, int64_t block, int64_t size) {
  std::vector<Interval> blocks;
  for (int64_t first = wanted.first / block * block; first < wanted.end; first += block)
    blocks.push_back({first, std::min(first + block, size)});
  return blocks;
}

/// Copies what two boxes share, from the voxels of one to those of the other.
void copy_overlap(const void* from, const Box& source, void* to, const Box& target,
                  int64_t element) {
  const auto offset = [&](const Box& box, int64_t z, int64_t y, int64_t x) {
    return element * (((z - box[0].first) * box[1].size() + y - box[1].first) * box[2].size() + x -
                      box[2].first);
  };
  const Interval slices = source[0].within(target[0]);
  const Interval rows = source[1].within(target[1]);
  const Interval columns = source[2].within(target[2]);
  for (int64_t z = slices.first; z < slices.end; ++z) {
    for (int64_t y = rows.first; y < rows.end; ++y) {
      std::memcpy(static_cast<std::byte*>(to) + offset(target, z, y, columns.first),
                  static_cast<const std::byte*>(from) + offset(source, z, y, columns.first),
                  element * columns.size());
    }
  }
}

/// Gives `write` a row of blocks at a time.
void write_blocks(const PreparedScan& scan, const Index3& block,
                  const std::function<void(std::span<const std::byte>)>& write) {
  const Index3& size = scan.labels.size;
  const Box whole = box_of(size);
  std::vector<std::byte> bytes;
  for (const Interval slices : blocks_along(whole[0], block[0], size[0])) {
    for (const Interval rows : blocks_along(whole[1], block[1], size[1])) {
      bytes.resize(slices.size() * rows.size() * size[2] * voxel_bytes(std::ssize(scan.channels)));
      std::byte* at = bytes.data();
      for (const Interval columns : blocks_along(whole[2], block[2], size[2])) {
        const Box box{slices, rows, columns};
        const auto add = [&]<class T>(const Volume<T>& volume) {
          copy_overlap(volume.values.data(), whole, at, box, sizeof(T));
          at += voxels_in(size_of(box)) * sizeof(T);
        };
        for (const Volume<float>& channel : scan.channels) add(channel);
        add(scan.labels);
      }
      write(bytes);
    }
  }
}

}  // namespace

StoredCase::StoredCase(const VolumePlans& plans, Cache::Entry entry)
    : StoredCase(plans, std::move(entry), {}) {}

StoredCase::StoredCase(const VolumePlans& plans, std::optional<Cache::Entry> entry,
                       std::vector<std::byte> bytes)
    : entry_(std::move(entry)),
      bytes_(std::move(bytes)),
      channels_(std::ssize(plans.channels)),
      block_(block_size(plans)),
      starts_(label_groups(plans.labels).size() + 1) {
  read(0, std::as_writable_bytes(std::span(size_)));
  read(sizeof size_, std::as_writable_bytes(std::span(starts_)));
}

StoredCase StoredCase::keep(const VolumePlans& plans, const PreparedScan& scan, Cache& cache,
                            const std::string& key) {
  const std::vector<int64_t> words = words_of(plans, scan.labels);
  const std::span<const std::byte> head = std::as_bytes(std::span(words));
  const int64_t total =
      std::ssize(head) + voxels_in(scan.labels.size) * voxel_bytes(std::ssize(scan.channels));

  if (Cache::Draft draft(cache, key, total); draft.alive()) {
    draft.write(head);
    write_blocks(scan, block_size(plans), [&](auto bytes) { draft.write(bytes); });
    draft.commit();
    if (std::optional<Cache::Entry> entry = cache.find(key)) return {plans, std::move(*entry)};
  }
  std::vector<std::byte> all;
  all.reserve(total);
  const auto append = [&](auto bytes) { all.insert(all.end(), bytes.begin(), bytes.end()); };
  append(head);
  write_blocks(scan, block_size(plans), append);
  return {plans, std::nullopt, std::move(all)};
}

void StoredCase::read(int64_t offset, std::span<std::byte> bytes) const {
  if (entry_) return entry_->read(offset, bytes);
  std::memcpy(bytes.data(), bytes_.data() + offset, bytes.size());
}

Index3 StoredCase::voxel_of(size_t group, const Random& random) const {
  const auto pick = static_cast<int64_t>(random.bits(0) % (starts_[group + 1] - starts_[group]));
  int64_t voxel = 0;
  read((starts_[group] + pick) * kWordBytes, std::as_writable_bytes(std::span(&voxel, 1)));
  return {voxel / size_[2] / size_[1], voxel / size_[2] % size_[1], voxel % size_[2]};
}

std::optional<Index3> StoredCase::foreground_voxel(const Random& random) const {
  std::vector<size_t> present;
  for (size_t group = 0; group + 2 < starts_.size(); ++group) {
    if (starts_[group + 1] > starts_[group]) present.push_back(group);
  }
  if (present.empty()) return std::nullopt;
  return voxel_of(present[random.bits(1) % present.size()], random);
}

std::optional<Index3> StoredCase::annotated_voxel(const Random& random) const {
  const size_t group = starts_.size() - 2;
  if (starts_[group + 1] == starts_[group]) return std::nullopt;
  return voxel_of(group, random);
}

void StoredCase::read(const Box& box, float* values, uint8_t* labels) const {
  const int64_t voxels = voxels_in(size_of(box));
  if (voxels == 0) return;
  const std::vector<Interval> run = blocks_along(box[2], block_[2], size_[2]);
  std::vector<std::byte> bytes;
  for (const Interval slices : blocks_along(box[0], block_[0], size_[0])) {
    for (const Interval rows : blocks_along(box[1], block_[1], size_[1])) {
      const int64_t before = slices.first * size_[1] * size_[2] +
                             slices.size() * (rows.first * size_[2] + rows.size() * run[0].first);
      bytes.resize(slices.size() * rows.size() * (run.back().end - run[0].first) *
                   voxel_bytes(channels_));
      read(starts_.back() * kWordBytes + before * voxel_bytes(channels_), bytes);

      const std::byte* at = bytes.data();
      for (const Interval columns : run) {
        const Box block{slices, rows, columns};
        const auto take = [&]<class T>(T* to) {
          copy_overlap(at, block, to, box, sizeof(T));
          at += voxels_in(size_of(block)) * sizeof(T);
        };
        for (int64_t channel = 0; channel < channels_; ++channel) take(values + channel * voxels);
        take(labels);
      }
    }
  }
}

}  // namespace unet::data
