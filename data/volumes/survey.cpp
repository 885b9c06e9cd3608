// survey_cases(), of volume_dataset.h.
#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "core/driver.h"
#include "core/error.h"
#include "core/format.h"
#include "core/thread_pool.h"
#include "data/volumes/case_survey.h"
#include "data/volumes/mask_labels.h"
#include "data/volumes/volume_dataset.h"

namespace unet::data {
namespace {

class Surveyor {
 public:
  Surveyor(const VolumeDataset& dataset, const DataOptions& options, const Notice& warn)
      : cases_(dataset.cases),
        dataset_(dataset),
        options_(options),
        warn_(warn),
        survey_(dataset.survey),
        headers_(cases_.size()),
        found_(cases_.size()),
        faults_(cases_.size()) {}

  VolumeSurvey run(int threads, const std::function<void(int64_t, int64_t)>& progress) {
    pass(threads, [&](int64_t index) { headers_[index] = read_case_header(cases_[index]); });
    check_channels();
    Cache cache(options_.cache);
    const int64_t samples = samples_per_case(std::ssize(cases_));
    pass(
        threads_that_fit(threads),
        [&](int64_t index) {
          found_[index] = survey_case(cases_[index], headers_[index], samples, cache);
        },
        progress);
    settle_labels();

    std::vector<std::string> faults = dataset_.faults;
    std::ranges::copy_if(faults_, std::back_inserter(faults),
                         [](const std::string& fault) { return !fault.empty(); });
    if (!faults.empty()) throw BadFiles(std::move(faults));
    take_fingerprint();
    check_labels();
    check_spacings();
    return std::move(survey_);
  }

 private:
  /// Visits the cases that have no fault yet, and notes what it throws.
  void pass(int threads, const std::function<void(int64_t)>& visit,
            const std::function<void(int64_t, int64_t)>& progress = {}) {
    std::mutex mutex;
    int64_t done = 0;
    ThreadPool(threads).for_each(std::ssize(cases_), [&](int64_t index, int /*thread*/) {
      try {
        if (faults_[index].empty()) visit(index);
      } catch (const InputError& error) {
        faults_[index] = error.what();
      }
      const std::scoped_lock lock(mutex);
      if (progress) progress(++done, std::ssize(cases_));
    });
  }

  /// Each holds a whole case. Together they leave half of the free memory.
  int threads_that_fit(int threads) const {
    int64_t bytes = 1;
    for (const VolumeHeader& header : headers_)
      bytes = std::max(bytes, voxels_in(header.size) * (4 * header.channels + 2));
    return static_cast<int>(
        std::clamp<int64_t>(make_cpu_driver()->free_bytes() / 2 / bytes, 1, threads));
  }

  void check_channels() {
    std::vector<std::string>& names = survey_.channel_names;
    const bool is_named = !names.empty();
    if (!is_named) {
      std::map<int64_t, int64_t, std::greater<>> tally;  // In a tie, channels are missing.
      for (size_t i = 0; i < cases_.size(); ++i) tally[headers_[i].channels] += faults_[i].empty();
      const int64_t commonest =
          std::ranges::max_element(tally, {}, [](auto one) { return one.second; })->first;
      for (int64_t c = 0; c < commonest; ++c) names.push_back(fmt::format("channel {}", c));
    }
    pass(1, [&](int64_t index) {
      const int64_t channels = headers_[index].channels;
      if (channels == std::ssize(names)) return;
      throw InputError(
          "{}: the case {} has {} channel{}, but {} {}; each needs them all, as "
          "CASE_0000, CASE_0001 and so on, or in one file",
          cases_[index].images[0].string(), cases_[index].name, channels, channels == 1 ? "" : "s",
          is_named ? "dataset.json names" : "most cases have", names.size());
    });
  }

  void settle_labels() {
    std::vector<LabelCounts> masks(found_.size());
    std::ranges::transform(found_, masks.begin(), &CaseSurvey::counts);
    auto [labels, white] = choose_labels(survey_.labels, masks, options_.ignore);
    survey_.label_voxels.assign(kOutsideLabel, 0);
    for (size_t i = 0; i < cases_.size(); ++i) {
      const LabelCounts counts = with_white_as(white, masks[i]);
      for (int label = 0; label < kOutsideLabel; ++label)
        survey_.label_voxels[label] += counts[label];
      if (white) masks[i].back() = 0;
    }
    // An ignore label that was made for 255 is no number that a mask may hold itself.
    const VolumeLabels stored = choose_labels(survey_.labels, masks, options_.ignore).labels;
    for (size_t i = 0; i < cases_.size(); ++i) {
      if (faults_[i].empty()) faults_[i] = label_fault(stored, masks[i], cases_[i].mask);
    }
    survey_.labels = std::move(labels);
    survey_.white = white;
  }

