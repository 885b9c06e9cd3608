#include "tools/train/train.h"

#include "core/error.h"
#include "core/file.h"
#include "dist/collectives.h"
#include "dist/signals.h"
#include "nn/models/ensemble.h"
#include "nn/train/fit.h"
#include "nn/train/startup.h"
#include "tools/cli/console.h"
#include "tools/report/reporter.h"
#include "tools/train/config_file.h"
#include "tools/train/fine_tune.h"
#include "tools/train/folds.h"
#include "tools/train/lr_find_files.h"
#include "tools/train/repeat_command.h"
#include "tools/train/summary.h"
#include "tools/train/volume_options.h"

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

/// With all that the options leave to the model of `--init` and to the preset.
struct Settled : TrainArguments {
  Settled(TrainArguments typed, dist::ProcessGroup& group)
      : TrainArguments(std::move(typed)), earlier(apply_init(*this, group)) {
    apply_preset(*this);
  }

  CheckedRun check(Launch& launch, Observer& observer) const {
    CheckedRun checked = check_run(run, surroundings(*this, launch, observer));
    if (earlier && !checked.resumes)
      warn_of_other_framing(*earlier, checked.config.model, run.init,
                            std::bind_front(&Observer::on_warning, &observer));
    return checked;
  }

  std::optional<ModelInfo> earlier;
};

/// One of several folds, which has a folder of its own.
TrainArguments for_fold(TrainArguments arguments, int64_t fold,
                        const std::filesystem::path& folder) {
  arguments.run.data.fold = fold;
  arguments.run.out = folder / Ensemble::member_name(fold);
  return arguments;
}

bool has_all_folds(const TrainOptions& run) { return run.data.folds > 0 && run.data.fold < 0; }

void dry_run(const TrainArguments& typed, const Listener& listener) {
  Launch launch(typed.launch, true);
  if (launch.rank() != 0) return;
  Reporter reporter(listener);
  const Settled arguments(has_all_folds(typed.run) ? for_fold(typed, 0, typed.run.out) : typed,
                          launch.group());
  const CheckedRun run = arguments.check(launch, reporter);
  if (!arguments.dump_items.empty())
    run.config.data->dump(run.config, run.device.options.threads, arguments.dump_items);
  if (arguments.json) {
    print_result(summary_json(run));
  } else {
    for (const std::string& line : plan_lines(arguments, run)) print_result(line);
  }
}

void write_valid_list(const CheckedRun& run) {
  const std::filesystem::path& root = run.config.options.data.root;
  if (!root.empty() && resolved(root) == resolved(run.folder->path())) return;
  std::string names;
  for (const std::string& name : run.config.data->valid_names()) names += name + '\n';
  write_file(run.folder->valid_list(), names);
}

/// A run on volumes ends with that.
bool has_cases_to_score(const CheckedRun& run) {
  const RunConfig& config = run.config;
  return config.options.volumes && config.valid_samples > 0 && config.epochs() > 0 &&
         !exists(run.folder->case_scores());
}

void announce(const TrainArguments& arguments, const CheckedRun& run) {
  const RunState& state = run.record.state;
  if (run.resumes && is_finished(run.config, state)) {
    print_note(fmt::format("{} has finished already; {}", run.folder->path().string(),
                           has_cases_to_score(run) ? "its validation cases are left to score"
                                                   : "nothing is left to do"));
    return;
  }
  if (run.config.options.volumes) std::filesystem::remove(run.folder->case_scores());
  TrainArguments resolved = with_options(arguments, run.config.options);
  resolved.run.out = run.folder->path();
  write_file(run.folder->config(), config_json(resolved, run));
  write_valid_list(run);
  for (const std::string& line : plan_lines(arguments, run)) print_note(line);
  if (run.resumes)
    print_note(fmt::format("resuming after {} epochs and {} steps", state.epochs_done(),
                           state.epoch.steps));
}

