#pragma once

#include <memory>

#include "data/patches/case_store.h"
#include "data/patches/patch_sampler.h"
#include "nn/train/run_config.h"

namespace unet {

/// Scans with their masks. Its samples are patches, and its items are cases.
class VolumeSet final : public TrainingSet {
 public:
  VolumeSet(std::shared_ptr<const data::VolumeDataset> dataset,
            std::shared_ptr<const VolumePlans> plans, std::shared_ptr<data::Cache> cache,
            const data::PatchSampler::Options& sampling);

  const data::VolumeDataset& dataset() const { return *dataset_; }
  const VolumePlans& plans() const { return *plans_; }
  data::CaseStore& store() const { return store_; }
  const data::PatchSampler& sampler() const { return sampler_; }

  std::unique_ptr<Trainer> trainer(Context& context, const RunConfig& config,
                                   const MemoryStrategy& strategy) const override;
  void prepare(dist::ProcessGroup& group, int threads, Observer& observer) const override;
  /// Predicts as unet_predict would, and scores each case on its own grid. The ranks share the
  /// cases, or in slabs each window. If a case does not fit in memory, it warns, and the result has
  /// no cases.
  std::variant<CaseDice, Interruption> score_whole_cases(
      Trainer& trainer, dist::ProcessGroup& group, const std::optional<dist::Deadline>& deadline,
      Observer& observer) const override;

  int64_t item_of(int64_t sample) const override { return sampler_.validation(sample).case_index; }
  std::string name_of_sample(const RunConfig& config, int64_t sample) const override;

  DataListing listing() const override { return listing_of(*dataset_); }
  /// Before the survey, it has only the names.
  static DataListing listing_of(const data::VolumeDataset& dataset);
  Settings settings(const RunConfig& config) const override;
  std::vector<std::string> valid_names() const override;

  int64_t smaller_sizes(const RunConfig& config, int ranks) const override;
  RunConfig at_smaller_size(RunConfig config, int64_t which, int ranks) const override;

  void warn_of_classes(const RunConfig& config, const Notice& warn) const override;
  void warn_of_unpredicted(const RunConfig& config, const ConfusionCounts& counts,
                           const Notice& warn) const override;
  std::vector<std::string> take_warnings() const override { return cache_->take_warnings(); }

  Words words(const RunConfig& config) const override;
  ExampleGuide example_guide(const RunConfig& config) const override;
  std::vector<std::string> summary(const RunConfig& config) const override;
  void describe(const RunConfig& config, nlohmann::ordered_json& facts) const override;
  void dump(const RunConfig& config, int threads,
            const std::filesystem::path& folder) const override;

 private:
  std::shared_ptr<const data::VolumeDataset> dataset_;
  std::shared_ptr<const VolumePlans> plans_;
  std::shared_ptr<data::Cache> cache_;
  data::PatchSampler::Options sampling_;
  data::PatchSampler sampler_;
  mutable data::CaseStore store_;  // It changes nothing but the cache.
};

/// `options` are from with_defaults(), with the device's precision, and `dataset` has been
/// surveyed. Throws InputError if the options do not suit the data.
RunConfig resolve(TrainOptions options, data::VolumeDataset dataset, int ranks, const Notice& warn);

}  // namespace unet
