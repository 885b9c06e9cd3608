#include <cmath>

#include "core/file.h"
#include "core/json.h"
#include "nn/train/checkpoint/checkpoint.h"
#include "tests/support/blobs.h"
#include "tests/support/process.h"
#include "tests/support/ranks.h"
#include "tools/shapes.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;
using testing::DoubleNear;
using testing::Not;
using testing::Pointwise;

constexpr const char* kRegions =
    R"("labels": {"background": 0, "whole": [1, 2], "core": 2, "ignore": 3},
       "regions_class_order": [1, 2])";

/// Six generated cases, and a command that trains on them.
class Blobs {
 protected:
  Blobs() { write_blobs(data); }

  /// Later options replace earlier ones.
  Words train(const Words& more) const {
    return Words{"unet_train", data,        "--epochs", "1",     "--steps-per-epoch",
                 "2",          "--devices", "cpu",      "--out", out} +
           more;
  }

  static Outcome succeed(const Words& command) {
    Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  /// The folder of a new run.
  fs::path trained(const Words& more) {
    const fs::path own = folder / ("run" + std::to_string(runs++));
    succeed(train(more + Words{"--out", own}));
    return own;
  }

  Json plan(const Words& more) const {
    return parse_json(succeed(train(more + Words{"--dry-run", "--json"})).out);
  }

  void expect_refusal(const Words& command, const Words& parts) const {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 2) << outcome.err;
    for (const std::string& part : parts) EXPECT_THAT(outcome.err, HasSubstr(part));
  }

  TempFolder folder;
  fs::path data = folder / "data";
  fs::path out = folder / "run";
  int runs = 0;
};

std::vector<float> weights_of(const fs::path& run, const std::string& prefix = "") {
  const SafetensorsReader file(run / "model.safetensors");
  std::vector<float> all;
  for (const auto& [key, entry] : file.entries()) {
    if (key.starts_with(prefix)) std::ranges::copy(file.read_floats(key), std::back_inserter(all));
  }
  return all;
}

double distance(const fs::path& a, const fs::path& b) {
  const std::vector<float> x = weights_of(a);
  const std::vector<float> y = weights_of(b);
  double squares = 0;
  for (size_t i = 0; i < x.size(); ++i) squares += std::pow(x[i] - y.at(i), 2);
  return std::sqrt(squares);
}

/// Of two runs from the weights of `start`. Rounding alone parts them by 2e-5 of their move, but by
/// up to a percent if it puts some value on the other side of a leaky ReLU's kink.
void expect_same_result(const fs::path& got, const fs::path& want, const fs::path& start) {
  EXPECT_LT(distance(got, want), 0.02 * distance(want, start)) << got;
  for (const char* name : {"train_loss", "valid_loss"}) {
    EXPECT_THAT(column(got / "history.csv", name),
                Pointwise(DoubleNear(1e-3), column(want / "history.csv", name)));
  }
  EXPECT_THAT(column(got / "validation.csv", "dice"),
              Pointwise(DoubleNear(0.01), column(want / "validation.csv", "dice")));
}

class Volumes : public Blobs, public testing::Test {};

TEST_F(Volumes, TheDefaultsAreNnUNetsRecipe) {
  const std::string text = succeed({"unet_train", data, "--dry-run", "--devices", "cpu"}).out;
  EXPECT_THAT(text, AllOf(HasSubstr("--optimizer sgd"), HasSubstr("--clip-grad 12"),
                          HasSubstr("--wd 3e-5"), HasSubstr("4 training and 2 validation cases"),
                          HasSubstr("poly: 1000 at a rate of 0.01; each 250 steps of 2 patches")));
  const Json facts = plan({});
  EXPECT_EQ(facts["patch_size"], Json({12, 8, 8}));
  EXPECT_EQ(facts["strides"], parse_json("[[1, 1, 1], [2, 2, 2]]"));
  EXPECT_EQ(plan({"--configuration", "2d", "--batch-size", "3"})["patch_size"], Json({8, 8}));
  EXPECT_EQ(plan({"--size", "15x16x16"})["patch_size"], Json({16, 16, 16}));
}

