#include "data/discover/name_rules.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <set>
#include <unordered_set>

#include "core/error.h"
#include "core/format.h"
#include "core/unicode.h"
#include "data/decode/open.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNameSeparators = "_-. ";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_separator(char c) { return kNameSeparators.find(c) != std::string_view::npos; }

std::string only_digits(std::string text) {
  std::erase_if(text, std::not_fn(is_digit));
  return text;
}

/// The ways to take a beginning and an ending off a stem. No number is cut in two, and a beginning
/// ends with a word.
std::vector<NamePattern> patterns_of(const fs::path& name) {
  constexpr size_t kMaxEnding = 32;
  constexpr size_t kMaxBeginnings = 5;
  const std::string stem = composed(name.stem());
  std::vector<size_t> starts{0};
  for (size_t at = 1; at < stem.size() && starts.size() < kMaxBeginnings; ++at) {
    if (is_separator(stem[at - 1]) || (!is_digit(stem[at - 1]) && is_digit(stem[at])))
      starts.push_back(at);
  }
  std::vector<NamePattern> patterns;
  for (const size_t start : starts) {
    for (size_t end = stem.size(); end > start && end + kMaxEnding >= stem.size(); --end) {
      const bool in_number = end < stem.size() && is_digit(stem[end - 1]) && is_digit(stem[end]);
      const bool in_letter = end < stem.size() && (stem[end] & 0xC0) == 0x80;
      if (!in_number && !in_letter) patterns.emplace_back(stem.substr(0, start), stem.substr(end));
    }
  }
  return patterns;
}

/// Those of the first name and of the middle one, since one may be a stray.
std::vector<NamePattern> patterns_among(const Paths& names) {
  std::vector<NamePattern> patterns = patterns_of(names[0]);
  for (const NamePattern& pattern : patterns_of(names[names.size() / 2])) {
    if (std::ranges::count(patterns, pattern.text(), &NamePattern::text) == 0)
      patterns.push_back(pattern);
  }
  return patterns;
}

/// Of two rules that pair as many, the one that takes off less wins, though a separator goes with
/// its word.
int64_t cost_of(const NamePattern& pattern) {
  const std::string& after = pattern.after();
  return 100 * std::ssize(pattern.before()) + std::ssize(after) -
         (!after.empty() && is_separator(after[0]) ? 2 : 0);
}

std::optional<NameRule> best_rule(const Paths& images, const Paths& masks) {
  constexpr size_t kSamples = 24;
  std::unordered_set<std::string> stems;
  for (const fs::path& image : images) stems.insert(folded_stem(image));
  const std::vector<NamePattern> image_patterns = patterns_among(images);

  std::optional<NameRule> best;
  std::pair<int64_t, int64_t> best_score{0, 0};
  for (const NamePattern& of_masks : patterns_among(masks)) {
    std::vector<std::pair<std::string, std::string>> keys;  // Each as its folders and the rest.
    for (size_t i = 0; i < masks.size(); i += ceil_div(std::ssize(masks), kSamples)) {
      const std::optional<std::string> key = of_masks.key_of(masks[i]);
      if (key)
        keys.emplace_back(key->substr(0, key->rfind('/') + 1), key->substr(key->rfind('/') + 1));
    }
    for (const NamePattern& of_images : image_patterns) {
      if (only_digits(of_images.before()) != only_digits(of_masks.before())) continue;
      const std::string before = lower_case(of_images.before());
      const std::string after = lower_case(of_images.after());
      const std::pair<int64_t, int64_t> score{
          std::ranges::count_if(keys,
                                [&](const auto& key) {
                                  return stems.contains(fmt::format("{}{}{}{}", key.first, before,
                                                                    key.second, after));
                                }),
          -cost_of(of_images) - cost_of(of_masks)};
      if (score.first == 0 || score <= best_score) continue;
      best = {of_images, of_masks};
      best_score = score;
    }
  }
  return best;
}

/// The commonest ends of the names, from a separator on, extension included.
std::vector<std::string> common_endings(const Paths& files) {
  constexpr size_t kMaxEndings = 16;
  constexpr int kMaxWords = 4;
  std::map<std::string, int64_t> counts;
  for (const fs::path& file : files) {
    const std::string name = file.filename();
    size_t at = name.size();
    for (int word = 0;
         word < kMaxWords &&
         (at = name.find_last_of(kNameSeparators, at - 1)) != std::string::npos && at > 0;
         ++word)
      ++counts[name.substr(at)];
  }
  std::vector<std::pair<int64_t, std::string>> ranked;
  ranked.reserve(counts.size());
  for (const auto& [ending, count] : counts) ranked.emplace_back(-count, ending);
  std::ranges::stable_sort(ranked, {},
                           [](const auto& one) { return std::pair(one.first, one.second.size()); });
  std::vector<std::string> endings;
  for (size_t i = 0; i < std::min(ranked.size(), kMaxEndings); ++i)
    endings.push_back(ranked[i].second);
  return endings;
}

bool may_end_masks(const std::string& ending, const fs::path& folder, const Paths& files) {
  if (speaks_of_labels(ending)) return true;
  const std::string_view words = std::string_view(ending).substr(0, ending.rfind('.'));
  // A number counts files, and is no kind of them.
  if (std::ranges::any_of(words, is_digit) &&
      words.find_first_not_of("_-. 0123456789") == std::string::npos)
    return false;
  const auto ends_so = [&](const fs::path& file) { return file.native().ends_with(ending); };
  return !lower_case(ending.substr(ending.rfind('.') + 1)).starts_with('j') &&
         looks_like_mask(folder / *std::ranges::find_if(files, ends_so));
}

