#include "nn/train/plan/memory_plan.h"

#include <limits>
#include <sstream>
#include "core/format.h"
#include "nn/train/plan/share.h"

namespace unet {
namespace {

struct Agreed {
  Planner::Machine machine;
  int64_t limit = 0;  // The --memory-limit that sets the budget, or 0 if the free memory does.
};

/// The most threads and the least memory that any rank has.
Agreed agree_on_memory(const MemoryRequest& request, dist::Team& team) {
  const Backend backend = request.device.backend;
  int64_t limit = request.options.memory_limit;
  // A dry run's limit may be that of another card.
  int64_t budget =
      arena_budget(backend, limit, request.dry_run && limit > 0 ? 0 : request.free_bytes);
  if (budget < arena_budget(backend, limit, 0)) limit = 0;

  Agreed agreed{{backend, request.options, request.ranks, std::numeric_limits<int64_t>::max()}};
  for (const std::string& offer :
       team.gather(fmt::format("{} {} {}", budget, limit, request.options.threads))) {
    int threads = 0;
    std::istringstream(offer) >> budget >> limit >> threads;
    agreed.machine.device.threads = std::max(agreed.machine.device.threads, threads);
    if (budget >= agreed.machine.budget) continue;
    agreed.machine.budget = budget;
    agreed.limit = limit;
  }
  return agreed;
}

void say_what_is_ruled_out(const Setup& setup, const SavingsRequest& asked, const Savings& taken,
                           bool needed, const Notice& note, const Notice& warn) {
  const bool forced = asked.strip_rows.value_or(0) > 0;
  if (setup.model.decoder.norm == Norm::kBatch && (forced || (needed && !asked.strip_rows))) {
    (forced ? warn : note)(
        "the tail is not streamed: with --norm batch it needs the statistics of the whole batch");
  }
  if (setup.model.task == Task::kClassify && forced)
    warn("--stream-tail has no effect: a classifier has no tail");
  if (asked.micro_batches > taken.micro_batches) {
    warn(fmt::format("a rank's share of a batch makes only {} of the {} micro-batches",
                     taken.micro_batches, *asked.micro_batches));
  }
}

std::string shortfall(const Setup& setup, const DeviceInfo& device, const Agreed& agreed,
                      int64_t needed) {
  const auto& [machine, limit] = agreed;
  std::string room = fmt::format("{} has {} to spare", device.name, format_bytes(machine.budget));
  if (limit > 0) {
    room = "--memory-limit is " + format_bytes(limit);
    if (machine.budget < limit)
      room += fmt::format(", of which {} is left to CUDA", format_bytes(limit - machine.budget));
  }
  const int64_t batch = setup.sampler.batch_size;
  return fmt::format("out of memory by {}: {} of {} need{} at least {}{}, but {}",
                     format_bytes(needed - machine.budget),
                     batch == 1 ? "an image" : fmt::format("{} images", batch),
                     setup.model.framing.size, batch == 1 ? "s" : "", format_bytes(needed),
                     machine.ranks > 1 ? " on a rank" : "", room);
}

}  // namespace

std::string MemoryPlan::describe() const {
  std::vector<std::string> parts;
  if (savings.strip_rows > 0)
    parts.push_back(fmt::format("the tail in strips of {} rows", savings.strip_rows));
  if (savings.recomputed.any())
    parts.push_back(fmt::format("{} recomputed", joined(savings.recomputed.names())));
  if (savings.micro_batches > 1)
    parts.push_back(fmt::format("{} micro-batches", savings.micro_batches));
  return joined(parts, "; ");
}

MemoryPlan plan_memory(const Setup& setup, const MemoryRequest& request, dist::Team& team,
                       const Notice& note, const Notice& warn) {
  const auto [machine, limit] = agree_on_memory(request, team);
  Planner planner(setup, machine, request.savings);
  const Planner::Trial plain = planner.attempt({});
  const Savings wanted = request.savings.applied_to(request.saved.value_or(Savings{}));
  const Planner::Trial first = wanted == Savings{} ? plain : planner.attempt(wanted);
  Planner::Trial chosen = planner.fits(first) ? first : planner.choose();

  // The room for CUDA is an estimate, and no reason to refuse a run or to alter its result.
  const bool drastic =
      !planner.fits(chosen) || chosen.savings.micro_batches > first.savings.micro_batches;
  if (drastic && first.plan.peak_bytes <= limit) {
    warn("the run fits --memory-limit only if the memory of CUDA itself comes on top of it");
    chosen = first;
  } else if (!planner.fits(chosen)) {
    const std::string verdict =
        shortfall(setup, request.device, {machine, limit}, chosen.plan.peak_bytes) + "; " +
        planner.advice();
    if (!request.dry_run || limit > 0) throw InputError("{}", verdict);
    warn(verdict);
  }

  const Savings& savings = chosen.savings;
  say_what_is_ruled_out(setup, request.savings, savings, savings != first.savings, note, warn);
  if (request.saved && savings != first.savings)
    note("the checkpoint's memory plan does not fit here, so there is a new one");
  if (request.saved && savings.micro_batches != request.saved->micro_batches) {
    warn(fmt::format("the micro-batches go from {} to {}, which batch norm will see",
                     request.saved->micro_batches, savings.micro_batches));
  } else if (savings.micro_batches > 1) {
    const int64_t images = Share::most_images(setup, machine.ranks);
    warn(
        fmt::format("a rank's {} images are cut into {} micro-batches, so batch norm takes its "
                    "statistics over {} of them at a time",
                    images, savings.micro_batches, ceil_div(images, savings.micro_batches)));
  }

  MemoryPlan plan{
      savings, chosen.plan, chosen.plan.peak_bytes,
      static_cast<double>(chosen.plan.step.flops) / static_cast<double>(plain.plan.step.flops) - 1};
  if (team.size() > 1) {
    plan.own_peak_bytes = Planner(setup, {machine.backend, request.options, machine.ranks}, {})
                              .plan_of_rank(savings, team.rank())
                              .peak_bytes;
  }
  return plan;
}

}  // namespace unet
