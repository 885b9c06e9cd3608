#include "data/discover/class_files.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/checksum.h"
#include "core/error.h"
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
    for (const char* separator : {"_", "-"})
      patterns.emplace_back(NamePattern("", separator + name), &name);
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
  Layer(const ItemFile& file, Extent extent, uint8_t label) : label_(label) {
    const Rows rows = open_mask(file.path);
    require_same_aspect(extent, rows->info().extent, file.path);
    std::array<std::map<int, int64_t>, 2> counts;  // Of the colours, and of the alphas.
    keys_.resize(rows->info().extent.w);
    for (int64_t y = 0; y < rows->info().extent.h; ++y) {
      const std::byte* row = rows->next_row();
      for (const bool alpha : {false, true}) {
        each_run(rows->info(), row, alpha, [&](int level, int64_t first, int64_t end) {
          counts[int{alpha}][level] += end - first;
        });
      }
    }
    file.require_unchanged();
    by_alpha_ = counts[0].size() == 1 && counts[1].size() > 1;
    choose_threshold(counts[int{by_alpha_}], rows->info().lossy, file.path);
    rows_ = scaled(open_mask(file.path), extent);
    keys_.resize(extent.w);
  }

  int64_t pixels() const { return pixels_; }

  void add_runs(std::vector<Run>& runs) {
    each_run(rows_->info(), rows_->next_row(), by_alpha_,
             [&](int level, int64_t first, int64_t end) {
               if (level >= threshold_ || level == kNoDataValue)
                 runs.push_back({first, end, level == kNoDataValue ? kIgnoredLabel : label_});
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

  /// White may be 1, 255 or any other one value, and may have soft edges.
  void choose_threshold(std::map<int, int64_t> counts, bool lossy, const fs::path& path) {
    counts.erase(kNoDataValue);
    if (counts.empty()) return;
    const int white = lossy ? 255 : counts.rbegin()->first;
    constexpr int kMinSoftWhite = 128;
    if (counts.size() - counts.count(0) > 1 && white < kMinSoftWhite)
      throw InputError("{}: the mask of one class must be black and white, but it has {} values",
                       path.string(), counts.size());
    threshold_ = white / 2 + 1;
    for (auto level = counts.lower_bound(threshold_); level != counts.end(); ++level)
      pixels_ += level->second;
  }

  uint8_t label_;
  bool by_alpha_ = false;
  int threshold_ = 1;
  int64_t pixels_ = 0;
  Rows rows_;
  std::vector<MaskKey> keys_;
};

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
    const auto layers = std::make_shared<std::vector<Layer>>();
    for (const auto& [class_id, file] : files_) {
      // What no other class has is the background anyway.
      if (const uint8_t label = classes().label_of(class_id); label != classes().background())
        layers->emplace_back(file, image.extent, label);
    }
    std::ranges::stable_sort(*layers, std::greater(), &Layer::pixels);
    return [layers](int64_t /*y*/, std::vector<Run>& runs) {
      for (Layer& layer : *layers) layer.add_runs(runs);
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

std::shared_ptr<DrawnMask> mask_of_class_files(std::shared_ptr<const ClassTable> classes,
                                               std::vector<ClassFile> files) {
  return std::make_shared<ClassFilesMask>(std::move(classes), std::move(files));
}

}  // namespace unet::data
