#include "nn/train/plan/planner.h"

#include <algorithm>
#include <limits>
#include <set>
#include <tuple>
#include "core/format.h"
#include "nn/train/plan/shard.h"

namespace unet {
namespace {

constexpr int64_t kAny = std::numeric_limits<int64_t>::max();
constexpr int kMaxRanksToSuggest = 64;

/// The least value in [low, high] that `holds`, if `high` does. Holes in the arena make memory only
/// nearly monotonic, so it is one that was seen to hold.
template <class Predicate>
std::optional<int64_t> first_that(int64_t low, int64_t high, const Predicate& holds) {
  if (low > high || !holds(high)) return std::nullopt;
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (holds(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return high;
}

}  // namespace

Planner::Planner(RunConfig config, const Machine& machine, const StrategyRequest& request)
    : config_(std::move(config)), machine_(machine), request_(request) {
  const std::unique_ptr<Network> network = Network::make(config_.model.network());
  const ModelTraits traits = network->traits();
  can_stream_ = traits.tail != nullptr && traits.tail->streams_in(Mode::kTrain);
  recomputable_ = traits.recomputable;
  if (config_.options.loss == LossKind::kFeature) recomputable_.add(Recomputed::kFeatures);
}

int64_t Planner::max_micro_batches() const {
  if (config_.min_batch == 1) return Shard::max_images(config_, machine_.ranks);
  const int last = machine_.ranks - 1;  // It has the fewest images.
  const Shard shard = Shard::of(config_, last, machine_.ranks, config_.sampler.batch_size);
  return std::max<int64_t>(shard.images.size() / config_.min_batch, 1);
}

MemoryStrategy Planner::possible(MemoryStrategy strategy) const {
  if (!can_stream_) strategy.strip_rows = 0;
  strategy.recomputed.chosen &= recomputable_.chosen;
  strategy.micro_batches = std::min(strategy.micro_batches, max_micro_batches());
  return strategy;
}

StepCost Planner::cost_of_rank(const MemoryStrategy& strategy, int rank) const {
  Context planning(Device::plan(machine_.backend, machine_.device), {config_.model.precision},
                   std::make_unique<NoPeers>(rank, machine_.ranks));
  return measure_run(config_, strategy, planning);
}

Planner::Trial Planner::attempt(const MemoryStrategy& strategy) {
  Trial trial{possible(strategy)};
  // Ranks with as many images and rows, and as many neighbours, need the same.
  std::set<std::tuple<int64_t, int64_t, bool, bool>> kinds;
  for (int rank = 0; rank < machine_.ranks; ++rank) {
    const Shard shard = Shard::of(config_, rank, machine_.ranks, config_.sampler.batch_size);
    const bool sharded = shard.partition != nullptr;
    if (!kinds
             .emplace(shard.images.size(), sharded ? shard.partition->of(rank).size() : 0,
                      sharded && rank > 0, sharded && rank + 1 < machine_.ranks)
             .second)
      continue;
    const StepCost cost = cost_of_rank(trial.strategy, rank);
    const int64_t peak_bytes = std::max(trial.cost.peak_bytes, cost.peak_bytes);
    if (rank == 0 || cost.step.flops > trial.cost.step.flops) trial.cost = cost;
    trial.cost.peak_bytes = peak_bytes;
  }
  return trial;
}

bool Planner::is_better(const Trial& a, const Trial& b) const {
  const auto rank_of = [&](const Trial& trial) {
    return std::pair(!fits(trial), fits(trial) ? trial.cost.step.flops : trial.cost.peak_bytes);
  };
  return rank_of(a) < rank_of(b);
}

Planner::Trial Planner::narrow_strips(MemoryStrategy strategy, int64_t max_flops) {
  Trial best = attempt(request_.applied_to(strategy));
  if (request_.strip_rows || !can_stream_) return best;
  // Strips add work, unless they spare the last level from being recomputed.
  if (fits(best) && !best.strategy.recomputed.any()) return best;

  const Shard shard =
      Shard::of(config_, machine_.ranks - 1, machine_.ranks, config_.sampler.batch_size);
  const int64_t height =
      shard.partition ? shard.partition->of(machine_.ranks - 1).size() : config_.height;
  strategy = best.strategy;
  strategy.strip_rows =
      height * ceil_div(Shard::max_images(config_, machine_.ranks), strategy.micro_batches);
  // Once the peak has moved into the body, strips only shift the holes in the arena.
  for (int in_vain = 0; in_vain < 2;) {
    strategy.strip_rows = round_up(ceil_div(strategy.strip_rows, 2), 2);
    if (strategy.strip_rows < kMinStripRows) break;
    const Trial trial = attempt(strategy);
    in_vain = is_better(trial, best) ? 0 : in_vain + 1;
    if (in_vain == 0) best = trial;
    if (fits(trial) || trial.cost.step.flops >= max_flops) break;
  }
  return best;
}

Planner::Trial Planner::leanest(int64_t micro_batches) {
  return narrow_strips({.recomputed = SetOf<Recomputed>::all(), .micro_batches = micro_batches},
                       kAny);
}

Planner::Trial Planner::cheapest(int64_t micro_batches) {
  std::optional<Trial> best;
  const uint64_t sets = request_.recomputed ? 1 : uint64_t{1} << kNames<Recomputed>.size();
  for (uint64_t bits = 0; bits < sets; ++bits) {
    const MemoryStrategy strategy{.recomputed = {bits}, .micro_batches = micro_batches};
    if (possible(strategy).recomputed != strategy.recomputed) continue;
    const Trial trial = narrow_strips(strategy, best && fits(*best) ? best->cost.step.flops : kAny);
    if (!best || is_better(trial, *best)) best = trial;
    if (bits == 0 && fits(trial) && trial.strategy.strip_rows == 0) break;  // Nothing costs less.
  }
  return best.value();
}

Planner::Trial Planner::choose() {
  const Trial uncut = cheapest(1);
  const int64_t max = max_micro_batches();
  if (request_.micro_batches || max == 1) return uncut;
  if (config_.cuts_exactly && !(fits(uncut) && uncut.strategy == MemoryStrategy{})) {
    const auto is_enough = [&](int64_t count) {
      return fits(attempt(request_.applied_to({.micro_batches = count})));
    };
    const Trial cut = cheapest(first_that(2, max, is_enough).value_or(max));
    return is_better(cut, uncut) ? cut : uncut;
  }
  if (fits(uncut)) return uncut;
  return cheapest(
      first_that(2, max, [&](int64_t count) { return fits(leanest(count)); }).value_or(max));
}

bool Planner::can_fit() { return fits(leanest(max_micro_batches())); }

std::string Planner::advice() const {
  std::vector<std::string> ways;
  const bool spatial = config_.options.parallel == Parallel::kSpatial;

  // Both searches count down from what was asked for.
  const TrainingSet& data = *config_.data;
  if (const auto steps = first_that(1, data.smaller_sizes(config_, machine_.ranks), [&](int64_t n) {
        return Planner(data.at_smaller_size(config_, n, machine_.ranks), machine_, request_)
            .can_fit();
      })) {
    const RunConfig smaller = data.at_smaller_size(config_, *steps, machine_.ranks);
    ways.push_back("--size " + smaller.data->words(smaller).size);
  }

  const int64_t batch = config_.sampler.batch_size;
  const int64_t min_batch = config_.min_batch > 1 ? config_.min_batch * machine_.ranks : 1;
  if (const auto fewer = first_that(1, batch - min_batch, [&](int64_t n) {
        Planner planner = *this;
        planner.config_.sampler.batch_size -= n;
        return planner.can_fit();
      }))
    ways.push_back(fmt::format("--batch-size {}", batch - *fewer));

  const bool splits = config_.row_unit > 0;
  for (const Parallel parallel : {Parallel::kData, Parallel::kSpatial}) {
    if (parallel == Parallel::kData ? spatial : !splits) continue;
    int64_t max = kMaxRanksToSuggest;
    if (parallel == Parallel::kData) max = std::min(max, batch / config_.min_batch);
    while (parallel == Parallel::kSpatial && max > 1 &&
           min_height_to_split(static_cast<int>(max), config_.size_rules(),
                               config_.options.loss.value()) > config_.height)
      --max;
    const auto ranks =
        first_that(std::max(machine_.ranks + int{parallel == config_.options.parallel}, 2), max,
                   [&](int64_t n) {
                     Planner planner = *this;
                     planner.config_.options.parallel = parallel;
                     planner.machine_.ranks = static_cast<int>(n);
                     return planner.can_fit();
                   });
    if (!ranks) continue;
    ways.push_back(fmt::format("{} {}{}", *ranks,
                               machine_.backend == Backend::kCuda ? "GPUs" : "ranks",
                               parallel == Parallel::kSpatial ? " with --parallel spatial" : ""));
    break;
  }
  if (ways.empty()) {
    const std::string other = data.words(config_).smaller_network;
    return "no --size or --batch-size would fit, so it takes more memory" +
           (other.empty() ? "" : " or " + other);
  }
  return fmt::format("it would fit with {}", joined(ways, ", or "));
}

}  // namespace unet