TEST_F(Volumes, ARunLearnsAndEndsWithTheDiceThatEvalGives) {
  const Outcome outcome = succeed(train({"--epochs", "3", "--steps-per-epoch", "15"}));
  EXPECT_THAT(outcome.out, HasSubstr("the Dice on 2 whole validation cases is 0."));
  EXPECT_GT(column(out / "history.csv", "foreground_dice").back(), 0.8);
  const std::vector<double> dice = column(out / "validation.csv", "dice");
  const double mean = (dice.at(0) + dice.at(1)) / 2;
  EXPECT_GT(mean, 0.8);
  const Json scores =
      parse_json(succeed({"unet_eval", out, data, "--json", "--devices", "cpu"}).out);
  EXPECT_NEAR(scores["dice"], mean, 1e-6);

  const std::string page = read_file(out / "report.html");
  EXPECT_THAT(page, AllOf(HasSubstr("Dice on whole cases"), HasSubstr("data:image/png"),
                          HasSubstr("--preset nnunet"), Not(HasSubstr("--arch"))));
}

TEST_F(Volumes, AStoppedRunGoesOnToTheSameBits) {
  const Words options{"--epochs", "2", "--steps-per-epoch", "3", "--clip-grad", "0", "--fold", "1"};
  const fs::path calm = trained(options);
  // Each attempt takes one step.
  succeed(train(options + Words{"--time-limit", "0.001"}));
  succeed({"unet_train", "--resume", "--out", out, "--time-limit", "0.001"});
  EXPECT_EQ(Checkpoint(out / "checkpoint.safetensors").record().state.epoch.steps, 2);
  EXPECT_FALSE(exists(out / "validation.csv"));
  succeed({"unet_train", "--resume", "--out", out});
  for (const char* name : {"model.safetensors", "validation.csv", "valid.txt"})
    EXPECT_TRUE(read_file(out / name) == read_file(calm / name)) << name;

  fs::remove(out / "validation.csv");
  EXPECT_THAT(succeed({"unet_train", "--resume", "--out", out}).err, HasSubstr("left to score"));
  EXPECT_EQ(read_file(out / "validation.csv"), read_file(calm / "validation.csv"));

  const Words again = train(options + Words{"--resume"});
  for (const Words& change : std::vector<Words>{{"--optimizer", "adam"},
                                                {"--configuration", "2d"},
                                                {"--augment", "flip"},
                                                {"--size", "8"}})
    expect_refusal(again + change, {"cannot resume", change[0]});
  write_blobs(data, {.seed = 1});
  expect_refusal(again, {"cannot resume", "case_"});
}

TEST_F(Volumes, AConfigRepeatsARun) {
  const fs::path first = trained({"--valid-pct", "0.2", "--augment", "flip,gamma", "--size", "8"});
  succeed({"unet_train", "--config", first, "--out", out});
  EXPECT_TRUE(read_file(out / "model.safetensors") == read_file(first / "model.safetensors"));
}

TEST_F(Volumes, EachCaseIsScoredOnceOverTheFolds) {
  const Outcome outcome = succeed(train({"--folds", "2", "--steps-per-epoch", "1"}));
  EXPECT_THAT(outcome.out, HasSubstr("the Dice on 6 whole validation cases"));
  const Words lines = split(read_file(out / "out_of_fold.csv"), '\n');
  ASSERT_EQ(lines.size(), 7);
  EXPECT_EQ(lines[0], "case,dice,dice:organ,dice:core");
  for (int i = 0; i < 6; ++i) EXPECT_TRUE(lines[i + 1].starts_with("case_" + std::to_string(i)));
  succeed({"unet_predict", out, data / "imagesTr/case_0_0000.nrrd", "--out", folder / "masks",
           "--devices", "cpu"});
  EXPECT_EQ(count_files(folder / "masks"), 1);
}

