// unet_train's options for the network, and for how it learns.
#include <limits>

#include "core/error.h"
#include "core/format.h"
#include "nn/models/encoders/architecture.h"
#include "tools/cli/option_kinds.h"
#include "tools/train/option_groups.h"

namespace unet::tools {
namespace {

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

}  // namespace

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

}  // namespace unet::tools
