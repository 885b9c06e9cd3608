#include "data/split.h"

#include <algorithm>
#include <map>
#include <regex>
#include <set>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/random.h"
#include "data/text/listed.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

std::vector<bool> listed_for_validation(const std::vector<Item>& items, const fs::path& list,
                                        const Notice& warn) {
  std::vector<fs::path> names;
  names.reserve(items.size());
  for (const Item& item : items) names.emplace_back(item.name);
  std::vector<std::string> unknown;
  std::vector<bool> listed = listed_in(list, names, unknown);
  if (!unknown.empty()) {
    const std::string text =
        fmt::format("{} lists {}, which is not found among the images{}", list.string(), unknown[0],
                    unknown.size() > 1 ? fmt::format(", like {} more", unknown.size() - 1) : "");
    if (std::ranges::count(listed, true) == 0) throw InputError("{}", text);
    warn(text);
  }
  if (std::ranges::count(listed, true) == 0)
    warn(fmt::format("{} lists no images, so there is no validation", list.string()));
  return listed;
}

/// Items that stay on one side of every split.
struct Group {
  std::string name;
  std::vector<int64_t> items;
};

std::regex group_pattern(const std::string& text) {
  try {
    return std::regex(text);
  } catch (const std::regex_error& error) {
    throw InputError("--group {}: not a regular expression: {}", shell_word(text), error.what());
  }
}

/// In the order of their first items. An item that the pattern does not match is a group by itself.
std::vector<Group> groups_of(const Dataset& dataset, const std::string& text, const Notice& warn) {
  const std::regex pattern = group_pattern(text);
  std::vector<Group> groups;
  std::map<std::string, size_t> places;
  std::vector<std::string> unmatched;
  for (int64_t index = 0; index < dataset.size(); ++index) {
    const Item& item = dataset.item(index);
    std::smatch match;
    if (text.empty() || !std::regex_search(item.name, match, pattern) || match.str().empty()) {
      groups.push_back({item.name, {index}});
      unmatched.push_back(item.name);
      continue;
    }
    const auto [place, is_new] = places.try_emplace(match.str(), groups.size());
    if (is_new) groups.push_back({match.str()});
    groups[place->second].items.push_back(index);
  }
  if (text.empty()) return groups;
  if (places.empty())
    throw InputError("--group {} matches no image's name, such as {}", shell_word(text),
                     unmatched[0]);
  if (!unmatched.empty()) {
    warn(fmt::format("--group {} does not match {} names, such as {}; each is a group by itself",
                     shell_word(text), unmatched.size(), unmatched[0]));
  } else if (std::ssize(groups) == dataset.size()) {
    warn(fmt::format("--group {} keeps no images together: all of its match counts, such as {}",
                     shell_word(text), groups[0].name));
  }
  return groups;
}

void require_whole_groups(const Dataset& dataset, const std::vector<Group>& groups) {
  for (const auto& [name, items] : groups) {
    if (items.front() >= std::ssize(dataset.train) || items.back() < std::ssize(dataset.train))
      continue;
    throw InputError(
        "the data's own split has the group {} on both sides: {} trains, and {} validates; move "
        "one, or pass --folds to split all images anew",
        name, dataset.item(items.front()).image.path.string(),
        dataset.item(items.back()).image.path.string());
  }
}

std::vector<Group> shuffled(std::vector<Group> groups, uint64_t seed) {
  std::vector<Group> mixed(groups.size());
  for (size_t i = 0;
       const int64_t place : Random(seed).fork("split").permutation(std::ssize(groups)))
    mixed[place] = std::move(groups[i++]);
  return mixed;
}

int64_t item_count(const std::vector<Group>& groups) {
  int64_t count = 0;
  for (const Group& group : groups) count += std::ssize(group.items);
  return count;
}

/// The first groups that come nearest to that share of the items: at least `min` of them.
std::vector<Group> share_of(const std::vector<Group>& groups, double share, int64_t min) {
  const auto wanted = static_cast<int64_t>(share * static_cast<double>(item_count(groups)) + 1e-9);
  std::vector<Group> chosen;
  int64_t taken = 0;
  for (const Group& group : groups) {
    const int64_t size = std::ssize(group.items);
    if (chosen.size() + 1 == groups.size() || 2 * taken + size > 2 * wanted) continue;
    chosen.push_back(group);
    taken += size;
  }
  if (std::ssize(chosen) < min)
    chosen.push_back(
        std::ranges::min(groups, {}, [](const Group& group) { return group.items.size(); }));
  return chosen;
}

/// The largest groups are dealt out first, each to the fold that has the fewest items.
std::vector<Group> fold_of(std::vector<Group> groups, const DataOptions& options) {
  if (std::ssize(groups) < options.folds) {
    throw InputError("--folds {} needs as many {} that may validate, but there are {}",
                     options.folds, options.group.empty() ? "images" : "groups", groups.size());
  }
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Group& group) { return group.items.size(); });
  std::vector<size_t> sizes(options.folds);
  std::vector<Group> chosen;
  for (Group& group : groups) {
    const auto fold = std::ranges::min_element(sizes);
    *fold += group.items.size();
    if (fold - sizes.begin() == options.fold) chosen.push_back(std::move(group));
  }
  return chosen;
}

