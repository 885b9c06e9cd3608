#include "data/discover/class_files.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/checksum.h"
#include "core/error.h"
#include "core/format.h"
#include "core/image/labels.h"
#include "data/discover/name_rules.h"
#include "data/image/canvas.h"
#include "data/scan/sizing.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

/// For each class, its masks by the names under which they pair.
using MasksByClass = std::map<std::string, std::map<fs::path, fs::path>>;

MasksByClass by_ending(const Paths& masks, const std::vector<std::string>& codes) {
  std::vector<std::pair<NamePattern, const std::string*>> patterns;
  for (const std::string& name : codes) {
    for (const char separator : {'_', '-'}) {
      std::string ending = separator + name;
      patterns.emplace_back(NamePattern("", ending), &name);
      std::ranges::replace(ending, ' ', separator);
      patterns.emplace_back(NamePattern("", ending), &name);
    }
  }
  // `X_left_lung` is no `X_left` of the class `lung`.
  std::ranges::stable_sort(patterns, std::greater(),
                           [](const auto& one) { return one.second->size(); });
  MasksByClass found;
  for (const fs::path& mask : masks) {
    for (const auto& [pattern, name] : patterns) {
      const std::optional<std::string> key = pattern.key_of(mask);
      if (!key) continue;
      found[*name].emplace(*key + mask.extension().string(), mask);
      break;
    }
  }
  return found;
}

MasksByClass by_folder(const Paths& masks) {
  MasksByClass found;
  for (const fs::path& mask : masks) {
    if (mask.has_parent_path())
      found[*mask.begin()].emplace(mask.lexically_relative(*mask.begin()), mask);
  }
  return found;
}

std::optional<ClassPairing> pair_each_class(const Paths& images, const Paths& masks,
                                            const MasksByClass& classes,
                                            const std::optional<NameRule>& rule) {
  if (classes.empty() || std::ssize(classes) > kMaxClasses) return std::nullopt;
  ClassPairing all{{std::vector<Paths>(images.size())}};
  for (const auto& [name, own] : classes) {
    Paths names;
    for (const auto& [short_name, mask] : own) names.push_back(short_name);
    Pairing pairing = pair_names(images, names, rule);
    if (const auto inferred =
            rule || pairing.pairs_most() ? std::nullopt : infer_rule(images, names);
        inferred && inferred->is_sure)
      pairing = pair_names(images, names, inferred->rule);
    for (size_t i = 0; i < images.size(); ++i) {
      for (const fs::path& short_name : pairing.masks_of[i]) {
        all.pairing.masks_of[i].push_back(own.at(short_name));
        all.class_of[own.at(short_name)] = name;
      }
    }
  }
  std::ranges::copy_if(masks, std::back_inserter(all.pairing.orphans),
                       [&](const fs::path& mask) { return !all.class_of.contains(mask); });
  all.pairing.owned = std::ssize(all.class_of);
  return all.pairing.pairs_most() ? std::optional(std::move(all)) : std::nullopt;
}

/// A class's file, as rows of how light each pixel is. Alpha counts where nothing else varies.
class Layer {
 public:
  Layer(const ItemFile& file, Extent extent, uint8_t label, uint32_t object)
      : label_(label), object_(object) {
    const Rows rows = open_mask(file.path);
    require_same_aspect(extent, rows->info().extent, file.path);
    std::array<std::map<int, int64_t>, 2> counts;  // Of the colours, and of the alphas.
    std::map<MaskKey, int64_t> colours;
    keys_.resize(rows->info().extent.w);
    for (int64_t y = 0; y < rows->info().extent.h; ++y) {
      const std::byte* row = rows->next_row();
      for (const bool alpha : {false, true}) {
        each_run(rows->info(), row, alpha, [&](int level, int64_t first, int64_t end) {
          counts[int{alpha}][level] += end - first;
          if (!alpha && level > 0) colours[keys_[first]] += end - first;
        });
      }
    }
    file.require_unchanged();
    by_alpha_ = counts[0].size() == 1 && counts[1].size() > 1;
    choose_threshold(counts[int{by_alpha_}], rows->info().lossy);
    if (!rows->info().lossy && !has_one_white(colours)) {
      throw InputError(
          "{}: it is taken for the mask of one class, but is not black and white; if it has all "
          "classes, pass --images and --targets {}",
          file.path.string(), shell_word(file.path.parent_path()));
    }
    rows_ = scaled(open_mask(file.path), extent);
    keys_.resize(extent.w);
  }

  int64_t pixels() const { return pixels_; }

  void add_runs(std::vector<Run>& runs) {
    each_run(
        rows_->info(), rows_->next_row(), by_alpha_, [&](int level, int64_t first, int64_t end) {
          if (level >= threshold_ || level == kNoDataValue)
            runs.push_back({first, end, level == kNoDataValue ? kIgnoredLabel : label_, object_});
        });
  }

 private:
  void each_run(const RasterInfo& info, const std::byte* row, bool alpha,
                const std::function<void(int, int64_t, int64_t)>& visit) {
    (alpha ? alpha_keys : colour_keys)(info, row, keys_);
    for (int64_t first = 0, end = 1; first < std::ssize(keys_); first = end++) {
      while (end < std::ssize(keys_) && keys_[end] == keys_[first]) ++end;
      if (alpha) {
        visit(static_cast<int>(keys_[first]), first, end);
        continue;
      }
      const auto [value, grey, colour, one_bit] = pixel_of(info, keys_[first]);
      visit(grey != kNotGrey ? grey : std::max({colour >> 16, colour >> 8 & 255, colour & 255}),
            first, end);
    }
  }

