#include "data/volumes/volume_split.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <random>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "data/discover/names.h"
#include "data/split.h"
#include "data/text/text_file.h"
#include "data/volumes/dataset_file.h"
#include "data/volumes/volume_file.h"

namespace unet::data {
namespace {

namespace fs = std::filesystem;

/// Finds cases as lists name them: by their own name, or by the path of one of their files.
class CaseNames {
 public:
  explicit CaseNames(const std::vector<VolumeCase>& cases) {
    for (int64_t index = 0; index < std::ssize(cases); ++index) {
      exact_.emplace(cases[index].name, index);
      loose_.emplace(folded(cases[index].name), index);
    }
  }

  std::optional<int64_t> find(std::string text) const {
    if (const auto found = exact_.find(text); found != exact_.end()) return found->second;
    std::ranges::replace(text, '\\', '/');
    text = folded(volume_stem(trimmed(text, "\" \t")));
    for (; !text.empty(); text.erase(0, std::min(text.find('/'), text.size() - 1) + 1)) {
      auto found = loose_.find(text);
      if (const auto channel = ChannelName::of(text); channel && found == loose_.end())
        found = loose_.find(channel->case_name);
      if (found != loose_.end()) return found->second;
    }
    return std::nullopt;
  }

 private:
  std::map<std::string, int64_t> exact_, loose_;
};

void sort_without_repeats(std::vector<int64_t>& places) {
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
}

class CaseSplitter {
 public:
  CaseSplitter(const DataOptions& options, uint64_t seed, VolumeDataset& dataset,
               const Notice& warn)
      : options_(options), seed_(seed), dataset_(dataset), warn_(warn), names_(dataset.cases) {}

  void by_fold() {
    const int64_t fold = std::max<int64_t>(options_.fold, 0);
    if (const fs::path file = options_.file_in_root("splits_final.json"); !file.empty())
      return by_splits_file(file, fold);
    // A set of fewer than five cases has a fold for each, unless the user has asked for folds.
    const int64_t count = std::ssize(dataset_.cases);
    const int64_t folds = options_.folds > 0  ? options_.folds
                          : options_.fold > 0 ? kNnUNetFolds
                                              : std::min(kNnUNetFolds, count);
    if (fold >= folds) throw InputError("--fold {}: the folds are 0 to {}", fold, folds - 1);
    if (folds > count)
      throw InputError("{} folds need as many cases, but there are {}", folds, count);
    if (folds == 1) return warn_("there is only one case, so there is no validation");
    if (!options_.group.empty()) {
      dataset_.notes.push_back(fmt::format("fold {} of {}, with groups kept whole", fold, folds));
      return split_as_images(false, folds, fold);
    }
    dataset_.notes.push_back(fmt::format("fold {} of nnU-Net's {}", fold, folds));
    const std::vector<int64_t> validates = nnunet_folds(count, folds);
    part_by([&](int64_t index) { return validates[index] == fold; });
    keep();
  }

  void by_list(const fs::path& list) {
    const std::vector<std::string> lines = lines_of(read_text_file(list));
    if (lines.empty()) warn_(list.string() + " lists no cases, so there is no validation");
    const std::vector<int64_t> listed = places_of(lines, list);
    part_by([&](int64_t index) { return std::ranges::binary_search(listed, index); });
    dataset_.notes.emplace_back("split by valid.txt");
    keep();
  }

  void by_share() { split_as_images(false); }
  /// The split stays, but for cases that the model of an earlier run was trained on.
  void keep() { split_as_images(true); }

 private:
  template <class Predicate>
  void part_by(const Predicate& validates) {
    dataset_.train.clear();
    dataset_.valid.clear();
    for (int64_t index = 0; index < std::ssize(dataset_.cases); ++index)
      (validates(index) ? dataset_.valid : dataset_.train).push_back(index);
  }

  std::vector<int64_t> places_of(const std::vector<std::string>& names,
                                 const fs::path& list) const {
    std::vector<int64_t> places;
    std::vector<std::string> unknown;
    for (const std::string& name : names) {
      if (const auto place = names_.find(name)) {
        places.push_back(*place);
      } else {
        unknown.push_back(name);
      }
    }
    sort_without_repeats(places);
    if (unknown.empty()) return places;
    const std::string text =
        fmt::format("{}: it lists {}, which is not found among the cases{}", list.string(),
                    printable(unknown[0]),
                    unknown.size() > 1 ? fmt::format(", like {} more", unknown.size() - 1) : "");
    if (!places.empty() && options_.labels.missing_masks == MissingMasks::kSkip) {
      warn_(text);
      return places;
    }
    std::vector<std::string> faults = dataset_.faults;  // They may be why.
    faults.push_back(text + "; correct the list");
    throw BadFiles(faults);
  }