/// One for each ending of masks that most of which have an image.
std::vector<NameRule> rules_within(const fs::path& folder, const Paths& files) {
  const std::vector<std::string> endings = common_endings(files);
  std::set<std::string> of_images;
  for (const std::string& ending : endings) {
    if (!speaks_of_labels(ending)) of_images.insert(ending.substr(0, ending.rfind('.')));
  }
  constexpr int64_t kMinSurePairs = 4;
  std::vector<NameRule> rules;
  std::vector<int64_t> counts;
  for (const std::string& ending : endings) {
    const auto is_covered = [&](const NameRule& rule) {
      return folded(ending).ends_with(folded(rule.mask.after()));
    };
    if (std::ranges::any_of(rules, is_covered) || !may_end_masks(ending, folder, files)) continue;
    std::optional<NameRule> best;
    int64_t most = 0;
    for (const std::string& image_ending : of_images) {
      const NameRule rule{{"", image_ending}, {"", ending}};
      const MixedFolder parted = tell_masks_apart(files, rule);
      const Pairing pairing = pair_names(parted.images, parted.masks, rule);
      if (!pairing.pairs_most() || pairing.owned <= most) continue;
      // In a folder of masks, one would pair with another.
      const auto paired =
          std::ranges::find_if_not(pairing.masks_of, &Paths::empty) - pairing.masks_of.begin();
      if (!speaks_of_labels(ending) && pairing.owned < kMinSurePairs &&
          looks_like_mask(folder / parted.images[paired]))
        continue;
      best = rule;
      most = pairing.owned;
    }
    if (!best) continue;
    rules.push_back(*best);
    counts.push_back(most);
  }
  // A few further masks, such as X_mask_1.png, are no kind that each image has.
  std::vector<NameRule> common;
  for (size_t i = 0; i < rules.size(); ++i) {
    if (2 * counts[i] > std::ranges::max(counts)) common.push_back(rules[i]);
  }
  return common;
}

}  // namespace

std::optional<InferredRule> infer_rule(const Paths& images, const Paths& masks) {
  if (images.empty() || masks.empty()) return std::nullopt;
  const std::optional<NameRule> rule = best_rule(images, masks);
  if (!rule) return std::nullopt;
  const int64_t pairs = pair_names(images, masks, rule).owned;
  const int64_t described = std::ranges::count_if(
      images, [&](const fs::path& image) { return rule->image.key_of(image).has_value(); });
  const bool named = speaks_of_labels(rule->mask.text());
  if (2 * described <= std::ssize(images) || (pairs < 2 && !named)) return std::nullopt;
  // Beginnings may as well tell two series of images apart, as `day_` and `night_` do.
  const bool same_beginning = folded(rule->image.before()) == folded(rule->mask.before());
  return InferredRule{*rule, 2 * pairs > std::ssize(masks) && (same_beginning || named)};
}

bool looks_like_mask(const fs::path& path) {
  constexpr int64_t kMaxPixelsRead = int64_t{1} << 22;
  try {
    const Rows rows = open_image(path, read_stack(path).slices[0]);
    const RasterInfo& info = rows->info();
    const int64_t height = std::min(info.extent.h, ceil_div(kMaxPixelsRead, info.extent.w));
    const int64_t pixel = info.pixel_bytes();
    int64_t changes = 0;
    for (int64_t y = 0; y < height; ++y) {
      const std::byte* row = rows->next_row();
      for (int64_t x = 1; x < info.extent.w; ++x)
        changes += int{std::memcmp(row + x * pixel, row + (x - 1) * pixel, pixel) != 0};
    }
    return 4 * changes < height * info.extent.w;
  } catch (const InputError&) {
    return false;
  }
}

MixedFolder tell_masks_apart(const Paths& files, const NameRule& rule) {
  MixedFolder parted{.rule = rule};
  // A name that fits both belongs to the pattern that says more.
  const bool masks_first = rule.mask.text().size() >= rule.image.text().size();
  for (const fs::path& file : files) {
    const bool is_mask = rule.mask.key_of(file) && (masks_first || !rule.image.key_of(file));
    (is_mask ? parted.masks : parted.images).push_back(file);
  }
  return parted;
}

std::optional<MixedFolder> tell_masks_apart(const fs::path& folder, const Paths& files) {
  MixedFolder plain;
  for (const fs::path& file : files)
    (has_mask_ending(file) ? plain.masks : plain.images).push_back(file);
  std::vector<NameRule> rules = rules_within(folder, files);
  const auto is_plain = [](const NameRule& rule) {
    return has_mask_ending("x" + rule.mask.after());
  };
  if (std::ranges::all_of(rules, is_plain) && pair_names(plain.images, plain.masks).pairs_most())
    return plain;
  if (rules.empty()) return std::nullopt;
  if (rules.size() == 1) return tell_masks_apart(files, rules[0]);

  // A file that is only called a mask may be a field of view.
  std::ranges::stable_partition(rules, std::not_fn(is_plain));
  std::vector<std::string> kinds(rules.size());
  std::ranges::transform(rules, kinds.begin(),
                         [](const NameRule& rule) { return rule.mask.text(); });
  const Paths images = tell_masks_apart(files, rules[0]).images;
  const fs::path& image = *std::ranges::find_if(images, [&](const fs::path& file) {
    return std::ranges::none_of(
               rules, [&](const NameRule& rule) { return rule.mask.key_of(file).has_value(); }) ||
           &file == &images.back();
  });
  throw InputError("{}: each image has more than one mask, {}; choose one, as with --pair {}",
                   folder.string(), joined(kinds, " and "),
                   shell_word(fmt::format("{}{}:{}", rules[0].image.text(),
                                          image.extension().string(), kinds[0])));
}

}  // namespace unet::data
