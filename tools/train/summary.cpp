#include "tools/train/summary.h"

#include "core/format.h"
#include "core/json.h"

namespace unet::tools {
namespace {

/// On the CPU, the snapshots lie in the same memory as the arena.
int64_t peak_bytes(const CheckedRun& run) {
  return run.plan.cost.peak_bytes +
         (run.device.info.backend == Backend::kCpu ? run.plan.snapshot_bytes : 0);
}

std::string describe_plan(const CheckedRun& run) {
  const MemoryPlan& plan = run.plan;
  std::string text =
      fmt::format("plan      {} of memory, {:.1f} GFLOP a step", format_bytes(peak_bytes(run)),
                  static_cast<double>(plan.cost.step.flops) / 1e9);
  if (run.record.ranks > 1) text += ", on each rank";
  if (plan.strategy != MemoryStrategy{})
    text += fmt::format(", with {}: {:.1f}% more work", plan.describe(), 100 * plan.extra_work);
  if (plan.snapshot_bytes == 0) return text;
  return text + fmt::format("; saving takes {} of {}", format_bytes(plan.snapshot_bytes),
                            run.device.info.backend == Backend::kCpu ? "that" : "the host's");
}

}  // namespace

OrderedJson describe_run(const CheckedRun& run) {
  const RunConfig& config = run.config;
  OrderedJson facts = OrderedJson::object();
  config.data->describe(config, facts);
  facts.update({{"batch_size", config.sampler.batch_size},
                {"steps_per_epoch", config.sampler.steps()},
                {"schedule", name_of(run.config.options.schedule.kind)},
                {"device", run.device.info.name},
                {"ranks", run.record.ranks},
                {"precision", name_of(config.model.precision)},
                {"parallel", name_of(config.options.parallel)},
                {"peak_bytes", peak_bytes(run)},
                {"snapshot_bytes", run.plan.snapshot_bytes},
                {"flops", run.plan.cost.step.flops},
                {"kernel_bytes", run.plan.cost.step.kernel_bytes},
                {"launches", run.plan.cost.step.launches},
                {"micro_batches", run.plan.strategy.micro_batches},
                {"strip_rows", run.plan.strategy.strip_rows},
                {"recomputed", run.plan.strategy.recomputed.names()},
                {"extra_work", run.plan.extra_work}});
  return facts;
}

std::vector<std::string> summary_lines(const CheckedRun& run) {
  const RunConfig& config = run.config;
  std::vector<std::string> phases;
  phases.reserve(config.phases.size());
  for (const Phase& phase : config.phases) {
    phases.push_back(fmt::format("{}{} at a rate of {:g}", phase.epochs,
                                 phase.frozen ? " frozen" : "", phase.peak.back()));
  }
  if (phases.empty()) phases.emplace_back("none");
  const bool on_cpu = run.device.info.backend == Backend::kCpu;
  std::vector<std::string> lines = config.data->summary(config);
  lines.insert(
      lines.end(),
      {fmt::format("epochs    {}: {}; each {} step{} of {} {}",
                   name_of(run.config.options.schedule.kind), joined(phases, ", then "),
                   config.sampler.steps(), config.sampler.steps() == 1 ? "" : "s",
                   config.sampler.batch_size, config.data->words(config).samples),
       fmt::format(
           "device    {}{}{}, in {}",
           run.record.ranks > 1 ? fmt::format("{} ranks, the first on ", run.record.ranks) : "",
           run.device.info.name,
           on_cpu ? fmt::format(" with {} thread{}", run.device.options.threads,
                                run.device.options.threads > 1 ? "s" : "")
                  : "",
           name_of(config.model.precision)),
       describe_plan(run)});
  return lines;
}

std::string summary_json(const CheckedRun& run) { return dump_json(describe_run(run)); }

}  // namespace unet::tools
