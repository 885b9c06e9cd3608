#include "nn/train/plan/planner.h"

#include <algorithm>
#include <limits>
#include <set>
#include <tuple>
#include "core/format.h"
#include "nn/train/plan/share.h"

namespace unet {
namespace {

constexpr int64_t kAny = std::numeric_limits<int64_t>::max();
constexpr int kMostRanksToSuggest = 64;

/// The least value in [low, high] that `holds`, if `high` does. Holes in the arena make memory only
/// nearly monotonic, so it is one that was seen to hold.
template <class Predicate>
std::optional<int64_t> least_that(int64_t low, int64_t high, const Predicate& holds) {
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

Setup with_size(Setup setup, Extent size) {
  setup.dataset.survey.framing.size = size / setup.dataset.survey.scale;
  setup.model.framing.size = setup.dataset.survey.network_size();
  setup.valid_views = data::validation_requests(setup.dataset);
  return setup;
}

}  // namespace

Planner::Planner(Setup setup, const Machine& machine, const SavingsRequest& request)
    : setup_(std::move(setup)), machine_(machine), request_(request) {}

int64_t Planner::most_micro_batches() const {
  if (setup_.model.task != Task::kClassify) return Share::most_images(setup_, machine_.ranks);
  // The head's batch norms need two images.
  return std::max<int64_t>(setup_.sampler.batch_size / machine_.ranks / 2, 1);
}

Savings Planner::possible(Savings savings) const {
  if (setup_.model.own_network) savings.recomputed.remove(Recomputed::kEncoder);
  const bool is_unet = !setup_.model.own_network && setup_.model.task != Task::kClassify;
  if (!is_unet || setup_.model.decoder.norm == Norm::kBatch) savings.strip_rows = 0;
  if (setup_.loss != LossKind::kFeature) savings.recomputed.remove(Recomputed::kFeatures);
  if (!is_unet) {
    for (const Recomputed part : {Recomputed::kJoins, Recomputed::kDecoder})
      savings.recomputed.remove(part);
  }
  savings.micro_batches = std::min(savings.micro_batches, most_micro_batches());
  return savings;
}

Plan Planner::plan_of_rank(const Savings& savings, int rank) {
  setup_.savings = savings;
  Context planning(Device::plan(machine_.backend, machine_.device), {setup_.model.precision},
                   std::make_unique<NoPeers>(rank, machine_.ranks));
  return plan_run(setup_, planning);
}

Planner::Trial Planner::attempt(const Savings& savings) {
  Trial trial{possible(savings)};
  // Ranks with as many images and rows, and as many neighbours, need the same.
  std::set<std::tuple<int64_t, int64_t, bool, bool>> kinds;
  for (int rank = 0; rank < machine_.ranks; ++rank) {
    const Share share = Share::of(setup_, rank, machine_.ranks, setup_.sampler.batch_size);
    const bool banded = share.bands != nullptr;
    if (!kinds
             .emplace(share.images.size(), banded ? share.bands->of(rank).size() : 0,
                      banded && rank > 0, banded && rank + 1 < machine_.ranks)
             .second)
      continue;
    const Plan plan = plan_of_rank(trial.savings, rank);
    trial.plan.peak_bytes = std::max(trial.plan.peak_bytes, plan.peak_bytes);
    if (plan.step.flops > trial.plan.step.flops) trial.plan.step = plan.step;
  }
  return trial;
}

bool Planner::is_better(const Trial& a, const Trial& b) const {
  const auto rank_of = [&](const Trial& trial) {
    return std::pair(!fits(trial), fits(trial) ? trial.plan.step.flops : trial.plan.peak_bytes);
  };
  return rank_of(a) < rank_of(b);
}

Planner::Trial Planner::narrow_strips(Savings savings, int64_t most_flops) {
  Trial best = attempt(request_.applied_to(savings));
  if (request_.strip_rows || possible({.strip_rows = 1}).strip_rows == 0) return best;
  // Strips add work, unless they spare the last level from being recomputed.
  if (fits(best) && !best.savings.recomputed.any()) return best;

  const Share share =
      Share::of(setup_, machine_.ranks - 1, machine_.ranks, setup_.sampler.batch_size);
  const int64_t height =
      share.bands ? share.bands->of(machine_.ranks - 1).size() : setup_.model.framing.size.h;
  savings = best.savings;
  savings.strip_rows =
      height * ceil_div(Share::most_images(setup_, machine_.ranks), savings.micro_batches);
  // Once the peak has moved into the body, strips only shift the holes in the arena.
  for (int in_vain = 0; in_vain < 2;) {
    savings.strip_rows = round_up(ceil_div(savings.strip_rows, 2), 2);
    if (savings.strip_rows < kFewestStripRows) break;
    const Trial trial = attempt(savings);
    in_vain = is_better(trial, best) ? 0 : in_vain + 1;
    if (in_vain == 0) best = trial;
    if (fits(trial) || trial.plan.step.flops >= most_flops) break;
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
    const Savings savings{.recomputed = {bits}, .micro_batches = micro_batches};
    if (possible(savings).recomputed != savings.recomputed) continue;
    const Trial trial = narrow_strips(savings, best && fits(*best) ? best->plan.step.flops : kAny);
    if (!best || is_better(trial, *best)) best = trial;
    if (bits == 0 && fits(trial) && trial.savings.strip_rows == 0) break;  // Nothing costs less.
  }
  return best.value();
}

Planner::Trial Planner::choose() {
  const Trial uncut = cheapest(1);
  const int64_t most = most_micro_batches();
  if (fits(uncut) || request_.micro_batches || most == 1) return uncut;
  return cheapest(
      least_that(2, most, [&](int64_t count) { return fits(leanest(count)); }).value_or(most));
}

bool Planner::can_fit() { return fits(leanest(most_micro_batches())); }

std::string Planner::advice() const {
  std::vector<std::string> ways;
  const bool spatial = setup_.parallel == Parallel::kSpatial;

  // Both searches count down from what was asked for.
  const Extent size = setup_.model.framing.size;
  const int64_t unit = 8 * setup_.model.scale;
  const int64_t least_height =
      std::max(kBandUnit, spatial ? least_height_to_split(machine_.ranks, setup_.loss) : 0);
  const auto shrunk = [&](int64_t steps) {
    const int64_t height = (ceil_div(size.h, unit) - steps) * unit;
    return Extent{height, std::max(size.w * height / size.h / unit * unit,
                                   round_up(std::min(size.w, kBandUnit), unit))};
  };
  if (const auto steps =
          least_that(1, ceil_div(size.h, unit) - ceil_div(least_height, unit), [&](int64_t n) {
            return Planner(with_size(setup_, shrunk(n)), machine_, request_).can_fit();
          }))
    ways.push_back(fmt::format("--size {}", shrunk(*steps)));

  const int64_t batch = setup_.sampler.batch_size;
  const int64_t least_batch =
      setup_.model.task == Task::kClassify ? int64_t{2} * machine_.ranks : 1;
  if (const auto fewer = least_that(1, batch - least_batch, [&](int64_t n) {
        Planner planner = *this;
        planner.setup_.sampler.batch_size -= n;
        return planner.can_fit();
      }))
    ways.push_back(fmt::format("--batch-size {}", batch - *fewer));

  const bool splits = setup_.model.task != Task::kClassify && !setup_.model.decoder.self_attention;
  for (const Parallel parallel : {Parallel::kData, Parallel::kSpatial}) {
    if (parallel == Parallel::kData ? spatial : !splits) continue;
    int64_t most = kMostRanksToSuggest;
    if (parallel == Parallel::kData) most = std::min(most, batch / (least_batch > 1 ? 2 : 1));
    while (parallel == Parallel::kSpatial && most > 1 &&
           least_height_to_split(static_cast<int>(most), setup_.loss) > size.h)
      --most;
    const auto ranks = least_that(std::max(machine_.ranks + int{parallel == setup_.parallel}, 2),
                                  most, [&](int64_t n) {
                                    Planner planner = *this;
                                    planner.setup_.parallel = parallel;
                                    planner.machine_.ranks = static_cast<int>(n);
                                    return planner.can_fit();
                                  });
    if (!ranks) continue;
    ways.push_back(fmt::format("{} {}{}", *ranks,
                               machine_.backend == Backend::kCuda ? "GPUs" : "ranks",
                               parallel == Parallel::kSpatial ? " with --parallel spatial" : ""));
    break;
  }
  if (ways.empty())
    return "no --size or --batch-size would fit, so it takes more memory or a smaller --arch";
  return fmt::format("it would fit with {}", joined(ways, ", or "));
}

}  // namespace unet
