// unet_train's options for what it trains on.
#include <limits>

#include "core/error.h"
#include "core/format.h"
#include "data/decode/encoded_file.h"
#include "nn/weights/model_file.h"
#include "tools/cli/label_options.h"
#include "tools/cli/option_kinds.h"
#include "tools/train/option_groups.h"

namespace unet::tools {
namespace {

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

}  // namespace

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

}  // namespace unet::tools
