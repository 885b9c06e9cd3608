#include "tools/train_options.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/error.h"
#include "core/format.h"
#include "nn/models/architecture.h"
#include "tools/option_kinds.h"

namespace unet::tools {
namespace {

constexpr std::array<std::string_view, 3> kScheduleNames{"fine-tune", "one-cycle", "constant"};
constexpr int64_t kMostOfAnything = 100'000'000;

LearningRate parse_rate(const std::string& text) {
  const auto rate = [](const std::string& number) {
    return parse_real(number, 0, std::numeric_limits<float>::max());
  };
  try {
    const size_t colon = text.find(':');
    if (colon == std::string::npos) return {rate(text)};
    LearningRate spread{.high = rate(text.substr(colon + 1)), .spread = true};
    if (colon > 0) spread.low = rate(text.substr(0, colon));
    return spread;
  } catch (const InputError&) {
    throw InputError("expected a rate that is not negative, such as 1e-3, 1e-5:1e-3 or :1e-3");
  }
}

std::string format_rate(const std::optional<LearningRate>& rate) {
  if (!rate) return "";
  return fmt::format("{}{}{}", rate->low ? fmt::to_string(*rate->low) : "", rate->spread ? ":" : "",
                     rate->high);
}

OptionGroup data_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  data::DataOptions& data = run.data;
  Option ignore = option(
      {"--ignore", "NAME|VALUE",
       "A class or mask value to leave out of the loss and the metrics. May be repeated."},
      [&data](const std::string& given) { data.ignore.push_back(given); },
      [&data] { return fmt::format("{}", fmt::join(data.ignore, ",")); });
  ignore.repeats = true;

  return {
      "Data",
      {path_option({"DATA", "DIR",
                    "A folder with images/ beside masks/, with or without train/ and valid/."},
                   data.root),
       path_option({"--images", "DIR", "The images, in place of DATA."}, data.images),
       path_option({"--targets,--masks", "DIR", "Their masks."}, data.targets),
       path_option({"--valid-images", "DIR", "A fixed validation set."}, data.valid_images),
       path_option({"--valid-targets", "DIR", "Its masks."}, data.valid_targets),
       real_option({"--valid-pct", "F",
                    "Without a fixed set, the share to validate on; 0 trains on everything."},
                   data.valid_share, 0, 0.99),
       integer_option(
           {"--seed", "N", "Of the split, the order of the items and the first weights."}, run.seed,
           0, std::numeric_limits<int64_t>::max()),
       path_option({"--codes", "FILE",
                    "Class names, one a line. Default: DATA/codes.txt, or else the masks' values."},
                   data.codes),
       ignore,
       option(
           {"--size", "N|HxW",
            "The size the network works at. Default: the median image's, shrunk to about 512x512 "
            "pixels."},
           [&run](const std::string& given) { run.size = parse_extent(given); },
           [&run] { return run.size ? fmt::format("{}", *run.size) : ""; }),
       choice_option({"--resize", "MODE", "How images get to that size: squish scales each axis."},
                     arguments.resize, {"squish"}),
       scoped(Scope::kRanks,
              flag("--no-augment", "Train on the images as they are, as this version always does.",
                   arguments.no_augment)),
       flag("--no-shuffle", "Take the items in byte order of their names.", run.shuffle, false)}};
}

OptionGroup model_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  std::vector<std::string> names;
  for (const Architecture& architecture : architectures()) names.emplace_back(architecture.name);
  return {
      "Model",
      {choice_option({"--task", "NAME", "segment: a class for each pixel."}, arguments.task,
                     {"segment"}),
       choice_option({"--arch", "NAME", fmt::format("The encoder: {}.", fmt::join(names, ", "))},
                     run.architecture, names),
       scoped(Scope::kProcess,
              text_option(
                  {"--pretrained", "WEIGHTS",
                   "The encoder's first weights: auto (ImageNet's, from the Hugging Face hub), "
                   "none, a safetensors file, or a hub id."},
                  run.pretrained)),
       path_option({"--init", "FILE",
                    "All first weights, from a safetensors file with fastai's names. Replaces "
                    "--pretrained."},
                   run.init),
       choice_option({"--norm", "NAME", "What follows the decoder's convolutions: none."},
                     arguments.norm, {"none"})}};
}