TEST_F(Volumes, FineTuningKeepsTheNetworkAndTheHeadsOfKnownClasses) {
  const fs::path first = trained({});
  write_blobs(data, {.size = {16, 16, 16},
                     .labels = R"("labels": {"background": 0, "core": 1, "rim": 2})",
                     .seed = 1});
  const Outcome outcome = succeed(train({"--init", first, "--epochs", "0"}));
  EXPECT_THAT(outcome.err, HasSubstr("start afresh: rim"));
  EXPECT_EQ(weights_of(out, "encoder."), weights_of(first, "encoder."));
  const std::vector<float> was = weights_of(first, "decoder.seg_layers.0.bias");
  EXPECT_THAT(weights_of(out, "decoder.seg_layers.0.bias"), ElementsAre(was.at(0), was.at(2), 0));

  expect_refusal(train({"--init", first, "--configuration", "2d", "--dry-run"}), {"3d_fullres"});
  write_blobs(data, {.channels = 2});
  expect_refusal(train({"--init", first, "--dry-run"}), {"takes 1 channel, but the cases have 2"});
}

TEST_F(Volumes, NnUNetsResultsFolderOrItsCheckpointStartsARun) {
  const fs::path first = trained({"--size", "8"});
  const fs::path results = folder / "results";
  succeed({"unet_export", first, "--nnunet", results});
  const fs::path bare = folder / "elsewhere/bare/weights.pth";
  fs::create_directories(bare.parent_path());
  fs::copy(results / "fold_0/checkpoint_final.pth", bare);
  for (const fs::path& init : {results, results / "fold_0/checkpoint_final.pth", bare}) {
    EXPECT_EQ(weights_of(trained({"--init", init, "--epochs", "0"})), weights_of(first)) << init;
    EXPECT_EQ(plan({"--init", init})["patch_size"][0], init == bare ? 12 : 8);
  }
  fs::copy(results / "fold_0", results / "fold_1");
  expect_refusal(train({"--init", results}), {"name one", "fold_0"});
}

TEST_F(Volumes, AModelOfPlainFoldersOpensAndFindsItsOwnMasks) {
  fs::remove(data / "dataset.json");
  fs::rename(data / "labelsTr", data / "second_reader");
  const Words options{"--targets", data / "second_reader", "--fold", "3"};
  write_file(data / "codes.txt", "organ\nbackground\ncore\n");
  expect_refusal(train(options), {"\"background\" is 1"});
  write_file(data / "codes.txt", "Air\norgan\ncore\n");
  const fs::path own = trained(options);
  succeed({"unet_eval", own, data, "--devices", "cpu"});

  succeed({"unet_export", own, "--nnunet", folder / "results"});
  EXPECT_TRUE(exists(folder / "results/fold_3"));
  expect_refusal({"unet_export", folder / "results", "--model", folder / "results/plans.json"},
                 {"overwrite"});
  EXPECT_THAT(succeed(train({"--targets", data / "second_reader", "--init", folder / "results",
                             "--epochs", "0"}))
                  .err,
              HasSubstr("its own fold"));
}

TEST_F(Volumes, PredictionsReplaceOnlyPredictions) {
  const Words predict{"unet_predict", trained({}), data / "imagesTr", "--devices", "cpu", "--out"};
  expect_refusal(predict + Words{data / "labelsTr"}, {"has not predicted"});
  for (int time = 0; time < 2; ++time) succeed(predict + Words{folder / "masks"});
}

TEST_F(Volumes, FineTuningRefusesSwappedChannels) {
  write_blobs(data, {.channels = 2});
  const auto name_channels = [&](const char* first, const char* second) {
    Json about = parse_json(read_file(data / "dataset.json"));
    about["channel_names"] = {{"0", first}, {"1", second}};
    write_file(data / "dataset.json", dump_json(about));
  };
  name_channels("T1", "T2");
  const fs::path first = trained({"--epochs", "0"});
  name_channels("T2", "T1");
  expect_refusal(train({"--init", first, "--dry-run"}), {"channel T2 is number 1"});
}

