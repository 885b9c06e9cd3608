#include "tools/train/train.h"

#include "core/error.h"
#include "core/file.h"
#include "data/load/dump.h"
#include "dist/signals.h"
#include "nn/train/run.h"
#include "tools/cli/console.h"
#include "tools/report/reporter.h"
#include "tools/train/lr_find_files.h"
#include "tools/train/repeat_command.h"
#include "tools/train/summary.h"

namespace unet::tools {
namespace {

void download_only(const TrainOptions& options) {
  const WeightSource source =
      WeightSource::choose(options.init, options.pretrained, options.encoder());
  std::vector<WeightSource> sources{source};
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

Run::Surroundings surroundings(const TrainArguments& arguments, Launch& launch,
                               Observer& observer) {
  const auto settings = [&arguments](const TrainOptions& options, Scope scope) {
    TrainArguments resolved = with_options(arguments, options);
    return settings_of(train_command(resolved), scope);
  };
  return {launch.group(), launch.device(), launch.ranks(), settings, observer};
}

void dry_run(const TrainArguments& arguments, const Listener& listener) {
  Launch launch(arguments.launch, true);
  if (launch.rank() != 0) return;
  Reporter reporter(listener);
  Run run(arguments.run, surroundings(arguments, launch, reporter));
  run.check();
  if (!arguments.dump_items.empty())
    data::dump_items(run.config().dataset, run.device_options().threads, arguments.dump_items);
  if (arguments.json) {
    print_result(summary_json(run));
  } else {
    for (const std::string& line : summary_lines(run)) print_result(line);
  }
}

void announce(const TrainArguments& arguments, const Run& run) {
  const RunState& state = run.state();
  if (run.resumes() && is_finished(run.config(), state)) {
    print_note(fmt::format("{} has finished already; nothing is left to do",
                           run.folder().path().string()));
    return;
  }
  TrainArguments resolved = with_options(arguments, run.options());
  write_file(run.folder().config(), config_json(train_command(resolved), run));
  for (const std::string& line : summary_lines(run)) print_note(line);
  if (run.resumes())
    print_note(fmt::format("resuming after {} epochs and {} steps", state.epochs_done(),
                           state.epoch.steps));
}

void conclude(const Run& run, const std::optional<Interruption>& interruption) {
  const RunState& state = run.state();
  if (interruption) {
    print_note(fmt::format(
        "stopped by {} after {} epochs and {} steps; --resume --out {} goes on from the checkpoint",
        interruption->signal != 0 ? dist::signal_name(interruption->signal) : "--time-limit",
        state.epochs_done(), state.epoch.steps, run.folder().path().string()));
    return;
  }
  print_result(fmt::format("the model is {}", run.folder().model().string()));
  print_result(fmt::format("the report is {}", run.folder().report().string()));
  if (!state.monitor.best) return;
  print_result(fmt::format("the best {} was {:.4f}, in epoch {}: {}", run.config().monitor.column(),
                           *state.monitor.best, state.monitor.best_epoch,
                           run.folder().best().string()));
}

int real_run(const TrainArguments& arguments, const Listener& listener) {
  Launch launch(arguments.launch, false);
  const bool is_root = launch.group().is_root();
  Reporter reporter(listener);
  Observer silent;
  std::optional<Interruption> interruption;
  {
    Run run(arguments.run, surroundings(arguments, launch, is_root ? reporter : silent));
    launch.guard([&] {
      run.check();
      run.prepare();
      if (is_root) listener.tell_folder(run.folder().path());
      if (arguments.run.lr_find) {
        const LrFindResult sweep = run.lr_find();
        if (is_root) present_lr_find(sweep, run.folder().path());
        return launch.group().barrier();
      }
      if (is_root) {
        announce(arguments, run);
        reporter.begin(run, repeat_command(with_options(arguments, run.options())));
      }
      interruption = run.train();
      if (is_root) conclude(run, interruption);
      launch.group().barrier();
    });
  }
  launch.group().finish();
  return interruption && interruption->signal != 0 ? 128 + interruption->signal : 0;
}

}  // namespace

int train(TrainArguments arguments) {
  const Listener listener;
  std::ranges::copy(listener.metrics(), std::back_inserter(arguments.run.recipe.metrics));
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
