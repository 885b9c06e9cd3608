#include "tools/train/train_options.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/error.h"
#include "core/format.h"
#include "data/decode/encoded_file.h"
#include "nn/models/encoders/architecture.h"
#include "nn/weights/model_file.h"
#include "tools/cli/label_options.h"
#include "tools/cli/option_kinds.h"
#include "tools/train/volume_options.h"

namespace unet::tools {
namespace {

constexpr int64_t kMaxCount = 100'000'000;

LearningRate parse_lr(const std::string& text) {
  const auto lr = [](const std::string& number) {
    return parse_real(number, 0, std::numeric_limits<float>::max());
  };
  try {
    const size_t colon = text.find(':');
    if (colon == std::string::npos) return {lr(text)};
    LearningRate spread{.high = lr(text.substr(colon + 1)), .spread = true};
    if (colon > 0) spread.low = lr(text.substr(0, colon));
    return spread;
  } catch (const InputError&) {
    throw InputError("expected a rate that is not negative, such as 1e-3, 1e-5:1e-3 or :1e-3");
  }
}

std::string format_lr(const std::optional<LearningRate>& lr) {
  if (!lr) return "";
  return fmt::format("{}{}{}", lr->low ? fmt::format("{}", *lr->low) : "", lr->spread ? ":" : "",
                     lr->high);
}

Option valid_share_option(TrainOptions& run) {
  Option share = real_option({"--valid-pct", "F",
                              "Without a fixed set, the share to validate on; 0 trains on "
                              "everything. Unless this is given, "
                              "volumes validate on a fold."},
                             run.data.valid_share, 0, 0.99);
  share.get = [&run, get = share.get] {
    return run.volumes && !run.volume.splits_by_share ? "" : get();
  };
  return share;
}

// Whether the data is images or volumes is known only later, so the next two serve both.

Option size_option(TrainOptions& run) {
  return option(
      {"--size", "N|HxW|DxHxW",
       "The size the network works at. Default: the median image's, shrunk to about 512x512 "
       "pixels; for volumes, the planned patch."},
      [&run](const std::string& given) {
        const std::vector<std::string> sides = data::pieces(given, "xX");
        run.data.size.reset();
        if (sides.size() != 3) run.data.size = parse_extent(given);
        run.volume.size.clear();
        for (const std::string& side : sides)
          run.volume.size.push_back(parse_integer(side, 1, kMaxSide));
      },
      [&run] {
        if (run.volumes) return joined(run.volume.size, "x");
        return run.data.size ? fmt::format("{}", *run.data.size) : "";
      });
}

Option augment_option(TrainOptions& run) {
  const Option images = set_option<data::AugmentationKind>({}, run.augmentations);
  const Option patches = set_option<data::PatchAugmentation>({}, run.volume.augmentations);
  return option(
      {"--augment", "A,B",
       fmt::format("Of flip, dihedral, rotate, zoom, warp and lighting. Default: all but dihedral; "
                   "flip alone for restore. For volumes, of {}; by default all.",
                   joined(kNames<data::PatchAugmentation>))},
      [&run, images, patches](const std::string& given) {
        run.augmentations.reset();
        run.volume.augmentations.reset();
        std::vector<std::string> faults;
        for (const Option* kind : {&images, &patches}) {
          try {
            kind->set(given);
          } catch (const InputError& error) {
            faults.emplace_back(error.what());
          }
        }
        if (faults.size() == 2) throw InputError("{}; for volumes, {}", faults[0], faults[1]);
      },
      [&run, images, patches] { return run.volumes ? patches.get() : images.get(); });
}

OptionGroup data_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  data::DataOptions& data = run.data;
  Option ignore = option(
      {"--ignore", "NAME|VALUE",
       "A class or mask value to leave out of the loss and the metrics. May be repeated."},
      [&data](const std::string& given) { data.ignore.push_back(given); },
      [&data] { return joined(data.ignore, ","); });
  ignore.repeats = true;

