#include "tools/train/train_options.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/format.h"
#include "tools/cli/option_kinds.h"
#include "tools/train/option_groups.h"
#include "tools/train/volume_options.h"

namespace unet::tools {
namespace {

OptionGroup device_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  OptionGroup group{"Devices", launch_options(arguments.launch)};
  group.options.push_back(threads_option(run.threads));
  for (Option& option : group.options) option.scope = Scope::kProcess;

  group.options.push_back(scoped(
      Scope::kRanks,
      enum_option<Parallel>(
          {"--parallel", "NAME",
           "How several devices share the work. data divides the batch. spatial divides each image "
           "or patch, for those too large for one device, and implies --sync-bn."},
          run.parallel)));
  // Resuming has rules of its own for these two.
  group.options.push_back(scoped(
      Scope::kRanks,
      flag("--sync-bn", "Compute batch norm's statistics over all devices, like SyncBatchNorm.",
           run.sync_batch_norm)));
  group.options.push_back(scoped(
      Scope::kRanks,
      precision_option(
          "auto means bf16 on Ampere and later GPUs, fp16 on older ones, and fp32 on the CPU.",
          run.precision)));
  return group;
}

/// `off` is the word for 0, if that is allowed.
Option planned_count(const OptionText& text, std::optional<int64_t>& count, int64_t min,
                     const std::string& off = "") {
  return option(
      text,
      [&count, min, off](const std::string& given) {
        count.reset();
        if (given == "auto") return;
        try {
          count = !off.empty() && given == off ? 0 : parse_integer(given, min, kMaxCount);
        } catch (const InputError& error) {
          throw InputError("{}, or auto{}", error.what(), off.empty() ? "" : " or " + off);
        }
      },
      [&count, off] { return !count        ? "auto"
                             : *count == 0 ? off
                                           : std::to_string(*count); });
}

Option recompute_option(std::optional<SetOf<Recomputed>>& parts) {
  const Option listed = set_option<Recomputed>({}, parts);
  return option(
      {"--recompute", "A,B",
       "Activation checkpointing: the parts that the backward pass computes again, to save memory. "
       "Give auto, none, all, or some of encoder, joins, decoder and features."},
      [&parts, listed](const std::string& given) {
        if (given == "auto") return parts.reset();
        if (given != "all") return listed.set(given);
        parts = SetOf<Recomputed>::all();
      },
      [&parts, listed] { return parts ? listed.get() : "auto"; });
}

OptionGroup memory_options(TrainOptions& run) {
  StrategyRequest& strategy = run.strategy;
  return {
      "Memory",
      {memory_limit_option("The most memory to use on each device, such as 8GiB. The run is "
                           "planned to fit. Default: the free memory.",
                           run.memory_limit),
       scoped(Scope::kRanks,
              planned_count({"--stream-tail", "ROWS",
                             "Save memory by running the last, full-resolution layers on only ROWS "
                             "rows at a time. Also takes auto or off."},
                            strategy.strip_rows, 2, "off")),
       scoped(Scope::kRanks, recompute_option(strategy.recomputed)),
       scoped(Scope::kRanks,
              planned_count(
                  {"--micro-batches", "N",
                   "Gradient accumulation: run each device's share of a batch in N pieces. Batch "
                   "norm then sees one piece at a time. auto does so only if memory is short."},
                  strategy.micro_batches, 1))}};
}

OptionGroup speed_options(TrainOptions& run) {
  OptionGroup group{
      "Speed",
      {flag("--profile", "Time the first steps, print a table of the ops, and write trace.json.",
            run.profile),
       flag(
           "--no-graph",
           "On a GPU, launch each kernel separately instead of replaying the step as a CUDA graph.",
           run.step.cuda_graphs, false),
       flag("--tune",
            "On a GPU, time cuDNN's engines and use the fastest, like cudnn.benchmark. The choice "
            "is remembered for this kind of card. Results may differ by rounding.",
            run.autotune),
       flag("--compress-gradients",
            "Sum the devices' gradients in bf16. That halves the traffic, but rounds them.",
            run.step.compress_gradients)}};
  for (Option& option : group.options) option.scope = Scope::kRanks;
  return group;
}

OptionGroup output_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  OptionGroup group{
      "Output",
      {path_option(
           {"--out", "DIR",
            "The folder for the model, the report and the checkpoint. Default: runs/<date-time>."},
           run.out),
       path_option({"--config", "FILE",
                    "Take the options from an earlier run's config.json. Options that you give "
                    "here override them."},
                   arguments.config),
       flag("--resume",
            "Continue from the checkpoint in --out, or start afresh if there is none. If you name "
            "no data, the run's own options are used.",
            run.resume),
       option(
           {"--time-limit", "DURATION",
            "Save a checkpoint and stop before this much time has passed, such as 3h50m."},
           [&run](const std::string& given) {
             run.time_limit_seconds = parse_duration(given, 0.001);
           },
           [&run] {
             return run.time_limit_seconds > 0 ? fmt::format("{}", run.time_limit_seconds) : "";
           }),
       flag("--dry-run",
            "Check every file and print the plan, without training or downloading. It also works "
            "for GPUs that this machine does not have.",
            run.dry_run),
       flag("--json", "With --dry-run: print the plan as one JSON object.", arguments.json),
       path_option(
           {"--dump-items", "DIR",
            "With --dry-run: write each image and its target to DIR, as the network gets them."},
           arguments.dump_items),
       flag("--download-only",
            "Download the pretrained weights to the Hugging Face cache, and stop.",
            arguments.download_only)}};
  for (Option& option : group.options) option.scope = Scope::kProcess;
  group.options.insert(
      group.options.begin() + 3,
      scoped(Scope::kRanks, integer_option({"--checkpoint-every", "STEPS",
                                            "Save a checkpoint every STEPS steps, as well as after "
                                            "each epoch. Default: every ten minutes."},
                                           run.checkpoint_every, 1, kMaxCount)));
  return group;
}