  void take_fingerprint() {
    Fingerprint& fingerprint = survey_.fingerprint = {};
    survey_.checksums.clear();
    for (size_t i = 0; i < cases_.size(); ++i) {
      fingerprint.cases.push_back({headers_[i].size, found_[i].crop, headers_[i].spacing});
      survey_.checksums.push_back(found_[i].checksum);
    }
    std::vector<ForegroundIntensities> channel(found_.size());
    for (size_t c = 0; c < survey_.channel_names.size(); ++c) {
      for (size_t i = 0; i < found_.size(); ++i) channel[i] = std::move(found_[i].channels[c]);
      fingerprint.channels.push_back(pooled_stats(channel));
    }
  }

  /// One warning stands for all the cases that it is about.
  void warn_of_first(const std::function<bool(size_t)>& concerns,
                     const std::function<std::string(size_t)>& text) const {
    std::vector<size_t> concerned;
    for (size_t i = 0; i < cases_.size(); ++i) {
      if (concerns(i)) concerned.push_back(i);
    }
    if (concerned.empty()) return;
    warn_(text(concerned[0]) + (concerned.size() > 1
                                    ? fmt::format(" (and {} more like it)", concerned.size() - 1)
                                    : ""));
  }

  void check_labels() const {
    const VolumeLabels& labels = survey_.labels;
    std::vector<std::string> absent;
    for (const VolumeLabels::Class& one :
         std::span(labels.classes).subspan(!labels.has_regions())) {
      if (std::ranges::none_of(one.numbers, [&](int n) { return survey_.label_voxels[n] > 0; }))
        absent.push_back(one.name);
    }
    if (std::ssize(absent) == labels.outputs() - !labels.has_regions()) {
      throw InputError(
          "{}: like every other mask, it has nothing but background, so there is "
          "nothing to learn",
          cases_[0].mask.string());
    }
    if (!absent.empty()) {
      constexpr size_t kShown = 5;
      warn_(fmt::format(
          "no mask in {} has the label{} {}{}", cases_[0].mask.parent_path().string(),
          absent.size() > 1 ? "s" : "",
          joined(std::span(absent).first(std::min(absent.size(), kShown))),
          absent.size() > kShown ? fmt::format(", or {} more", absent.size() - kShown) : ""));
    }
    const bool is_ignored = survey_.white && survey_.white == labels.ignore;
    if (!options_.ignore.empty() || !(is_ignored || any_mask_has(1))) return;
    warn_of_first([&](size_t i) { return found_[i].counts.back() > 0; },
                  [&](size_t i) {
                    return fmt::format(
                        "{} holds 255, which {}", cases_[i].mask.string(),
                        is_ignored ? "is ignored" : "counts as the 1 of other masks");
                  });
  }

  bool any_mask_has(int number) const {
    return std::ranges::any_of(found_,
                               [&](const CaseSurvey& one) { return one.counts[number] > 0; });
  }

  /// A case whose spacing is lost, or in other units, would be resampled out of all proportion.
  void check_spacings() const {
    warn_of_first([&](size_t i) { return !headers_[i].has_spacing; },
                  [&](size_t i) {
                    const bool is_tiff = headers_[i].format == VolumeFormat::kTiff;
                    return fmt::format(
                        "{} gives no spacing, so 1 mm is assumed{}", headers_[i].path.string(),
                        is_tiff ? R"(; CASE.json beside it can say {"spacing": [z, y, x]})" : "");
                  });
    constexpr double kMaxUsualRatio = 10;
    const auto finest = [&](size_t i) { return std::ranges::min(headers_[i].spacing); };
    std::vector<double> all(cases_.size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = finest(i);
    std::ranges::sort(all);
    const double usual = all[all.size() / 2];
    warn_of_first(
        [&](size_t i) { return std::max(finest(i) / usual, usual / finest(i)) > kMaxUsualRatio; },
        [&](size_t i) {
          return fmt::format(
              "{} has a spacing of {:.4g} mm, and most cases {:.4g}; check its units",
              headers_[i].path.string(), finest(i), usual);
        });
  }

  const std::vector<VolumeCase>& cases_;
  const VolumeDataset& dataset_;
  const DataOptions& options_;
  const Notice& warn_;
  VolumeSurvey survey_;
  std::vector<VolumeHeader> headers_;
  std::vector<CaseSurvey> found_;
  std::vector<std::string> faults_;  // Empty for a sound case.
};

}  // namespace

VolumeSurvey survey_cases(const VolumeDataset& dataset, const DataOptions& options, int threads,
                          const Notice& warn,
                          const std::function<void(int64_t done, int64_t count)>& progress) {
  return Surveyor(dataset, options, warn).run(threads, progress);
}

}  // namespace unet::data