TEST_F(Volumes, WhatCannotApplyIsRefusedByName) {
  for (const Words& option : std::vector<Words>{{"--arch", "resnet34"},
                                                {"--loss", "focal"},
                                                {"--task", "classify"},
                                                {"--multilabel"},
                                                {"--sync-bn"},
                                                {"--preset", "fast"},
                                                {"--augment", "warp"},
                                                {"--size", "8x8"},
                                                {"--lr", "1e-4:1e-3"},
                                                {"--schedule", "fine-tune"},
                                                {"--valid-pct", "0.5", "--fold", "1"},
                                                {"--parallel", "spatial", "--configuration", "2d"}})
    expect_refusal(train(option), {option[0]});
  expect_refusal(train({"--parallel", "spatial", "--devices", "0,1,2,3,4,5,6", "--dry-run"}),
                 {"too thin", "at least 14"});

  const fs::path volumes = trained({"--epochs", "0"});
  fs::remove_all(data);
  tools::write_shapes(data, {.count = 5, .size = {32, 32}});
  for (const Words& option : std::vector<Words>{{"--configuration", "2d"},
                                                {"--size", "8x8x8"},
                                                {"--augment", "gamma"},
                                                {"--init", volumes}})
    expect_refusal(train(option), {option[0], "volumes"});
  EXPECT_FALSE(exists(out));
}

TEST_F(Volumes, LargePatchesFitSmallCardsByThePlan) {
  const auto fits = [&](const char* size, const char* devices, int64_t gib) {
    const Json facts =
        plan({"--size", size, "--batch-size", "2", "--precision", "bf16", "--devices", devices,
              "--parallel", "spatial", "--memory-limit", std::to_string(gib) + "GiB"});
    EXPECT_LT(facts["peak_bytes"], gib << 30);
    return facts;
  };
  // A patch at a time costs nothing, so nothing is recomputed.
  EXPECT_LT(fits("128", "40", 4)["extra_work"], 0.01);
  fits("256", "40", 24);
  fits("256", "40,41,42,43", 8);
  expect_refusal(train({"--size", "256", "--devices", "40", "--memory-limit", "4GiB", "--dry-run"}),
                 {"2 patches of 256x256x256 need", "it would fit with --size"});
}

class VolumesOn : public Blobs, public testing::TestWithParam<Target> {
 protected:
  /// Each way is a number of ranks and further options. All must give what one rank does.
  void expect_one_result(Words options, const std::vector<std::pair<int, Words>>& ways) {
    options = options + Words{"--precision", "fp32", "--devices", device_list(GetParam(), 1)};
    const fs::path start = trained(options + Words{"--epochs", "0"});
    const fs::path alone = trained(options);
    for (const auto& [ranks, way] : ways) {
      const std::string devices = device_list(GetParam(), ranks);
      if (devices.empty()) continue;
      expect_same_result(trained(options + way + Words{"--devices", devices}), alone, start);
    }
  }
};
UNET_TEST_ON(VolumesOn, fp32_targets());

TEST_P(VolumesOn, RanksSlabsAndSavingsGiveOneResult) {
  write_blobs(data, {.size = {48, 8, 8}});  // Four stages, so two heads count.
  expect_one_result(
      {"--steps-per-epoch", "1"},
      {{3, {}}, {3, {"--parallel", "spatial", "--micro-batches", "2", "--recompute", "all"}}});
}

TEST_P(VolumesOn, SoDoRegionsWithAnIgnoreLabel) {
  write_blobs(data, {.channels = 2, .labels = kRegions, .ignores = true});
  expect_one_result({}, {{2, {}}, {2, {"--parallel", "spatial"}}});
  EXPECT_THAT(read_file(folder / "run1/validation.csv"), HasSubstr("dice:whole,dice:core\n"));
}

TEST_P(VolumesOn, SoDoesTheBatchsDiceInTwoDimensions) {
  expect_one_result({"--configuration", "2d", "--batch-size", "5"},
                    {{2, {"--micro-batches", "2"}}});
}

}  // namespace
}  // namespace unet::test
