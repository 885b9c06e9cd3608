// How a VolumeSet scores its validation cases after training.
#include <algorithm>
#include <functional>
#include <utility>

#include "data/volumes/case_scores.h"
#include "dist/collectives.h"
#include "dist/signals.h"
#include "nn/ops/rows.h"
#include "nn/train/observer.h"
#include "nn/train/trainer.h"
#include "nn/train/volumes/volume_set.h"
#include "nn/volume/volume_predictor.h"

namespace unet {
namespace {

/// Takes whole patches on every rank, and runs a network on this rank's slab of them.
class InSlabs final : public Network {
 public:
  InSlabs(const Network& network, std::shared_ptr<const RowPartition> partition)
      : network_(network), partition_(std::move(partition)) {}

  Tensor forward(const Tensor& patches) const override {
    const Interval mine = partition_->of(patches.context().communicator().rank());
    const Interval all{0, partition_->height()};
    const Tensor logits = network_.forward(WithHalo(patches).cut(mine).with_partition(partition_));
    return WithHalo(logits, [&](int /*rank*/) { return all; }).cut(all);
  }

 private:
  const Network& network_;
  std::shared_ptr<const RowPartition> partition_;
};

/// What a rank has to tell after each case.
struct Outcome {
  std::vector<double> dice;  ///< Empty if it had no case.
  std::string fault;         ///< Why its case did not fit.
  std::optional<int> stop;   ///< As Interruption::signal.
};
UNET_PACKED(Outcome, dice, fault, stop)

}  // namespace

std::variant<CaseDice, Interruption> VolumeSet::score_whole_cases(
    Trainer& trainer, dist::ProcessGroup& group, const std::optional<dist::Deadline>& deadline,
    Observer& observer) const {
  const data::VolumeDataset& dataset = *dataset_;
  const VolumeLabels& labels = plans_->labels;
  group.pause_watchdog(true);
  trainer.stepper().drop_graphs();

  const auto partition = trainer.config().partition(group.size());
  const InSlabs in_slabs(trainer.learner().model(), partition);
  VolumePredictor predictor(trainer.context(), partition ? in_slabs : trainer.learner().model(),
                            trainer.config().model, {.in_lockstep = partition != nullptr});
  const auto score = [&](int64_t index) {
    Outcome outcome;
    try {
      const LabelVolume predicted = predictor.predict(dataset.read_scan(index));
      std::ranges::transform(data::score_case(labels, predicted, dataset.read_mask(index)),
                             std::back_inserter(outcome.dice), &data::ClassOverlap::dice);
    } catch (const DoesNotFit& error) {
      if (partition) throw;  // The other ranks may be in the middle of a pass.
      outcome.fault = fmt::format("{}: {}", dataset.cases[index].name, error.what());
    }
    return outcome;
  };

  CaseDice scores;
  for (const VolumeLabels::Class& scored : data::scored_classes(labels))
    scores.classes.push_back(scored.name);
  const int64_t count = std::ssize(dataset.valid);
  const int at_once = partition ? 1 : group.size();
  double longest = 0;  // Of a round, in seconds.
  for (int64_t first = 0; first < count; first += at_once) {
    observer.on_activity("predicting the validation cases", first, count);
    const dist::Clock::time_point began = dist::Clock::now();
    Outcome mine;
    if (const int64_t place = first + group.rank() % at_once; place < count)
      mine = score(dataset.valid[place]);
    longest = std::max(longest, dist::seconds_since(began));
    if (dist::stop_signal() != 0 || (deadline && dist::after(longest) > *deadline))
      mine.stop = dist::stop_signal();

    const std::vector<Outcome> outcomes = dist::all_gather(group, mine);
    for (int64_t place = first; place < std::min(first + at_once, count); ++place) {
      const Outcome& outcome = outcomes[place - first];
      if (!outcome.fault.empty()) {
        observer.on_warning(
            fmt::format("the validation cases are not scored, which unet_eval can do later; {}",
                        outcome.fault));
        return CaseDice{};
      }
      scores.cases.push_back({dataset.cases[dataset.valid[place]].name, outcome.dice});
    }
    const std::optional<int> stop = std::ranges::max(outcomes, {}, &Outcome::stop).stop;
    if (stop && first + at_once < count) return Interruption{*stop};
  }
  return scores;
}

}  // namespace unet