bool settles(const Recipe& recipe, const std::string& option) {
  constexpr std::array kOfOurNetworks{"--arch",   "--decoder",    "--pretrained",
                                      "--norm",   "--blur",       "--self-attention",
                                      "--freeze", "--stream-tail"};
  constexpr std::array kOfOurLosses{"--loss", "--class-weights", "--feature-weights"};
  return (recipe.network.make && std::ranges::count(kOfOurNetworks, option) > 0) ||
         (recipe.loss && std::ranges::count(kOfOurLosses, option) > 0);
}

}  // namespace

Command train_command(TrainArguments& arguments) {
  Command command{
      arguments.program,
      "Trains a U-Net to segment images or volumes, or to restore images. It also trains image "
      "classifiers. A default in [brackets] is that for images without --preset.",
      {data_options(arguments), mask_options(arguments), image_options(arguments.run),
       model_options(arguments), training_options(arguments), device_options(arguments),
       memory_options(arguments.run), speed_options(arguments.run), output_options(arguments)},
      R"(  Get a good model soon:
    unet_train camvid --ignore Void --preset fast --out runs/fast
  Fine-tune a pretrained ResNet-34, as fastai does:
    unet_train camvid --ignore Void --out runs/camvid
  Use two GPUs, and continue where the last job stopped:
    unet_train camvid --devices 0,1 --sync-bn --out runs/long --resume --time-limit 3h50m
  Count cells that touch, and see whether the score holds for other patients:
    unet_train cells --preset fast --instances --folds 5 --group 'patient[0-9]+' --out runs/cells
  Repeat a run with one change, or fine-tune its model on more images:
    unet_train --config runs/camvid/config.json --lr 3e-3 --out runs/faster
    unet_train more-streets --init runs/camvid --out runs/tuned
  Try something small first:
    unet_train --images photos --masks labels --arch tiny --size 128 --epochs 5
  Find small objects in very large images:
    unet_train slides --resize tile --size 512 --augment dihedral,lighting --class-weights auto
  Train on such images whole, each split over two GPUs:
    unet_train slides --size 3000x6000 --batch-size 1 --devices 0,1 --parallel spatial
  Learn to enlarge photographs, or to classify them:
    unet_train photos --task restore --scale 2 --size 128 --loss feature --blur --norm weight
    unet_train pets --task classify --size 224 --resize crop
  Plan and train on CT or MRI scans as nnU-Net does, or with large patches cut over four GPUs:
    unet_train Dataset004_Hippocampus --fold 0 --out runs/hippocampus
    unet_train Dataset003_Liver --size 256x256x256 --devices 0,1,2,3 --parallel spatial
  Check the files, and see what the run would need on a GPU:
    unet_train camvid --size 720x960 --devices 0 --dry-run --dump-items seen
  Fetch the weights for a machine with no network:
    HF_HOME=hub-cache unet_train --arch resnet18 --download-only)",
      {"--preset", "--out", "--epochs", "--batch-size", "--size", "--resize", "--ignore",
       "--devices", "--resume", "--dry-run"}};
  for (OptionGroup& group : command.groups) {
    std::erase_if(group.options, [&](const Option& option) {
      return settles(arguments.run.recipe, option.name());
    });
    for (Option& option : group.options) {
      option.set = [&arguments, name = option.name(), set = option.set](const std::string& text) {
        set(text);
        arguments.given.insert(name);
      };
      if (arguments.run.volumes && is_only_for_images(option.name()))
        option.get = [unset = option.is_flag() ? "false" : ""] { return unset; };
    }
  }
  return command;
}

std::map<std::string, Option> train_options_by_name(TrainArguments& arguments) {
  std::map<std::string, Option> options;
  for (const OptionGroup& group : train_command(arguments).groups) {
    for (const Option& option : group.options) options.emplace(option.name(), option);
  }
  return options;
}

}  // namespace unet::tools
