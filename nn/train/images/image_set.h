#pragma once

#include <vector>

#include "data/dataset.h"
#include "data/load/requests.h"
#include "nn/train/run_config.h"

namespace unet {

/// Images with their targets. A validation sample is a request.
class ImageSet final : public TrainingSet {
 public:
  data::Dataset dataset;
  std::vector<data::Request> valid_requests;  ///< The validation images, or their tiles.
  Loss::Options loss;

  std::unique_ptr<Trainer> trainer(Context& context, const RunConfig& config,
                                   const MemoryStrategy& strategy) const override;

  int64_t item_of(int64_t sample) const override { return valid_requests[sample].item; }
  std::string name_of_sample(const RunConfig& config, int64_t sample) const override;

  DataListing listing() const override { return DataListing::of(dataset); }
  Settings settings(const RunConfig& config) const override;
  std::vector<std::string> valid_names() const override;

  int64_t smaller_sizes(const RunConfig& config, int ranks) const override;
  RunConfig at_smaller_size(RunConfig config, int64_t which, int ranks) const override;

  void warn_of_classes(const RunConfig& config, const Notice& warn) const override;
  void warn_of_unpredicted(const RunConfig& config, const ConfusionCounts& counts,
                           const Notice& warn) const override;
  std::vector<std::string> take_warnings() const override { return dataset.cache->take_warnings(); }

  Words words(const RunConfig& config) const override;
  ExampleGuide example_guide(const RunConfig& config) const override;
  std::vector<std::string> summary(const RunConfig& config) const override;
  void describe(const RunConfig& config, nlohmann::ordered_json& facts) const override;
  void dump(const RunConfig& config, int threads,
            const std::filesystem::path& folder) const override;
};

/// `options` are from with_defaults(), with the device's precision, and `dataset` has been scanned.
/// Throws InputError if the options do not suit the data.
RunConfig resolve(TrainOptions options, data::Dataset dataset, int ranks, const Notice& warn);

}  // namespace unet
