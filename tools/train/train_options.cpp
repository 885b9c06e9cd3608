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
  Option share = real_option(
      {"--valid-pct", "F",
       "The share of the images to validate on, if the data has no validation set. 0 trains on all "
       "of them. Volumes validate on a fold unless you give this option."},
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
       "The size that the network works at. Default: the size of the median image, shrunk to about "
       "512x512 pixels. For volumes it is the patch size, and is planned by default."},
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
       fmt::format("The augmentations to use: flip, dihedral, rotate, zoom, warp, lighting. "
                   "Default: all but dihedral, or only flip with --task restore. Volumes have {}, "
                   "and use all by default.",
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
       "Leave this class or mask value out of the loss and the metrics. May be repeated."},
      [&data](const std::string& given) { data.ignore.push_back(given); },
      [&data] { return joined(data.ignore, ","); });
  ignore.repeats = true;

  return {"Data",
          {path_option({"DATA", "DIR",
                        "The data set: a folder with images/ and masks/, or an annotation tool's "
                        "export. It may be divided into train/ and valid/. For volumes, it may "
                        "also be nnU-Net's or the Decathlon's folder with its dataset.json."},
                       data.root),
           path_option(
               {"--images", "DIR", "The folder of images. Use it with --targets, instead of DATA."},
               data.images),
           path_option({"--targets,--masks", "DIR",
                        "The masks, annotations or target images for --images. With DATA, it says "
                        "which of its folders or files has the labels."},
                       data.targets),
           path_option({"--valid-images", "DIR", "The folder of images of a fixed validation set."},
                       data.valid_images),
           path_option({"--valid-targets", "DIR", "The masks or other targets for --valid-images."},
                       data.valid_targets),
           valid_share_option(run),
           integer_option({"--folds", "K",
                           "Cross-validate: train K runs, in OUT/fold_0 and so on. OUT is then a "
                           "model that predicts with their mean."},
                          data.folds, 2, kMaxMembers),
           integer_option({"--fold", "I",
                           "Train only fold I, counted from 0, directly in OUT. Default for "
                           "volumes: fold 0 of five."},
                          data.fold, 0, kMaxMembers - 1),
           text_option(
               {"--group", "REGEX",
                "Keep related images on the same side of every split. Images are related if this "
                "expression, such as 'patient[0-9]+', first matches the same text in their paths."},
               data.group),
           integer_option(
               {"--seed", "N",
                "The seed for the split, the shuffling, augmentation and the initial weights."},
               run.seed, 0, std::numeric_limits<int64_t>::max()),
           path_option({"--codes", "FILE",
                        "A file with a class name on each line, optionally with its mask value or "
                        "colour. Default: DATA/codes.txt, or else the values found in the masks."},
                       data.codes),
           ignore,
           flag("--no-shuffle", "Take the images in the byte order of their names.", run.shuffle,
                false)}};
}

OptionGroup mask_options(TrainArguments& arguments) {
  OptionGroup group = label_options(arguments.run.data.labels);
  group.options.push_back(scoped(
      Scope::kProcess,  // The task is compared in its place.
      flag("--multilabel", "Let a pixel have several classes. Each class gets its own sigmoid.",
           arguments.multilabel)));
  group.options.push_back(
      scoped(Scope::kProcess, flag("--instances",
                                   "Learn to separate objects that touch. Each object needs its "
                                   "own mask value, mask file or shape.",
                                   arguments.instances)));
  return group;
}