  /// Of the pixels that are not black. Soft edges have many greys, or few pixels.
  bool has_one_white(const std::map<MaskKey, int64_t>& colours) const {
    constexpr int kMinSoftWhite = 128;
    constexpr size_t kMinSoftGreys = 16;
    if (colours.size() <= 1) return true;
    int64_t all = 0;
    int64_t most = 0;
    for (const auto& [key, count] : colours) {
      all += count;
      most = std::max(most, count);
    }
    return 2 * threshold_ > kMinSoftWhite &&
           (colours.size() >= kMinSoftGreys || 10 * most >= 9 * all);
  }

  /// White may be 1, 255 or any other one value, and may have soft edges.
  void choose_threshold(std::map<int, int64_t> counts, bool lossy) {
    counts.erase(kNoDataValue);
    if (counts.empty()) return;
    const int white = lossy ? 255 : counts.rbegin()->first;
    threshold_ = white / 2 + 1;
    for (auto level = counts.lower_bound(threshold_); level != counts.end(); ++level)
      pixels_ += level->second;
  }

  uint8_t label_;
  uint32_t object_;
  bool by_alpha_ = false;
  int threshold_ = 1;
  int64_t pixels_ = 0;
  Rows rows_;
  std::vector<MaskKey> keys_;
};

constexpr size_t kMaxOpenFiles = 16;

RunRows in_memory(const RunRows& source, int64_t height) {
  std::map<int64_t, std::vector<Run>> rows;
  for (int64_t y = 0; y < height; ++y) {
    std::vector<Run> runs;
    source(y, runs);
    if (!runs.empty()) rows.emplace(y, std::move(runs));
  }
  return [rows = std::move(rows)](int64_t y, std::vector<Run>& runs) {
    if (const auto row = rows.find(y); row != rows.end())
      runs.insert(runs.end(), row->second.begin(), row->second.end());
  };
}

class ClassFilesMask final : public DrawnMask {
 public:
  ClassFilesMask(std::shared_ptr<const ClassTable> classes, std::vector<ClassFile> files)
      : DrawnMask(std::move(classes)), files_(std::move(files)) {}

  uint32_t take_checksum() override {
    std::vector<uint32_t> sums{classes().background()};
    for (auto& [class_id, file] : files_) {
      file.take_checksum();
      sums.insert(sums.end(), {classes().label_of(class_id), file.checksum});
    }
    return checksum(std::as_bytes(std::span(sums)));
  }

  RunRows open(const fs::path& /*path*/, const RasterInfo& image) const override {
    std::vector<std::pair<int64_t, RunRows>> layers;  // With their pixels.
    for (uint32_t object = 0; const auto& [class_id, file] : files_) {
      const uint8_t label = classes().label_of(class_id);
      if (label == classes().background()) continue;  // What no other class has is that anyway.
      const auto layer = std::make_shared<Layer>(file, image.extent, label, ++object);
      const RunRows rows = [layer](int64_t /*y*/, std::vector<Run>& runs) {
        layer->add_runs(runs);
      };
      layers.emplace_back(layer->pixels(),
                          files_.size() > kMaxOpenFiles ? in_memory(rows, image.extent.h) : rows);
    }
    std::ranges::stable_sort(layers, std::greater(), [](const auto& layer) { return layer.first; });
    return [layers = std::move(layers)](int64_t y, std::vector<Run>& runs) {
      for (const auto& [pixels, add_runs] : layers) add_runs(y, runs);
    };
  }

 private:
  std::vector<ClassFile> files_;
};

}  // namespace

std::optional<ClassPairing> pair_class_files(const Paths& images, const Paths& masks,
                                             const std::vector<std::string>& codes,
                                             const std::optional<NameRule>& rule) {
  if (auto found =
          rule ? std::nullopt : pair_each_class(images, masks, by_ending(masks, codes), rule))
    return found;
  return pair_each_class(images, masks, by_folder(masks), rule);
}

bool is_black_and_white(const fs::path& path) {
  try {
    static_cast<void>(Layer({path}, open_mask(path)->info().extent, 1, 1));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::optional<Pairing> pair_object_files(const Paths& images, const Paths& masks) {
  std::map<std::string, size_t> by_stem;
  for (size_t i = 0; i < images.size(); ++i) by_stem.emplace(folded_stem(images[i]), i);
  Pairing pairing{std::vector<Paths>(images.size())};
  for (const fs::path& mask : masks) {
    const std::string stem = folded_stem(mask);
    auto owner = by_stem.find(folded(mask.parent_path()));
    if (owner == by_stem.end()) owner = by_stem.find(stem.substr(0, stem.find_last_of("_-")));
    if (images.size() == 1) owner = by_stem.begin();
    (owner == by_stem.end() ? pairing.orphans : pairing.masks_of[owner->second]).push_back(mask);
  }
  pairing.owned = std::ssize(masks) - std::ssize(pairing.orphans);
  return pairing.pairs_most() ? std::optional(std::move(pairing)) : std::nullopt;
}

std::shared_ptr<DrawnMask> mask_of_class_files(std::shared_ptr<const ClassTable> classes,
                                               std::vector<ClassFile> files) {
  return std::make_shared<ClassFilesMask>(std::move(classes), std::move(files));
}

}  // namespace unet::data