  return {
      "Data",
      {path_option(
           {"DATA", "DIR",
            "A folder with images/ beside masks/, or an annotation tool's export, with or "
            "without train/ and valid/. Or nnU-Net's or the Decathlon's, with a dataset.json."},
           data.root),
       path_option({"--images", "DIR", "The images, in place of DATA."}, data.images),
       path_option({"--targets,--masks", "DIR",
                    "Their masks or shapes, or the images to restore them to. With DATA: which of "
                    "its folders or files has the labels."},
                   data.targets),
       path_option({"--valid-images", "DIR", "A fixed validation set."}, data.valid_images),
       path_option({"--valid-targets", "DIR", "Its masks."}, data.valid_targets),
       valid_share_option(run),
       integer_option({"--folds", "K",
                       "Cross-validate: K runs, in OUT/fold_0 and so on, in which each image "
                       "validates once. That folder predicts with their mean."},
                      data.folds, 2, kMaxMembers),
       integer_option({"--fold", "I",
                       "Train only that fold, counted from 0, in OUT itself. Default for volumes: "
                       "fold 0 of five."},
                      data.fold, 0, kMaxMembers - 1),
       text_option({"--group", "REGEX",
                    "Images whose names have the same first match, such as 'patient[0-9]+', stay "
                    "on one side of every split."},
                   data.group),
       integer_option(
           {"--seed", "N",
            "Seeds the split, the order of the items, augmentation and the initial weights."},
           run.seed, 0, std::numeric_limits<int64_t>::max()),
       path_option({"--codes", "FILE",
                    "Class names, one a line, perhaps with values or colours. Default: "
                    "DATA/codes.txt, or else what the masks hold."},
                   data.codes),
       ignore,
       flag("--no-shuffle", "Take the items in byte order of their names.", run.shuffle, false)}};
}

OptionGroup mask_options(TrainArguments& arguments) {
  OptionGroup group = label_options(arguments.run.data.labels);
  group.options.push_back(
      scoped(Scope::kProcess,  // The task is compared in its place.
             flag("--multilabel", "Classes may overlap, so each has a sigmoid of its own.",
                  arguments.multilabel)));
  group.options.push_back(scoped(
      Scope::kProcess,
      flag("--instances",
           "Learn to tell touching objects apart. The masks number them, or each shape is one.",
           arguments.instances)));
  return group;
}

OptionGroup image_options(TrainOptions& run) {
  data::DataOptions& data = run.data;
  return {
      "Images",
      {option(
           {"--bands", "N|auto",
            "The first N bands of each file. auto is RGB, or all the bands of multispectral "
            "TIFFs."},
           [&data](const std::string& given) {
             data.bands = given == "auto" ? 0 : parse_integer(given, 1, data::kMaxBands);
           },
           [&data] { return data.bands > 0 ? std::to_string(data.bands) : "auto"; }),
       size_option(run),
       enum_option<ResizeMode>(
           {"--resize", "MODE",
            "How images get to that size: squish, crop, pad, or tile for windows at full "
            "resolution. Default: squish, but tile for larger images to be restored."},
           data.resize),
       augment_option(run),
       scoped(Scope::kRanks,
              option(
                  {"--no-augment", "", "Train on the images as they are, whatever --augment says."},
                  [&run](const std::string& /*given*/) {
                    run.augmentations.emplace();
                    run.volume.augmentations.emplace();
                  },
                  [&run] {
                    return run.augmentations && !run.augmentations->any() ? "true" : "false";
                  })),
       integer_option(
           {"--scale", "N",
            "For restore: the output is N times the input's size. With one folder of good images, "
            "the inputs are made by reducing them. Default: from the pairs."},
           data.scale, 1, kMaxScale),
       set_option<Degradation>(
           {"--degrade", "A,B",
            "Damage added to each reduced image to make the input: blur, noise, jpeg."},
           data.degradations),
       path_option({"--cache-dir", "DIR",
                    "Where decoded images are kept. Default: ~/.cache/libunet/images."},
                   data.cache.folder),
       scoped(
           Scope::kProcess,
           option(
               {"--cache-size", "SIZE",
                "The most to keep there; 0 keeps nothing. Default: half of the free space."},
               [&data](const std::string& given) {
                 data.cache.budget = given == "0" ? 0 : parse_bytes(given);
               },
               [&data] { return data.cache.budget ? std::to_string(*data.cache.budget) : ""; }))}};
}

Option class_weights_option(std::optional<std::vector<double>>& weights) {
  return option(
      {"--class-weights", "auto|equal|A,B",
       "What a pixel of each class counts for in the loss. auto favours rare classes. Default: "
       "equal."},
      [&weights](const std::string& given) {
        if (given == "equal") return weights.reset();
        std::vector<double>& values = weights.emplace();
        if (given == "auto") return;
        for (const std::string& word : data::pieces(given, ","))
          values.push_back(parse_real(word, 0, 1e9));
        if (values.empty()) throw InputError("expected auto, equal, or a weight for each class");
      },
      [&weights]() -> std::string {
        if (!weights) return "";
        return weights->empty() ? "auto" : joined(*weights, ",");
      });
}

OptionGroup model_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  std::vector<std::string> names;
  for (const Architecture& architecture : architectures()) names.emplace_back(architecture.name);
  return {
      "Model",
      {scoped(Scope::kProcess,  // The options that it sets are compared in its place.
              enum_option<Preset>({"--preset", "NAME",
                                   "A set of defaults: fast for a good model soon, accurate for "
                                   "the best one, or fastai's. Volumes have nnunet, which also "
                                   "takes TIFF stacks for volumes. Any option that is given wins."},
                                  arguments.preset)),
       enum_option<TaskKind>({"--task", "NAME",
                              "segment: a class for each pixel. restore: an image for each image. "
                              "classify: a class for each image."},
                             run.data.task),
       text_option({"--configuration", "NAME",
                    "For volumes: 3d_fullres, or 2d for a network that sees a slice at a time. "
                    "Default: that of --init, or else 3d_fullres."},
                   run.volume.configuration),
       choice_option({"--arch", "NAME", fmt::format("The encoder: {}.", joined(names))},
                     run.architecture, names),
       enum_option<DecoderKind>({"--decoder", "NAME",
                                 "fastai, or smp: the U-Net of segmentation_models.pytorch, which "
                                 "is much lighter."},
                                run.decoder.kind),
       scoped(Scope::kProcess,
              text_option(
                  {"--pretrained", "WEIGHTS",
                   "The encoder's initial weights: auto (ImageNet's, from the Hugging Face hub), "
                   "none, a safetensors or .pth file, or a hub id."},
                  run.pretrained)),
       path_option(
           {"--init", "RUN|FILE",
            "Fine-tune a run's model, with its network, size, scaling and classes. Or take all "
            "initial weights from a safetensors or .pth file. Replaces --pretrained. For volumes, "
            "also a fold of nnU-Net's results."},
           run.init),
       enum_option<Norm>(
           {"--norm", "NAME",
            "Of the convolutions in fastai's decoder: none, batch, weight or spectral."},
           run.decoder.norm),
       flag("--blur", "Smooth each upsampling, against checkerboard patterns.", run.decoder.blur),
       flag("--self-attention", "Let the decoder relate all pixels, at 1/8 of the resolution.",
            run.decoder.self_attention)}};
}