OptionGroup image_options(TrainOptions& run) {
  data::DataOptions& data = run.data;
  return {
      "Images",
      {option(
           {"--bands", "N|auto",
            "Use the first N bands (channels) of each file. auto means RGB, or all bands of a "
            "multispectral TIFF."},
           [&data](const std::string& given) {
             data.bands = given == "auto" ? 0 : parse_integer(given, 1, data::kMaxBands);
           },
           [&data] { return data.bands > 0 ? std::to_string(data.bands) : "auto"; }),
       size_option(run),
       enum_option<ResizeMode>(
           {"--resize", "MODE",
            "How an image gets to --size: squish, crop, pad, or tile, which cuts windows at full "
            "resolution. Default: squish, but --task restore tiles images that are larger."},
           data.resize),
       augment_option(run),
       scoped(Scope::kRanks,
              option(
                  {"--no-augment", "", "Turn off all augmentation, even if --augment is given."},
                  [&run](const std::string& /*given*/) {
                    run.augmentations.emplace();
                    run.volume.augmentations.emplace();
                  },
                  [&run] {
                    return run.augmentations && !run.augmentations->any() ? "true" : "false";
                  })),
       integer_option({"--scale", "N",
                       "With --task restore: the output is N times as large as the input. Given "
                       "only a folder of good images, the run makes the inputs by reducing them. "
                       "Default: the ratio of the pairs' sizes."},
                      data.scale, 1, kMaxScale),
       set_option<Degradation>({"--degrade", "A,B",
                                "With --task restore: damage added to each reduced image to make "
                                "the input: blur, noise, jpeg."},
                               data.degradations),
       path_option({"--cache-dir", "DIR",
                    "Where decoded images are cached. Default: ~/.cache/libunet/images."},
                   data.cache.folder),
       scoped(Scope::kProcess, option(
                                   {"--cache-size", "SIZE",
                                    "The largest size of that cache, such as 50GiB. 0 turns it "
                                    "off. Default: half of the free disk space."},
                                   [&data](const std::string& given) {
                                     data.cache.budget = given == "0" ? 0 : parse_bytes(given);
                                   },
                                   [&data] {
                                     return data.cache.budget ? std::to_string(*data.cache.budget)
                                                              : "";
                                   }))}};
}

Option class_weights_option(std::optional<std::vector<double>>& weights) {
  return option(
      {"--class-weights", "auto|equal|A,B",
       "The weight of each class in the loss. auto gives rare classes more weight. Default: "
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
              enum_option<Preset>(
                  {"--preset", "NAME",
                   "A set of defaults, which your other options override. fast gives a good model "
                   "soon, accurate gives the best model, and fastai is fastai's recipe. Volumes "
                   "always use nnunet; name it to read TIFF stacks as volumes."},
                  arguments.preset)),
       enum_option<TaskKind>(
           {"--task", "NAME",
            "What to predict: segment (a class for each pixel), restore (an image, as in denoising "
            "or super-resolution) or classify (a class for each image)."},
           run.data.task),
       text_option({"--configuration", "NAME",
                    "For volumes: 3d_fullres, or 2d for a network that sees one slice at a time. "
                    "Default: that of the --init model, or else 3d_fullres."},
                   run.volume.configuration),
       choice_option({"--arch", "NAME", fmt::format("The encoder: {}.", joined(names))},
                     run.architecture, names),
       enum_option<DecoderKind>(
           {"--decoder", "NAME",
            "The decoder: fastai, or smp, the much lighter one of segmentation_models.pytorch."},
           run.decoder.kind),
       scoped(
           Scope::kProcess,
           text_option({"--pretrained", "WEIGHTS",
                        "The encoder's initial weights: auto (ImageNet weights from the Hugging "
                        "Face hub), none, a safetensors or .pth file, or a model's id on the hub."},
                       run.pretrained)),
       path_option(
           {"--init", "RUN|FILE",
            "Fine-tune a whole model, instead of using --pretrained. A run's folder also gives its "
            "network, size, scaling and classes. A safetensors or .pth file from elsewhere gives "
            "only weights. For volumes, it may also be a fold of nnU-Net's results."},
           run.init),
       enum_option<Norm>({"--norm", "NAME",
                          "The normalisation of the convolutions in fastai's decoder: none, batch, "
                          "weight or spectral."},
                         run.decoder.norm),
       flag("--blur", "Smooth the upsampling in fastai's decoder, to avoid checkerboard patterns.",
            run.decoder.blur),
       flag(
           "--self-attention",
           "Add self-attention to fastai's decoder, at 1/8 of the resolution (1/16 with ConvNeXt).",
           run.decoder.self_attention)}};
}

