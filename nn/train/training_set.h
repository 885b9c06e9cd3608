#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/context.h"
#include "core/notice.h"
#include "dist/process_group.h"
#include "nn/metrics/confusion.h"
#include "nn/models/memory_strategy.h"
#include "nn/train/checkpoint/identity.h"
#include "nn/train/interruption.h"
#include "nn/train/validation_report.h"

namespace unet {

class Observer;
class Trainer;
struct RunConfig;

/// The half of a RunConfig that depends on the kind of data: images, or volumes. Its *samples* are
/// what the network takes: images, tiles or patches. `config` is always the run that holds it.
class TrainingSet {
 public:
  virtual ~TrainingSet() = default;

  virtual std::unique_ptr<Trainer> trainer(Context& context, const RunConfig& config,
                                           const MemoryStrategy& strategy) const = 0;
  /// Work that is better done before the first step than during the first epoch. Collective.
  virtual void prepare(dist::ProcessGroup& /*group*/, int /*threads*/,
                       Observer& /*observer*/) const {}
  /// Scores the trained model on each validation case as a whole. Only volumes have cases.
  /// Collective. A signal or the deadline ends it between two cases.
  virtual std::variant<CaseDice, Interruption> score_whole_cases(
      Trainer& /*trainer*/, dist::ProcessGroup& /*group*/,
      const std::optional<dist::Deadline>& /*deadline*/, Observer& /*observer*/) const {
    return CaseDice{};
  }

  /// The item that a validation sample is taken from, and a name that tells it from the others.
  virtual int64_t item_of(int64_t sample) const = 0;
  virtual std::string name_of_sample(const RunConfig& config, int64_t sample) const = 0;

  virtual DataListing listing() const = 0;
  /// What else a resumed run must share of the data.
  virtual Settings settings(const RunConfig& config) const = 0;
  /// The lines of valid.txt.
  virtual std::vector<std::string> valid_names() const = 0;

  /// The run at ever smaller sizes, counted from 1, which may fit where this one does not.
  virtual int64_t smaller_sizes(const RunConfig& config, int ranks) const = 0;
  virtual RunConfig at_smaller_size(RunConfig config, int64_t which, int ranks) const = 0;

  /// Where a run would go wrong for some class: before it, and with its last validation.
  virtual void warn_of_classes(const RunConfig& config, const Notice& warn) const = 0;
  virtual void warn_of_unpredicted(const RunConfig& config, const ConfusionCounts& counts,
                                   const Notice& warn) const = 0;
  /// What has gone amiss with the cache since the last call.
  virtual std::vector<std::string> take_warnings() const = 0;

  /// For messages.
  struct Words {
    std::string sample;           ///< With its article, as "an image".
    std::string samples;          ///< As "images".
    std::string size;             ///< Of one, as --size takes it.
    std::string smaller_network;  ///< The option that gives one, if any.
  };
  virtual Words words(const RunConfig& config) const = 0;
  virtual ExampleGuide example_guide(const RunConfig& config) const = 0;

  /// The summary's lines on the data and the model, each of which starts with its subject.
  virtual std::vector<std::string> summary(const RunConfig& config) const = 0;
  /// The same for programs, added to an object.
  virtual void describe(const RunConfig& config, nlohmann::ordered_json& facts) const = 0;
  /// Writes samples as the network gets them, to be looked at.
  virtual void dump(const RunConfig& config, int threads,
                    const std::filesystem::path& folder) const = 0;
};

}  // namespace unet