  void by_splits_file(const fs::path& file, int64_t fold) {
    const OrderedJson splits = read_json_file(file);
    const auto is_names = [](const OrderedJson& split, const char* key) {
      return split.contains(key) && split[key].is_array() &&
             std::ranges::all_of(split[key], &OrderedJson::is_string);
    };
    if (!splits.is_array() || splits.empty() ||
        !std::ranges::all_of(splits, [&](const OrderedJson& split) {
          return is_names(split, "train") && is_names(split, "val");
        })) {
      throw InputError(R"({}: it must list the folds, as [{{"train": ["a", "b"], "val": ["c"]}}])",
                       file.string());
    }
    const int64_t folds = std::ssize(splits);
    if (options_.folds > 0 && options_.folds != folds) {
      throw InputError("{}: it has {} folds, not {}; pass --folds {}, or move the file away",
                       file.string(), folds, options_.folds, folds);
    }
    if (fold >= folds)
      throw InputError("--fold {}: {} has the folds 0 to {}", fold, file.string(), folds - 1);
    dataset_.train = places_of(splits[fold]["train"].get<std::vector<std::string>>(), file);
    dataset_.valid = places_of(splits[fold]["val"].get<std::vector<std::string>>(), file);
    dataset_.notes.push_back(fmt::format("fold {} of the {} in splits_final.json", fold, folds));

    std::vector<std::string> both, neither;
    for (int64_t index = 0; index < std::ssize(dataset_.cases); ++index) {
      const bool trains = std::ranges::binary_search(dataset_.train, index);
      if (trains == std::ranges::binary_search(dataset_.valid, index))
        (trains ? both : neither).push_back(dataset_.cases[index].name);
    }
    if (!both.empty()) {
      warn_(
          fmt::format("{}: {} cases, such as {}, both train and validate, so the scores will be "
                      "too good",
                      file.string(), both.size(), both[0]));
    }
    if (!neither.empty()) {
      warn_(fmt::format("{}: fold {} leaves out {} cases, such as {}", file.string(), fold,
                        neither.size(), neither[0]));
    }
    keep();
  }

  /// Groups, shares and earlier runs follow the rules for images, with an item for each case.
  void split_as_images(bool is_fixed, int64_t folds = 0, int64_t fold = -1) {
    DataOptions options = options_;
    options.folds = folds;
    options.fold = fold;
    options.reads_valid_list = false;
    options.earlier.was_pooled = false;
    const auto items_of = [&](const std::vector<int64_t>& places) {
      std::vector<Item> items;
      items.reserve(places.size());
      for (const int64_t index : places) {
        const VolumeCase& one = dataset_.cases[index];
        const uint32_t checksum = options.earlier.trained.empty() ? 0 : checksum_of(one);
        items.push_back({.image = {one.images[0], checksum}, .name = one.name, .label = index});
      }
      return items;
    };
    if (!is_fixed) part_by([](int64_t /*index*/) { return false; });
    Dataset items{.train = items_of(dataset_.train), .valid = items_of(dataset_.valid)};
    const EarlierRun& earlier = options.earlier;
    // A resumed run had moved the cases that trained the model of --init, and they stay moved.
    const bool has_moved_some = earlier.is_this_run && earlier.validated &&
                                std::ranges::any_of(items.valid, earlier.validated) &&
                                !std::ranges::all_of(items.valid, earlier.validated);
    items.has_valid_folder = is_fixed && !has_moved_some;
    split_items(options, seed_, items, warn_);
    for (auto [from, to] :
         {std::pair(&items.train, &dataset_.train), {&items.valid, &dataset_.valid}}) {
      to->clear();
      for (const Item& item : *from) to->push_back(item.label);
      sort_without_repeats(*to);
    }
  }

  const DataOptions& options_;
  uint64_t seed_;
  VolumeDataset& dataset_;
  const Notice& warn_;
  CaseNames names_;
};

}  // namespace

// scikit-learn's KFold, on NumPy's shuffle with this seed.
std::vector<int64_t> nnunet_folds(int64_t count, int64_t folds) {
  std::mt19937 random(12345);  // NOLINT(bugprone-random-generator-seed)
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = count - 1; i > 0; --i) {
    const uint64_t mask = std::bit_ceil(static_cast<uint64_t>(i) + 1) - 1;
    int64_t other = count;
    while (other > i) other = static_cast<int64_t>(random() & mask);
    std::swap(order[i], order[other]);
  }
  std::vector<int64_t> validates(count);
  auto next = order.begin();
  for (int64_t fold = 0; fold < folds; ++fold) {
    for (int64_t left = count / folds + (fold < count % folds ? 1 : 0); left > 0; --left)
      validates[*next++] = fold;
  }
  return validates;
}

void split_cases(const DataOptions& options, bool by_share, uint64_t seed, VolumeDataset& dataset,
                 const Notice& warn) {
  CaseSplitter splitter(options, seed, dataset, warn);
  const bool wants_fold = options.folds > 0 || options.fold >= 0;
  const fs::path list = options.reads_valid_list ? options.file_in_root("valid.txt") : fs::path();
  if (wants_fold || (dataset.valid.empty() && list.empty() && !by_share)) {
    splitter.by_fold();
  } else if (!dataset.valid.empty()) {
    splitter.keep();
  } else if (!list.empty()) {
    splitter.by_list(list);
  } else {
    splitter.by_share();
  }
  if (dataset.train.empty())
    throw InputError("{}: the split leaves no cases to train on", options.folder().string());
}

}  // namespace unet::data