OptionGroup training_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  ScheduleOptions& schedule = run.schedule;
  return {
      "Training",
      {enum_option<OptimizerKind>({"--optimizer", "NAME",
                                   "adam, or sgd: nnU-Net's, with a Nesterov momentum of 0.99. Its "
                                   "defaults are --lr 0.01 and --wd 3e-5."},
                                  run.optimizer),
       enum_option<ScheduleKind>({"--schedule", "NAME",
                                  "fine-tune (frozen, then unfrozen), one-cycle, constant, or poly "
                                  "(nnU-Net's falling rate). Default: fine-tune from "
                                  "given weights, otherwise one-cycle."},
                                 run.schedule_kind),
       scoped(Scope::kRanks,
              integer_option({"--epochs", "N", "Not counting fine-tune's frozen ones."},
                             schedule.epochs, 0, kMaxCount)),
       integer_option({"--freeze-epochs", "N", "fine-tune's epochs with the encoder frozen."},
                      schedule.freeze_epochs, 0, kMaxCount),
       flag("--freeze", "Keep the encoder frozen through one-cycle or constant.", schedule.freeze),
       option(
           {"--lr", "F|LOW:HIGH|:HIGH",
            "The learning rate, or a spread from the first layers to the decoder. Default: 2e-3 "
            "for fine-tune, otherwise 1e-3."},
           [&schedule](const std::string& given) { schedule.lr = parse_lr(given); },
           [&schedule] { return format_lr(schedule.lr); }),
       real_option(
           {"--wd", "F", "Weight decay: decoupled with adam, and added to the gradient with sgd."},
           schedule.weight_decay, 0, 1e3),
       option(
           {"--pct-start", "F",
            "The share of a cycle in which the rate rises. Default: 0.3 for fine-tune, otherwise "
            "0.25."},
           [&schedule](const std::string& given) { schedule.pct_start = parse_real(given, 0, 1); },
           [&schedule] {
             return schedule.pct_start ? fmt::format("{}", *schedule.pct_start) : "";
           }),
       integer_option(
           {"--batch-size", "N",
            "Images or patches in a step, over all ranks. Volumes have the planned number."},
           run.batch_size, 1, kMaxCount),
       integer_option(
           {"--steps-per-epoch", "N", "Default: one pass over the images; for volumes, 250."},
           run.steps_per_epoch, 1, 1'000'000),
       enum_option<LossKind>({"--loss", "NAME",
                              "ce (the default), focal, and for masks dice or ce+dice (the default "
                              "with --instances). For "
                              "restore: l1 (the default), mse or feature."},
                             run.loss),
       scoped(Scope::kProcess,
              text_option({"--feature-weights", "WEIGHTS",
                           "The feature loss's VGG-16 with batch norm: a safetensors file or a hub "
                           "id. Default: timm/vgg16_bn.tv_in1k."},
                          run.feature_weights)),
       class_weights_option(run.class_weights),
       option(
           {"--clip-grad", "F",
            "Clip the gradients' total norm to this, as clip_grad_norm_ does; 0 does not."},
           [&run](const std::string& given) {
             run.step.max_grad_norm = parse_real(given, 0, 1e30);
           },
           [&run] {
             // For volumes, 0 is not the default.
             return run.step.max_grad_norm > 0 || run.volumes
                        ? fmt::format("{}", run.step.max_grad_norm)
                        : "";
           }),
       scoped(Scope::kRanks,
              flag("--lr-find",
                   "Try learning rates from 1e-7 to 10, plot the loss, suggest one, and stop.",
                   run.lr_find)),
       metrics_option(run.metrics),
       text_option({"--monitor", "COLUMN",
                    "What picks best.safetensors and stops early: a loss or a metric. Default: "
                    "foreground_dice if that is shown, otherwise valid_loss."},
                   run.monitor),
       integer_option(
           {"--patience", "N", "End a phase after so many epochs in a row without improvement."},
           run.patience, 1, kMaxCount),
       real_option({"--min-delta", "F", "An improvement must be larger than this."}, run.min_delta,
                   0, 1e9)}};
}

