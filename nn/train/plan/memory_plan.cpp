#include "nn/train/plan/memory_plan.h"

#include <limits>
#include "core/format.h"
#include "dist/collectives.h"
#include "nn/train/plan/shard.h"
#include "nn/train/plan/snapshots.h"

namespace unet {
namespace {

struct Agreed {
  Planner::Machine machine;
  int64_t limit = 0;  // The --memory-limit that sets the budget, or 0 if the free memory does.
};

/// The most threads and the least memory that any rank has.
Agreed agree_on_memory(const MemoryRequest& request, bool dry_run, dist::ProcessGroup& group) {
  const Backend backend = request.device.backend;
  int64_t limit = request.options.memory_limit;
  // A limit of which the communicator would take over a quarter cannot be meant to include that.
  const int64_t net_limit =
      limit - (request.communicator_bytes <= limit / 4 ? request.communicator_bytes : 0);
  // A dry run's limit may be that of another card.
  const int64_t budget =
      arena_budget(backend, net_limit, dry_run && limit > 0 ? 0 : request.free_bytes);
  if (budget < arena_budget(backend, net_limit, 0)) limit = 0;

  Agreed agreed{{backend, request.options, request.ranks, std::numeric_limits<int64_t>::max()}};
  for (const auto& [own_budget, own_limit, threads] :
       dist::all_gather(group, std::tuple(budget, limit, request.options.threads))) {
    agreed.machine.device.threads = std::max(agreed.machine.device.threads, threads);
    if (own_budget >= agreed.machine.budget) continue;
    agreed.machine.budget = own_budget;
    agreed.limit = own_limit;
  }
  return agreed;
}

void say_what_is_ruled_out(const RunConfig& config, const StrategyRequest& asked,
                           const MemoryStrategy& taken, bool needed, const Notice& note,
                           const Notice& warn) {
  const bool forced = asked.strip_rows.value_or(0) > 0;
  const std::unique_ptr<Network> network = Network::make(config.model.network());
  const ModelTraits traits = network->traits();
  if (traits.tail != nullptr && !traits.tail->streams_in(Mode::kTrain) &&
      (forced || (needed && !asked.strip_rows))) {
    (forced ? warn : note)(
        "the tail is not streamed: with --norm batch or --decoder smp it needs the statistics of "
        "the whole batch");
  }
  if (traits.tail == nullptr && forced)
    warn(fmt::format("--stream-tail has no effect: a {} has no tail", traits.family));
  if (asked.micro_batches > taken.micro_batches) {
    warn(fmt::format("a rank's part of a batch makes only {} of the {} micro-batches",
                     taken.micro_batches, *asked.micro_batches));
  }
}

void warn_of_micro_batches(const RunConfig& config, int ranks, const MemoryStrategy& strategy,
                           const std::optional<MemoryStrategy>& saved, const Notice& warn) {
  if (config.cuts_exactly) return;
  if (saved && strategy.micro_batches != saved->micro_batches) {
    warn(fmt::format("the micro-batches go from {} to {}, which batch norm will see",
                     saved->micro_batches, strategy.micro_batches));
  } else if (strategy.micro_batches > 1) {
    const int64_t images = Shard::max_images(config, ranks);
    warn(
        fmt::format("a rank's {} images are cut into {} micro-batches, so batch norm takes its "
                    "statistics over {} of them at a time",
                    images, strategy.micro_batches, ceil_div(images, strategy.micro_batches)));
  }
}

std::string shortfall(const RunConfig& config, const DeviceInfo& device, const Agreed& agreed,
                      int64_t needed) {
  const auto& [machine, limit] = agreed;
  std::string room = fmt::format("{} has {} to spare", device.name, format_bytes(machine.budget));
  if (limit > 0) {
    room = "--memory-limit is " + format_bytes(limit);
    if (machine.budget < limit)
      room += fmt::format(", of which {} is left to CUDA", format_bytes(limit - machine.budget));
  }
  const int64_t batch = config.sampler.batch_size;
  const TrainingSet::Words words = config.data->words(config);
  return fmt::format("out of memory by {}: {} of {} need{} at least {}{}, but {}",
                     format_bytes(needed - machine.budget),
                     batch == 1 ? words.sample : fmt::format("{} {}", batch, words.samples),
                     words.size, batch == 1 ? "s" : "", format_bytes(needed),
                     machine.ranks > 1 ? " on a rank" : "", room);
}

}  // namespace

std::string MemoryPlan::describe() const {
  std::vector<std::string> parts;
  if (strategy.strip_rows > 0)
    parts.push_back(fmt::format("the tail in strips of {} rows", strategy.strip_rows));
  if (strategy.recomputed.any())
    parts.push_back(fmt::format("{} recomputed", joined(strategy.recomputed.names())));
  if (strategy.micro_batches > 1)
    parts.push_back(fmt::format("{} micro-batches", strategy.micro_batches));
  return joined(parts, "; ");
}

MemoryPlan plan_memory(const RunConfig& config, const MemoryRequest& request,
                       dist::ProcessGroup& group, const Notice& note, const Notice& warn) {
  const auto [machine, limit] = agree_on_memory(request, config.options.dry_run, group);
  Planner planner(config, machine, config.options.strategy);
  const Planner::Trial plain = planner.attempt({});
  const MemoryStrategy wanted =
      config.options.strategy.applied_to(request.saved.value_or(MemoryStrategy{}));
  const Planner::Trial first = wanted == MemoryStrategy{} ? plain : planner.attempt(wanted);
  Planner::Trial chosen = planner.fits(first) ? first : planner.choose();

  // The room for CUDA is an estimate, and no reason to refuse a run or to alter its result.
  const bool drastic =
      !planner.fits(chosen) ||
      (!config.cuts_exactly && chosen.strategy.micro_batches > first.strategy.micro_batches);
  if (drastic && first.cost.peak_bytes <= limit) {
    warn("the run fits --memory-limit only if the memory of CUDA itself comes on top of it");
    chosen = first;
  } else if (!planner.fits(chosen)) {
    const std::string verdict =
        shortfall(config, request.device, {machine, limit}, chosen.cost.peak_bytes) + "; " +
        planner.advice();
    if (!config.options.dry_run || limit > 0) throw InputError("{}", verdict);
    warn(verdict);
  } else if (!request.saved) {
    chosen = with_room_to_save(config, machine, chosen);
  }

  const MemoryStrategy& strategy = chosen.strategy;
  say_what_is_ruled_out(config, config.options.strategy, strategy, strategy != first.strategy, note,
                        warn);
  if (request.saved && strategy != first.strategy)
    note("the checkpoint's memory plan does not fit here, so there is a new one");
  warn_of_micro_batches(config, machine.ranks, strategy, request.saved, warn);

  MemoryPlan plan{
      strategy, chosen.cost, chosen.cost.peak_bytes,
      static_cast<double>(chosen.cost.step.flops) / static_cast<double>(plain.cost.step.flops) - 1};
  plan.weight_snapshots = snapshots_that_fit(config, machine, request.free_host_bytes, chosen.cost);
  plan.snapshot_bytes = snapshot_bytes(chosen.cost, plan.weight_snapshots);
  if (group.size() > 1) {
    plan.own_peak_bytes = Planner(config, {machine.backend, request.options, machine.ranks}, {})
                              .cost_of_rank(strategy, group.rank())
                              .peak_bytes;
  }
  return plan;
}

}  // namespace unet
