#include "data/patches/case_store.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/job_queue.h"
#include "core/thread_pool.h"

namespace unet::data {
namespace {

/// Raise it with any change to what an entry holds.
constexpr int kCaseVersion = 1;
/// For the cases that are being prepared at one time, unless one alone needs more.
constexpr int64_t kPreparingBytes = int64_t{4} << 30;

/// All of the plans that a stored case depends on. A new patch size or network keeps the entries.
std::string preparation_of(const VolumePlans& plans) {
  std::string text = fmt::format("{} {} {}", joined(plans.transpose_forward), joined(plans.spacing),
                                 plans.network.is_2d);
  for (const auto& [name, scheme, use_mask, stats] : plans.channels) {
    text += fmt::format("; {} {}", name_of(scheme), use_mask);
    if (scheme == IntensityScheme::kCt)
      text += fmt::format(" {} {} {} {}", stats.mean, stats.deviation, stats.low, stats.high);
  }
  for (const VolumeLabels::Class& one : plans.labels.classes) text += "; " + joined(one.numbers);
  return text +
         fmt::format("; {} {}", plans.labels.has_regions(), plans.labels.ignore.value_or(-1));
}

}  // namespace

CaseStore::CaseStore(const VolumeDataset& dataset, const VolumePlans& plans, Cache& cache)
    : dataset_(dataset),
      plans_(plans),
      cache_(cache),
      making_(dataset.cases.size()),
      at_once_(max_at_once()) {}

int64_t CaseStore::max_at_once() const {
  int64_t most = 1;
  for (int64_t index = 0; const Fingerprint::Case& one : dataset_.survey.fingerprint.cases)
    most = std::max(most, 2 * voxels_in(one.size) + voxels_in(size_of(index++)));
  return std::clamp<int64_t>(kPreparingBytes / (most * voxel_bytes(std::ssize(plans_.channels))), 1,
                             1024);
}

Index3 CaseStore::size_of(int64_t index) const {
  const Fingerprint::Case& one = dataset_.survey.fingerprint.cases.at(index);
  return ScanGeometry::of(one.size, one.spacing, one.crop, plans_).resampled;
}

int64_t CaseStore::bytes() const {
  int64_t voxels = 0;
  for (const auto* cases : {&dataset_.train, &dataset_.valid}) {
    for (const int64_t index : *cases) voxels += voxels_in(size_of(index));
  }
  return voxels * voxel_bytes(std::ssize(plans_.channels));
}

std::string CaseStore::key_of(int64_t index) const {
  const VolumeSurvey& survey = dataset_.survey;
  return fmt::format(
      "case {} {} {:08x} {} {}; {}", kCaseVersion,
      std::filesystem::absolute(dataset_.cases[index].images.at(0)).lexically_normal().string(),
      survey.checksums.at(index), joined(survey.fingerprint.cases.at(index).spacing),
      survey.white.value_or(0), preparation_of(plans_));
}

PreparedScan CaseStore::prepare(int64_t index, int threads) const {
  const VolumeCase& files = dataset_.cases[index];
  const auto changed = [&] {
    return InputError("the files of the case {} have changed since the run began", files.name);
  };
  Scan scan = dataset_.read_scan(index);
  LabelVolume labels = dataset_.read_mask(index);
  if (checksum_of(files) != dataset_.survey.checksums[index]) throw changed();

  Context context(Device::cpu({.threads = threads}), {});
  PreparedScan prepared;
  try {
    prepared = prepare_scan(context, plans_, std::move(scan), std::move(labels));
  } catch (const InputError& error) {
    throw InputError("{}: {}", files.images[0].string(), error.what());
  }
  if (prepared.labels.size != size_of(index)) throw changed();
  return prepared;
}

StoredCase CaseStore::open(int64_t index, int threads) {
  const std::string key = key_of(index);
  const std::lock_guard lock(making_[index]);
  if (std::optional<Cache::Entry> entry = cache_.find(key)) return {plans_, std::move(*entry)};

  at_once_.acquire();
  const auto release = [](std::counting_semaphore<>* semaphore) { semaphore->release(); };
  const std::unique_ptr<std::counting_semaphore<>, decltype(release)> turn(&at_once_);
  // In a pool's loop, as the survey was, so that both take subnormal voxels for zero when they
  // crop.
  PreparedScan prepared;
  ThreadPool(1).for_each(1, [&](int64_t, int) { prepared = prepare(index, threads); });
  return StoredCase::keep(plans_, prepared, cache_, key);
}

void CaseStore::fill(std::span<const int64_t> cases, int threads,
                     const std::function<void(int64_t done, int64_t count)>& progress) {
  if (cache_.budget() == 0 || cases.empty()) return;
  const int at_once =
      static_cast<int>(std::min({int64_t{threads}, max_at_once(), std::ssize(cases)}));
  std::atomic<bool> full = false;
  JobQueue workers(at_once);
  std::vector<std::future<void>> jobs;
  jobs.reserve(cases.size());
  for (const int64_t index : cases) {
    jobs.push_back(workers.submit([&, index] {
      if (!full && !open(index, threads / at_once).is_cached()) full = true;
    }));
  }
  for (int64_t done = 0; std::future<void> & job : jobs) {
    job.get();
    if (progress) progress(++done, std::ssize(cases));
  }
}

}  // namespace unet::data