OptionGroup device_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  OptionGroup group{"Devices", launch_options(arguments.launch)};
  group.options.push_back(threads_option(run.threads));
  for (Option& option : group.options) option.scope = Scope::kProcess;

  group.options.push_back(scoped(
      Scope::kRanks, enum_option<Parallel>(
                         {"--parallel", "NAME",
                          "What the ranks divide. data: the batch. spatial: each image or patch, "
                          "for those too large for one device; it implies --sync-bn."},
                         run.parallel)));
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
       "Activation checkpointing: what the backward pass computes again. auto, none, all, or some "
       "of encoder, joins, decoder and features."},
      [&parts, listed](const std::string& given) {
        if (given == "auto") return parts.reset();
        if (given != "all") return listed.set(given);
        parts = SetOf<Recomputed>::all();
      },
      [&parts, listed] { return parts ? listed.get() : "auto"; });
}

OptionGroup memory_options(TrainOptions& run) {
  StrategyRequest& strategy = run.strategy;
  return {"Memory",
          {memory_limit_option("The most device memory that a rank takes, such as 8GiB; the run is "
                               "planned to fit. Default: what is free.",
                               run.memory_limit),
           scoped(Scope::kRanks, planned_count({"--stream-tail", "ROWS",
                                                "Save memory by running the last, full-resolution "
                                                "layers on ROWS rows at a time; or auto, or off."},
                                               strategy.strip_rows, 2, "off")),
           scoped(Scope::kRanks, recompute_option(strategy.recomputed)),
           scoped(Scope::kRanks,
                  planned_count({"--micro-batches", "N",
                                 "Gradient accumulation: run each rank's part of a batch in N "
                                 "pieces, or auto. Batch norm sees one piece at a time."},
                                strategy.micro_batches, 1))}};
}

