#include "tools/train/summary.h"

#include "core/format.h"
#include "core/image/labels.h"
#include "core/json.h"
#include "tools/cli/console.h"

namespace unet::tools {
namespace {

int64_t parameter_count(const RunConfig& config) {
  return Network::make(config.model.network())->parameter_count();
}

std::string class_shares(const RunConfig& config) {
  const data::Dataset& dataset = config.dataset;
  const std::vector<int64_t>& pixels = dataset.stats.class_pixels;
  const auto total = static_cast<double>(dataset.stats.pixels);
  std::vector<std::string> parts;
  const size_t shown = std::min<size_t>(pixels.size(), kMaxClasses);
  for (size_t i = 0; i < shown; ++i) {
    const ClassInfo& info = dataset.stats.labelling.classes[i];
    parts.push_back(fmt::format("{} {}{}", info.name,
                                format_share(static_cast<double>(pixels[i]) / total),
                                info.ignored ? " (ignored)" : ""));
    if (!info.ignored && !config.loss.class_weights.empty())
      parts.back() += fmt::format(" (weight {:.3g})", config.loss.class_weights[i]);
  }
  if (shown < pixels.size()) parts.push_back(fmt::format("and {} more", pixels.size() - shown));
  return joined(parts);
}

/// Empty if there is nothing to say.
std::string describe_labels(const data::Dataset& dataset) {
  std::vector<std::string> notes = dataset.notes;
  const data::DatasetStats& stats = dataset.stats;
  if (stats.overlapped_pixels > 0) {
    notes.push_back(
        fmt::format("classes overlap on {} of the labelled pixels, where only the top one is kept; "
                    "--multilabel keeps all",
                    format_share(static_cast<double>(stats.overlapped_pixels) /
                                 static_cast<double>(stats.labelled_pixels))));
  }
  return printable(joined(notes, "; "));
}

std::string describe_inputs(const ModelInfo& model) {
  std::string text = model.degradations ? "made of the targets" : "from their own files";
  if (model.scale > 1) text += fmt::format(", at 1/{} of the size", model.scale);
  if (model.degradations && model.degradations->any())
    text += fmt::format(", with {}", joined(model.degradations->names()));
  return text;
}

std::string describe(const WeightSource& source) {
  if (source.kind == WeightSource::kRandom) return "random weights";
  return (source.kind == WeightSource::kWholeModel ? "weights from " : "encoder from ") +
         source.name;
}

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
  OrderedJson classes = OrderedJson::array();
  for (const ClassInfo& info : config.model.classes) classes.push_back(info.name);
  return {{"train_items", config.dataset.train.size()},
          {"valid_items", config.dataset.valid.size()},
          {"bands", config.model.normalization.bands()},
          {"classes", classes},
          {"labels", describe_labels(config.dataset)},
          {"parameters", parameter_count(config)},
          {"size", {config.model.framing.size.h, config.model.framing.size.w}},
          {"resize", name_of(config.model.framing.mode)},
          {"task", name_of(config.model.task)},
          {"scale", config.model.scale},
          {"batch_size", config.sampler.batch_size},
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
          {"extra_work", run.plan.extra_work}};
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
  const int64_t bands = config.model.normalization.bands();
  const bool on_cpu = run.device.info.backend == Backend::kCpu;
  std::vector<std::string> lines{
      fmt::format("data      {} training and {} validation images of {} band{}; {} to {}",
                  config.dataset.train.size(), config.dataset.valid.size(), bands,
                  bands == 1 ? "" : "s", name_of(config.model.framing.mode),
                  config.model.framing.size),
      config.model.output().is_image() ? "inputs    " + describe_inputs(config.model)
                                       : "classes   " + class_shares(config),
      fmt::format("model     {} {}, {:.1f} M parameters, {}; {} loss", config.model.architecture,
                  Network::make(config.model.network())->traits().family,
                  static_cast<double>(parameter_count(config)) / 1e6,
                  describe(WeightSource::of(config.options)),
                  config.loss.own ? "its own" : name_of(config.loss.kind)),
      fmt::format("epochs    {}: {}; each {} steps of {} images",
                  name_of(run.config.options.schedule.kind), joined(phases, ", then "),
                  config.sampler.steps(), config.sampler.batch_size),
      fmt::format(
          "device    {}{}{}, in {}",
          run.record.ranks > 1 ? fmt::format("{} ranks, the first on ", run.record.ranks) : "",
          run.device.info.name,
          on_cpu ? fmt::format(" with {} thread{}", run.device.options.threads,
                               run.device.options.threads > 1 ? "s" : "")
                 : "",
          name_of(config.model.precision)),
      describe_plan(run)};
  if (const std::string labels = describe_labels(config.dataset); !labels.empty())
    lines.insert(lines.begin() + 1, "labels    " + labels);
  return lines;
}

std::string summary_json(const CheckedRun& run) { return dump_json(describe_run(run)); }

}  // namespace unet::tools
