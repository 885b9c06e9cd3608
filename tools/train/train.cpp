#include "tools/train/train.h"

#include "core/error.h"
#include "core/file.h"
#include "data/load/dump.h"
#include "dist/signals.h"
#include "nn/train/fit.h"
#include "nn/train/startup.h"
#include "tools/cli/console.h"
#include "tools/report/reporter.h"
#include "tools/train/lr_find_files.h"
#include "tools/train/repeat_command.h"
#include "tools/train/summary.h"

namespace unet::tools {
namespace {

void download_only(const TrainOptions& options) {
  std::vector<WeightSource> sources{WeightSource::of(options)};
  if (options.loss == LossKind::kFeature)
    sources.push_back(WeightSource::for_features(options.feature_weights));
  for (const WeightSource& one : sources) {
    if (const auto file = one.locate(true, print_note)) {
      print_result(*file);
    } else {
      print_note("this run starts from random weights, so it has none to download");
    }
  }
}

/// The arguments, with the run's own options in place of those typed.
TrainArguments with_options(TrainArguments arguments, const TrainOptions& options) {
  arguments.run = options;
  return arguments;
}

Surroundings surroundings(const TrainArguments& arguments, Launch& launch, Observer& observer) {
  const auto settings = [&arguments](const TrainOptions& options, Scope scope) {
    TrainArguments resolved = with_options(arguments, options);
    return settings_of(train_command(resolved), scope);
  };
  return {launch.group(), launch.device(), launch.ranks(), settings, observer};
}

std::vector<std::string> plan_lines(const TrainArguments& arguments, const CheckedRun& run) {
  std::vector<std::string> lines = summary_lines(run);
  if (!arguments.from_preset.empty()) {
    lines.insert(lines.begin(), fmt::format("preset    {}: {}", name_of(arguments.preset),
                                            printable(joined(arguments.from_preset, " "))));
  }
  return lines;
}

void dry_run(const TrainArguments& arguments, const Listener& listener) {
  Launch launch(arguments.launch, true);
  if (launch.rank() != 0) return;
  Reporter reporter(listener);
  const CheckedRun run = check_run(arguments.run, surroundings(arguments, launch, reporter));
  if (!arguments.dump_items.empty())
    data::dump_items(run.config.dataset, run.device.options.threads, arguments.dump_items);
  if (arguments.json) {
    print_result(summary_json(run));
  } else {
    for (const std::string& line : plan_lines(arguments, run)) print_result(line);
  }
}

void announce(const TrainArguments& arguments, const CheckedRun& run) {
  const RunState& state = run.record.state;
  if (run.resumes && is_finished(run.config, state)) {
    print_note(
        fmt::format("{} has finished already; nothing is left to do", run.folder->path().string()));
    return;
  }
  TrainArguments resolved = with_options(arguments, run.config.options);
  resolved.run.out = run.folder->path();
  write_file(run.folder->config(), config_json(train_command(resolved), run));
  for (const std::string& line : plan_lines(arguments, run)) print_note(line);
  if (run.resumes)
    print_note(fmt::format("resuming after {} epochs and {} steps", state.epochs_done(),
                           state.epoch.steps));
}

void conclude(const CheckedRun& run, const std::optional<Interruption>& interruption) {
  const RunState& state = run.record.state;
  if (interruption) {
    print_note(fmt::format(
        "stopped by {} after {} epochs and {} steps; --resume --out {} goes on from the checkpoint",
        interruption->signal != 0 ? dist::signal_name(interruption->signal) : "--time-limit",
        state.epochs_done(), state.epoch.steps, run.folder->path().string()));
    return;
  }
  print_result(fmt::format("the model is {}", run.folder->model().string()));
  print_result(fmt::format("the report is {}", run.folder->report().string()));
  if (!state.monitor.best) return;
  print_result(fmt::format("the best {} was {:.4f}, in epoch {}: {}", run.config.monitor.column(),
                           *state.monitor.best, state.monitor.best_epoch,
                           run.folder->best().string()));
}

FitOptions fit_options(const CheckedRun& run, dist::Clock::time_point started) {
  const TrainOptions& options = run.config.options;
  FitOptions chosen{.folder = run.folder.get(),
                    .weight_snapshots = run.plan.weight_snapshots,
                    .checkpoint_steps = options.checkpoint_every,
                    .profile = options.profile};
  if (options.time_limit_seconds > 0)
    chosen.deadline = dist::after(options.time_limit_seconds - dist::seconds_since(started));
  return chosen;
}

int real_run(const TrainArguments& arguments, const Listener& listener) {
  Launch launch(arguments.launch, false);
  const dist::Clock::time_point started = dist::Clock::now();
  dist::ProcessGroup& group = launch.group();
  Reporter reporter(listener);
  Observer silent;
  Observer& observer = group.is_root() ? reporter : silent;
  std::optional<Interruption> interruption;
  {
    // Outside the guard, since destroying a context waits for the other ranks.
    std::optional<CheckedRun> run;
    std::unique_ptr<Context> context;
    std::unique_ptr<Trainer> trainer;
    launch.guard([&] {
      run.emplace(check_run(arguments.run, surroundings(arguments, launch, observer)));
      context = run->device.into_context(run->config.options.sync_batch_norm);
      trainer = start_run(*run, *context);
      if (group.is_root()) listener.tell_folder(run->folder->path());
      if (arguments.run.lr_find) {
        const LrFindResult result = find_lr(*trainer, observer);
        if (group.is_root()) present_lr_find(result, run->folder->path());
        return group.barrier();
      }
      if (group.is_root()) {
        announce(arguments, *run);
        reporter.begin(*run, repeat_command(with_options(arguments, run->config.options)));
      }
      group.defer_signals();
      interruption = fit(*trainer, group, run->record, fit_options(*run, started), observer);
      if (group.is_root()) conclude(*run, interruption);
      group.barrier();
    });
  }
  group.finish();
  return interruption && interruption->signal != 0 ? 128 + interruption->signal : 0;
}

}  // namespace

int train(TrainArguments arguments) {
  const Listener listener;
  std::ranges::copy(listener.metrics(), std::back_inserter(arguments.run.recipe.metrics));
  if (TaskKind& task = arguments.run.data.task; arguments.multilabel) {
    if (!output_of(task).is_mask())
      throw InputError("--multilabel does not go with --task {}: there are no masks",
                       name_of(task));
    task = TaskKind::kMultilabel;
  }
  apply_preset(arguments);
  const bool dry = arguments.run.dry_run;
  if (!dry && arguments.json) throw InputError("--json goes with --dry-run");
  if (!dry && !arguments.dump_items.empty()) throw InputError("--dump-items goes with --dry-run");
  if (dry && arguments.download_only)
    throw InputError("--dry-run downloads nothing; drop it or --download-only");

  if (arguments.download_only) {
    download_only(arguments.run);
  } else if (dry) {
    dry_run(arguments, listener);
  } else {
    return real_run(arguments, listener);
  }
  return 0;
}

}  // namespace unet::tools