/// Moves those that have an item of which that is true out of `groups`.
std::vector<Group> take_groups(std::vector<Group>& groups, const Dataset& dataset,
                               const std::function<bool(const Item&)>& concerns) {
  const auto taken = std::ranges::stable_partition(groups, [&](const Group& group) {
    return std::ranges::none_of(group.items,
                                [&](int64_t index) { return concerns(dataset.item(index)); });
  });
  std::vector<Group> result(taken.begin(), taken.end());
  groups.erase(taken.begin(), taken.end());
  return result;
}

class Splitter {
 public:
  Splitter(const DataOptions& options, Dataset& dataset, const Notice& warn)
      : options_(options), earlier_(options.earlier), dataset_(dataset), warn_(warn) {}

  void check_fixed_split() {
    const std::vector<Group> groups = groups_of(dataset_, options_.group, warn_);
    require_whole_groups(dataset_, groups);
    std::vector<Group> clean = groups;
    std::erase_if(clean,
                  [&](const Group& group) { return group.items[0] < std::ssize(dataset_.train); });
    const std::vector<Group> seen = take_groups(clean, dataset_, has_trained());
    if (seen.empty()) return;
    warn_(fmt::format("{} of the validation images, such as {}, trained the model of --init, so {}",
                      item_count(seen), dataset_.item(seen[0].items[0]).image.path.string(),
                      clean.empty() ? "the scores will be too good" : "they train again"));
    if (!clean.empty()) choose(clean);
  }

  void split_at_random(uint64_t seed) {
    std::vector<Group> groups = shuffled(groups_of(dataset_, options_.group, warn_), seed);
    const bool validates = options_.valid_share > 0;
    if (options_.folds == 0 && validates && groups.size() == 1 && dataset_.size() > 1)
      throw InputError("--group puts all images into the one group {}, so none can validate",
                       groups[0].name);
    const int64_t seen = item_count(take_groups(groups, dataset_, has_trained()));
    if (options_.folds > 0) {
      if (seen > 0)
        warn_(fmt::format("{} images trained the model of --init, so they validate in no fold",
                          seen));
      return choose(fold_of(groups, options_));
    }
    if (!validates) return;
    if (groups.empty())
      warn_("every image trained the model of --init, so none validates; add new ones");

    // What validated the earlier model goes on doing so, which keeps their scores comparable.
    const bool same_data = seen > 0 || earlier_.trained.empty();
    std::vector<Group> chosen = take_groups(groups, dataset_, [&](const Item& item) {
      return same_data && earlier_.validated && earlier_.validated(item);
    });
    if (seen == 0 && groups.empty()) std::swap(groups, chosen);  // Something has to train.
    // Earlier releases did not record which of the others are new.
    if (chosen.empty() || !earlier_.trained.empty()) {
      const bool needs_one = chosen.empty() && std::ssize(groups) > (seen > 0 ? 0 : 1);
      std::ranges::copy(share_of(groups, options_.valid_share, int{needs_one}),
                        std::back_inserter(chosen));
    }
    choose(chosen);
  }

 private:
  std::function<bool(const Item&)> has_trained() const {
    return [this](const Item& item) {
      return std::ranges::binary_search(earlier_.trained, dataset_.image_checksum(item));
    };
  }

  void choose(const std::vector<Group>& groups) {
    std::vector<bool> chosen(dataset_.size());
    for (const Group& group : groups) {
      for (const int64_t index : group.items) chosen[index] = true;
    }
    pool_parts(dataset_);
    part_by(dataset_,
            [&, index = size_t{0}](const Item& /*item*/) mutable { return chosen[index++]; });
  }

  const DataOptions& options_;
  const EarlierRun& earlier_;
  Dataset& dataset_;
  const Notice& warn_;
};

}  // namespace

void pool_parts(Dataset& dataset) {
  std::set<std::string> taken;
  for (size_t i = 0; i < dataset.train.size() && !dataset.valid.empty(); ++i)
    taken.insert(dataset.train[i].name);
  for (Item& item : std::exchange(dataset.valid, {})) {
    if (taken.contains(item.name)) item.name.insert(0, "valid/");
    dataset.train.push_back(std::move(item));
  }
  dataset.is_pooled = dataset.is_pooled || std::exchange(dataset.has_valid_folder, false);
}

void part_by(Dataset& dataset, const std::function<bool(const Item&)>& validates) {
  std::vector<Item> items = std::exchange(dataset.train, {});
  std::ranges::move(std::exchange(dataset.valid, {}), std::back_inserter(items));
  for (Item& item : items)
    (validates(item) ? dataset.valid : dataset.train).push_back(std::move(item));
}

void split_items(const DataOptions& options, uint64_t seed, Dataset& dataset, const Notice& warn) {
  const EarlierRun& earlier = options.earlier;
  if (earlier.is_this_run) {
    if (earlier.was_pooled) pool_parts(dataset);
    if (!dataset.has_valid_folder) part_by(dataset, earlier.validated);
    return;
  }
  Splitter splitter(options, dataset, warn);
  if (options.folds > 0) return splitter.split_at_random(seed);
  if (dataset.has_valid_folder) return splitter.check_fixed_split();
  const fs::path list = options.reads_valid_list ? options.file_in_root("valid.txt") : fs::path();
  if (list.empty()) return splitter.split_at_random(seed);
  part_by(dataset, [listed = listed_for_validation(dataset.train, list, warn),
                    index = size_t{0}](const Item& /*item*/) mutable { return listed[index++]; });
  splitter.check_fixed_split();
}

}  // namespace unet::data
