#include "tools/train.h"

#include "core/error.h"
#include "core/file.h"
#include "data/dump.h"
#include "nn/train/run.h"
#include "tools/console.h"
#include "tools/history.h"
#include "tools/run_folder.h"
#include "tools/summary.h"

namespace unet::tools {
namespace {

/// Shows a run on the terminal and keeps its history.csv.
class Reporter final : public Observer {
 public:
  explicit Reporter(const TrainOptions& options) : history_(options.metrics) {}

  void begin(const RunFolder& folder, int64_t epochs) {
    folder_ = folder;
    epochs_ = epochs;
    write_file(folder_.history(), history_.csv());
    print_result(history_.table_header());
  }

  void on_note(const std::string& text) override { print_note(text); }
  void on_warning(const std::string& text) override { print_warning(text); }

  void on_progress(const Progress& progress) override {
    const double fraction =
        static_cast<double>(progress.step) / static_cast<double>(progress.steps);
    std::string detail = fmt::format("{}/{}", progress.step, progress.steps);
    if (progress.step > 0) {
      detail += fmt::format("  loss {:.4f}  {} left", progress.loss,
                            format_duration(progress.seconds * (1 - fraction) / fraction));
    }
    print_progress(fmt::format("epoch {}/{}", progress.epoch, epochs_), fraction, detail);
  }

  void on_epoch(const EpochResult& result) override {
    history_.add(result);
    write_file(folder_.history(), history_.csv());
    print_result(history_.table_row(result));
  }

 private:
  History history_;
  RunFolder folder_;
  int64_t epochs_ = 0;
};

void download_only(const TrainOptions& options) {
  const WeightSource source = WeightSource::choose(options.init, options.pretrained,
                                                   architecture_named(options.architecture));
  if (const auto file = source.locate(true, print_note)) {
    print_result(*file);
  } else {
    print_note("this run starts from random weights, so there is nothing to download");
  }
}

void dry_run(const TrainArguments& arguments) {
  Reporter reporter(arguments.run);
  const Run run(arguments.run, reporter);
  if (!arguments.dump_items.empty()) {
    const Setup& setup = run.setup();
    data::dump_items(setup.dataset, setup.model.size, setup.model.normalization,
                     run.device_options().threads, arguments.dump_items);
  }
  if (arguments.json) {
    print_result(summary_json(run));
  } else {
    for (const std::string& line : summary_lines(run)) print_result(line);
  }
}

void real_run(const Command& command, TrainOptions& options) {
  const RunFolder folder = RunFolder::choose(options.out);
  options.out = folder.path;
  Reporter reporter(options);
  Run run(options, reporter);
  run.prepare();

  write_file(folder.config(), config_json(command, run));
  for (const std::string& line : summary_lines(run)) print_note(line);
  reporter.begin(folder, run.setup().epochs());
  run.train(folder.model());
  print_result(fmt::format("saved {}", folder.model().string()));
}

}  // namespace

int train(const Command& command, TrainArguments& arguments) {
  const bool dry = arguments.run.dry_run;
  if (!dry && arguments.json) throw InputError("--json goes with --dry-run");
  if (!dry && !arguments.dump_items.empty()) throw InputError("--dump-items goes with --dry-run");
  if (dry && arguments.download_only)
    throw InputError("--dry-run downloads nothing; drop it or --download-only");

  if (arguments.download_only) {
    download_only(arguments.run);
  } else if (dry) {
    dry_run(arguments);
  } else {
    real_run(command, arguments.run);
  }
  return 0;
}

}  // namespace unet::tools