OptionGroup training_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  ScheduleOptions& schedule = run.schedule;
  return {
      "Training",
      {option(
           {"--schedule", "NAME",
            "fine-tune (frozen, then unfrozen), one-cycle or constant. Default: fine-tune from "
            "given weights, otherwise one-cycle."},
           [&run](const std::string& given) {
             const auto* found = std::ranges::find(kScheduleNames, given);
             if (found == kScheduleNames.end()) {
               throw InputError("expected {}", fmt::join(kScheduleNames, " or "));
             }
             run.schedule_kind = static_cast<ScheduleKind>(found - kScheduleNames.begin());
           },
           [&run] { return run.schedule_kind ? name_of(*run.schedule_kind) : ""; }),
       scoped(Scope::kRanks,
              integer_option({"--epochs", "N", "Not counting fine-tune's frozen ones."},
                             schedule.epochs, 0, kMostOfAnything)),
       integer_option({"--freeze-epochs", "N", "fine-tune's epochs with the encoder frozen."},
                      schedule.freeze_epochs, 0, kMostOfAnything),
       flag("--freeze", "Keep the encoder frozen through one-cycle or constant.", schedule.freeze),
       option(
           {"--lr", "F|LOW:HIGH|:HIGH",
            "The learning rate, or a spread from the first layers to the decoder. Default: 2e-3 "
            "for fine-tune, otherwise 1e-3."},
           [&schedule](const std::string& given) { schedule.rate = parse_rate(given); },
           [&schedule] { return format_rate(schedule.rate); }),
       real_option({"--wd", "F", "Decoupled weight decay."}, schedule.weight_decay, 0, 1e3),
       option(
           {"--pct-start", "F",
            "The share of a cycle in which the rate rises. Default: 0.3 for fine-tune, otherwise "
            "0.25."},
           [&schedule](const std::string& given) { schedule.pct_start = parse_real(given, 0, 1); },
           [&schedule] { return schedule.pct_start ? fmt::to_string(*schedule.pct_start) : ""; }),
       integer_option({"--batch-size", "N", "Images in a step, over all ranks."}, run.batch_size, 1,
                      kMostOfAnything),
       integer_option({"--steps-per-epoch", "N", "Default: one pass over the images."},
                      run.steps_per_epoch, 1, 1'000'000),
       choice_option({"--loss", "NAME", "ce: cross-entropy."}, arguments.loss, {"ce"}),
       list_option({"--metrics", "A,B",
                    "Of accuracy, error_rate, foreground_acc, dice, jaccard and iou:CLASS."},
                   run.metrics),
       text_option({"--monitor", "COLUMN",
                    "What picks best.safetensors and stops early: a loss or a metric. Default: "
                    "valid_loss."},
                   run.monitor),
       integer_option(
           {"--patience", "N", "End a phase after so many epochs in a row without improvement."},
           run.patience, 1, kMostOfAnything),
       real_option({"--min-delta", "F", "An improvement must be larger than this."}, run.min_delta,
                   0, 1e9)}};
}

OptionGroup device_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  OptionGroup group{"Devices", launch_options(arguments.launch)};
  group.options.push_back(option(
      {"--memory-limit", "SIZE",
       "The most device memory that a rank takes, such as 8GiB. Default: what is free."},
      [&run](const std::string& given) { run.memory_limit = parse_bytes(given); },
      [&run] { return run.memory_limit > 0 ? std::to_string(run.memory_limit) : ""; }));
  group.options.push_back(threads_option(run.threads));
  for (Option& option : group.options) option.scope = Scope::kProcess;

  // Resuming has rules of its own for these two.
  group.options.push_back(scoped(
      Scope::kRanks,
      flag("--sync-bn", "Take batch norm's statistics over all ranks.", run.sync_batch_norm)));
  group.options.push_back(
      scoped(Scope::kRanks,
             precision_option("auto is bf16 from Ampere on, fp16 before, and fp32 on the CPU.",
                              run.precision)));
  return group;
}

OptionGroup output_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  OptionGroup group{
      "Output",
      {path_option({"--out", "DIR", "The run's folder. Default: runs/<date-time>."}, run.out),
       flag("--resume", "Go on from that folder's checkpoint, or start if it has none.",
            run.resume),
       option(
           {"--time-limit", "DURATION", "Save and stop within this time, such as 3h50m."},
           [&run](const std::string& given) {
             run.time_limit_seconds = parse_duration(given, 0.001);
           },
           [&run] {
             return run.time_limit_seconds > 0 ? fmt::to_string(run.time_limit_seconds) : "";
           }),
       flag("--dry-run",
            "Check every file and print the plan; train and download nothing. The GPUs need not be "
            "there.",
            run.dry_run),
       flag("--json", "With --dry-run: print the plan as one JSON object.", arguments.json),
       path_option(
           {"--dump-items", "DIR", "With --dry-run: write each item as the network gets it."},
           arguments.dump_items),
       flag("--download-only", "Put the pretrained weights in the cache, and stop.",
            arguments.download_only)}};
  for (Option& option : group.options) option.scope = Scope::kProcess;
  group.options.insert(
      group.options.begin() + 2,
      scoped(Scope::kRanks,
             integer_option({"--checkpoint-every", "STEPS",
                             "Besides after each epoch. Default: every ten minutes."},
                            run.checkpoint_every, 1, kMostOfAnything)));
  return group;
}

}  // namespace

std::string name_of(ScheduleKind kind) {
  return std::string(kScheduleNames[static_cast<size_t>(kind)]);
}

Command train_command(TrainArguments& arguments) {
  return {"unet_train",
          "Trains a U-Net to segment images, as fastai's unet_learner does.",
          {data_options(arguments), model_options(arguments), training_options(arguments),
           device_options(arguments), output_options(arguments)},
          R"(  Fine-tune a pretrained ResNet-34:
    unet_train camvid --ignore Void --out runs/camvid
  Use two GPUs, and go on from where the last job stopped:
    unet_train camvid --devices 0,1 --sync-bn --out runs/long --resume --time-limit 3h50m
  Try something small first:
    unet_train --images photos --masks labels --arch tiny --size 128 --epochs 5
  Check the files, and see what the run would need on a GPU:
    unet_train camvid --size 720x960 --devices 0 --dry-run --dump-items seen
  Fetch the weights for a machine with no network:
    HF_HOME=hub-cache unet_train --arch resnet18 --download-only)"};
}

}  // namespace unet::tools
