#include "nn/train/checkpoint/resume.h"

#include "core/error.h"

namespace unet {
namespace {

constexpr std::string_view kThere = "in the checkpoint";

/// The options whose rule is not plain equality.
Settings special_settings(const RunRecord& record, const RunRecord& other, bool precision_is_auto) {
  Settings settings;
  if (!record.initial_weights.empty()) settings["--pretrained or --init"] = record.initial_weights;
  if (!precision_is_auto) settings["--precision"] = name_of(record.precision);
  // One rank's statistics cover the whole batch anyway.
  if (record.ranks > 1 && other.ranks > 1)
    settings["--sync-bn"] = record.sync_batch_norm ? "true" : "false";
  return settings;
}

std::string describe_longer_schedule(const RunRecord& saved, const ResumeRequest& request) {
  const std::string change =
      fmt::format("--epochs goes from {} to {}", saved.epochs, request.schedule.epochs);
  const std::vector<Phase> phases = make_phases(request.schedule);
  const Phase& longer = phases.back();
  if (!longer.cycle && !longer.poly)
    return change + "; the rate is constant, so the run simply goes on";
  if (saved.epochs == 0 || saved.state.phase + 1 < std::ssize(phases))
    return change + "; their cycle has not begun, and will be as in a new run";

  const int64_t steps = request.steps_per_epoch;
  const int64_t step = saved.state.phase_epochs * steps + saved.state.epoch.steps;
  Phase shorter = longer;
  shorter.epochs = saved.epochs;
  return fmt::format(
      "{}, which stretches the cycle of the schedule: the learning rate jumps from {:.3g} to "
      "{:.3g}, and follows the longer cycle from there",
      change, shorter.at(step, saved.epochs * steps).lr[kernels::kParameterGroups - 1],
      longer.at(step, longer.epochs * steps).lr[kernels::kParameterGroups - 1]);
}

}  // namespace

void check_resume(const RunRecord& now, const RunRecord& saved, const ResumeRequest& request,
                  const Notice& note, const Notice& warn) {
  const bool automatic = request.precision_is_auto;
  // Causes before their effects: the schedule sets the default rate, the seed the split,
  // and the files the default size.
  const auto given = [](const Settings& settings, std::initializer_list<const char*> names) {
    Settings some;
    for (const char* name : names) {
      if (settings.contains(name)) some[name] = settings.at(name);
    }
    return some;
  };
  for (const std::optional<std::string>& difference :
       {first_difference(
            given(now.settings, {"--arch", "--decoder", "--configuration", "--optimizer",
                                 "--schedule", "--seed", "--valid-pct"}),
            saved.settings, kThere),
        first_difference(special_settings(now, saved, automatic),
                         special_settings(saved, now, automatic), kThere),
        first_difference(now.data, saved.data, kThere),
        first_difference(now.settings, saved.settings, kThere)}) {
    if (difference) throw InputError("cannot resume {}: {}", request.checkpoint, *difference);
  }
  if (now.epochs < saved.epochs) {
    throw InputError("cannot resume {}: --epochs is {} here, but {} {}, and it may only grow",
                     request.checkpoint, now.epochs, saved.epochs, kThere);
  }
  if (now.epochs > saved.epochs) note(describe_longer_schedule(saved, request));
  if (now.precision != saved.precision) {
    warn(fmt::format("the run began in {}, and goes on in {} on this device",
                     name_of(saved.precision), name_of(now.precision)));
  }
}

}  // namespace unet