void conclude(const CheckedRun& run, const std::optional<Interruption>& interruption,
              const std::filesystem::path& out) {
  const RunState& state = run.record.state;
  if (interruption) {
    print_note(fmt::format(
        "stopped by {} after {} epochs and {} steps; --resume --out {} goes on from the checkpoint",
        interruption->signal != 0 ? dist::signal_name(interruption->signal) : "--time-limit",
        state.epochs_done(), state.epoch.steps, out.string()));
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

/// This rank's part in one run, or in all folds one after the other.
class TrainingJob {
 public:
  TrainingJob(const TrainArguments& typed, const Listener& listener)
      : typed_(typed), listener_(listener), launch_(typed.launch, false), group_(launch_.group()) {}

  /// Returns the exit status.
  int run() {
    if (has_all_folds(typed_.run)) {
      train_folds();
    } else {
      train_one(typed_);
    }
    group_.finish();
    if (folds_folder_ && !interruption_) {
      summarize_folds(resolved_, folds_folder_->path(), launch_.device(), last_epochs_);
      listener_.tell_folder(folds_folder_->path());
    }
    return interruption_ && interruption_->signal != 0 ? 128 + interruption_->signal : 0;
  }

 private:
  void train_folds() {
    const TrainOptions& options = typed_.run;
    launch_.guard([&] {
      if (options.lr_find) throw InputError("--lr-find needs one fold; pass --fold 0");
      if (group_.is_root()) folds_folder_.emplace(options.out, options.resume, print_warning);
    });
    for (int64_t fold = 0; fold < options.data.folds && !interruption_; ++fold) {
      if (group_.is_root())
        print_note(fmt::format("fold {} of 0 to {}", fold, options.data.folds - 1));
      train_one(for_fold(typed_, fold, folds_folder_ ? folds_folder_->path() : options.out));
    }
  }

  /// What depends on the split is left open in its options, for each fold to resolve.
  void begin_folds(TrainArguments all, const CheckedRun& first) {
    RunFolder& folder = folds_folder_.value();
    folder.prepare();
    all.run.data.fold = -1;
    all.run.out = folder.path();
    resolved_ = first.config.options;
    write_file(folder.config(), config_json(all, first));
  }

  void train_one(const TrainArguments& typed) {
    Reporter reporter(listener_);
    Observer silent;
    Observer& observer = group_.is_root() ? reporter : silent;
    // Outside the guard, since destroying a context waits for the other ranks.
    std::optional<CheckedRun> run;
    std::unique_ptr<Context> context;
    std::unique_ptr<Trainer> trainer;
    launch_.guard([&] {
      const Settled arguments(typed, group_);
      run.emplace(arguments.check(launch_, observer));
      context = run->device.into_context(run->config.options.sync_batch_norm);
      if (folds_folder_ && typed.run.data.fold == 0) begin_folds(arguments, *run);
      trainer = start_run(*run, *context);
      if (group_.is_root())
        listener_.tell_folder((folds_folder_ ? *folds_folder_ : *run->folder).path());
      if (arguments.run.lr_find) {
        const LrFindResult result = find_lr(*trainer, observer);
        if (group_.is_root()) present_lr_find(result, run->folder->path());
        return group_.barrier();
      }
      if (group_.is_root()) {
        announce(arguments, *run);
        reporter.begin(*run, repeat_command(with_options(arguments, run->config.options)));
      }
      if (!is_finished(run->config, run->record.state))
        run->config.data->prepare(group_, run->device.options.threads, observer);
      group_.defer_signals();
      const FitOptions options = fit_options(*run, started_);
      interruption_ = fit(*trainer, group_, run->record, options, observer);
      if (!interruption_ && dist::broadcast(group_, group_.is_root() && has_cases_to_score(*run))) {
        const auto outcome =
            run->config.data->score_whole_cases(*trainer, group_, options.deadline, observer);
        if (const auto* stop = std::get_if<Interruption>(&outcome)) interruption_ = *stop;
        if (!interruption_ && group_.is_root())
          reporter.add_case_scores(std::get<CaseDice>(outcome));
      }
      if (group_.is_root())
        conclude(*run, interruption_, (folds_folder_ ? *folds_folder_ : *run->folder).path());
      if (const auto& history = run->record.state.history; !history.empty())
        last_epochs_.push_back(history.back());
      group_.barrier();
    });
  }

  const TrainArguments& typed_;
  const Listener& listener_;
  Launch launch_;
  dist::ProcessGroup& group_;
  dist::Clock::time_point started_ = dist::Clock::now();
  std::optional<Interruption> interruption_;
  std::optional<RunFolder> folds_folder_;  // On rank 0, if there are several folds.
  TrainOptions resolved_;                  // The first fold's.
  std::vector<EpochResult> last_epochs_;
};

void apply_task_flags(TrainArguments& arguments) {
  if (arguments.multilabel && arguments.instances)
    throw InputError("--instances does not go with --multilabel: an object has one class");
  if (!arguments.multilabel && !arguments.instances) return;
  TaskKind& task = arguments.run.data.task;
  if (!output_of(task).is_mask())
    throw InputError("{} does not go with --task {}: there are no masks",
                     arguments.multilabel ? "--multilabel" : "--instances", name_of(task));
  task = arguments.multilabel ? TaskKind::kMultilabel : TaskKind::kInstances;
}

}  // namespace

int train(TrainArguments arguments) {
  const Listener listener;
  std::ranges::copy(listener.metrics(), std::back_inserter(arguments.run.recipe.metrics));
  apply_config(arguments);
  choose_kind_of_data(arguments);
  apply_task_flags(arguments);
  const bool dry = arguments.run.dry_run;
  if (!dry && arguments.json) throw InputError("--json goes with --dry-run");
  if (!dry && !arguments.dump_items.empty()) throw InputError("--dump-items goes with --dry-run");
  if (dry && arguments.download_only)
    throw InputError("--dry-run downloads nothing; drop it or --download-only");

  if (arguments.download_only) {
    apply_preset(arguments);
    download_only(arguments.run);
  } else if (dry) {
    dry_run(arguments, listener);
  } else {
    return TrainingJob(arguments, listener).run();
  }
  return 0;
}

}  // namespace unet::tools