OptionGroup training_options(TrainArguments& arguments) {
  TrainOptions& run = arguments.run;
  ScheduleOptions& schedule = run.schedule;
  return {
      "Training",
      {enum_option<OptimizerKind>({"--optimizer", "NAME",
                                   "adam, or sgd with a Nesterov momentum of 0.99, as in nnU-Net. "
                                   "With sgd, the defaults are --lr 0.01 and --wd 3e-5."},
                                  run.optimizer),
       enum_option<ScheduleKind>(
           {"--schedule", "NAME",
            "The learning rate's schedule: fine-tune (first with a frozen encoder, then all "
            "layers), one-cycle, constant, or poly (nnU-Net's decay). Default: fine-tune when "
            "starting from trained weights, otherwise one-cycle."},
           run.schedule_kind),
       scoped(Scope::kRanks,
              integer_option({"--epochs", "N",
                              "The number of epochs. The fine-tune schedule adds its "
                              "--freeze-epochs to these. Default for volumes: 1000."},
                             schedule.epochs, 0, kMaxCount)),
       integer_option(
           {"--freeze-epochs", "N",
            "How many epochs the fine-tune schedule first trains with a frozen encoder."},
           schedule.freeze_epochs, 0, kMaxCount),
       flag("--freeze",
            "Keep the encoder frozen for the whole of a one-cycle or constant schedule.",
            schedule.freeze),
       option(
           {"--lr", "F|LOW:HIGH|:HIGH",
            "The learning rate. LOW:HIGH spreads it from the first layers to the decoder, and "
            ":HIGH gives the encoder a tenth. Default: 2e-3 for fine-tune, otherwise 1e-3."},
           [&schedule](const std::string& given) { schedule.lr = parse_lr(given); },
           [&schedule] { return format_lr(schedule.lr); }),
       real_option({"--wd", "F",
                    "Weight decay. It is decoupled with adam, as in AdamW, and added to the "
                    "gradient with sgd."},
                   schedule.weight_decay, 0, 1e3),
       option(
           {"--pct-start", "F",
            "The share of a cycle during which the learning rate rises. Default: 0.3 for "
            "fine-tune, otherwise 0.25."},
           [&schedule](const std::string& given) { schedule.pct_start = parse_real(given, 0, 1); },
           [&schedule] {
             return schedule.pct_start ? fmt::format("{}", *schedule.pct_start) : "";
           }),
       integer_option({"--batch-size", "N",
                       "The images or patches in one step, in total over all devices. For volumes, "
                       "the default is planned from the data."},
                      run.batch_size, 1, kMaxCount),
       integer_option(
           {"--steps-per-epoch", "N",
            "The length of an epoch. Default: one pass over the images, or 250 steps for volumes."},
           run.steps_per_epoch, 1, 1'000'000),
       enum_option<LossKind>({"--loss", "NAME",
                              "For masks: ce (cross-entropy, the default), focal, dice, or ce+dice "
                              "(the default with --instances). For a classifier: ce or focal. For "
                              "--task restore: l1 (the default), mse or feature."},
                             run.loss),
       scoped(Scope::kProcess,
              text_option({"--feature-weights", "WEIGHTS",
                           "The VGG-16 (with batch norm) for --loss feature: a safetensors or .pth "
                           "file, or a model's id on the hub. Default: timm/vgg16_bn.tv_in1k."},
                          run.feature_weights)),
       class_weights_option(run.class_weights),
       option(
           {"--clip-grad", "F",
            "Clip the gradients' total norm to F, as clip_grad_norm_ does. 0 turns clipping off."},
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
                    "The loss or metric that picks best.safetensors, and that --patience watches. "
                    "Default: foreground_dice if it is among the metrics, otherwise valid_loss."},
                   run.monitor),
       integer_option({"--patience", "N",
                       "Stop early after N epochs in a row without improvement. The two phases of "
                       "fine-tune count separately."},
                      run.patience, 1, kMaxCount),
       real_option({"--min-delta", "F",
                    "For --patience: an improvement counts only if it is larger than F."},
                   run.min_delta, 0, 1e9)}};
}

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