OptionGroup speed_options(TrainOptions& run) {
  OptionGroup group{
      "Speed",
      {flag("--profile", "Time the first steps: print a table by op, and write trace.json.",
            run.profile),
       flag("--no-graph", "On a GPU, launch every kernel of every step, and replay no CUDA graph.",
            run.step.cuda_graphs, false),
       flag("--tune",
            "On a GPU, time cuDNN's engines, take the fastest, and remember it for this kind of "
            "card. Results may then differ by rounding.",
            run.autotune),
       flag("--compress-gradients",
            "Sum the ranks' gradients in bf16, which halves what is sent, and rounds them.",
            run.step.compress_gradients)}};
  for (Option& option : group.options) option.scope = Scope::kRanks;
  return group;
}

OptionGroup output_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  OptionGroup group{
      "Output",
      {path_option({"--out", "DIR", "The run's folder. Default: runs/<date-time>."}, run.out),
       path_option({"--config", "FILE",
                    "Take the options of a run's config.json. Those that are given here win."},
                   arguments.config),
       flag("--resume",
            "Resume from that folder's checkpoint, or start if it has none. With no data named, "
            "the run's own options are taken.",
            run.resume),
       option(
           {"--time-limit", "DURATION", "Save and stop within this time, such as 3h50m."},
           [&run](const std::string& given) {
             run.time_limit_seconds = parse_duration(given, 0.001);
           },
           [&run] {
             return run.time_limit_seconds > 0 ? fmt::format("{}", run.time_limit_seconds) : "";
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
      group.options.begin() + 3,
      scoped(
          Scope::kRanks,
          integer_option(
              {"--checkpoint-every", "STEPS",
               "Save a checkpoint this often, and after each epoch. Default: every ten minutes."},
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
      "Trains a U-Net to segment or restore images or to segment volumes, or a classifier.",
      {data_options(arguments), mask_options(arguments), image_options(arguments.run),
       model_options(arguments), training_options(arguments), device_options(arguments),
       memory_options(arguments.run), speed_options(arguments.run), output_options(arguments)},
      R"(  Get a good model soon:
    unet_train camvid --ignore Void --preset fast --out runs/fast
  Fine-tune a pretrained ResNet-34, as fastai does:
    unet_train camvid --ignore Void --out runs/camvid
  Use two GPUs, and go on from where the last job stopped:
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
  Learn to enlarge photographs, or to tell them apart:
    unet_train photos --task restore --scale 2 --size 128 --loss feature --blur --norm weight
    unet_train pets --task classify --size 224 --resize crop
  Plan and train on CT or MRI scans as nnU-Net does, or with large patches cut over four GPUs:
    unet_train Dataset004_Hippocampus --fold 0 --out runs/hippocampus
    unet_train Dataset003_Liver --size 256x256x256 --devices 0,1,2,3 --parallel spatial
  Check the files, and see what the run would need on a GPU:
    unet_train camvid --size 720x960 --devices 0 --dry-run --dump-items seen
  Fetch the weights for a machine with no network:
    HF_HOME=hub-cache unet_train --arch resnet18 --download-only)"};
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
