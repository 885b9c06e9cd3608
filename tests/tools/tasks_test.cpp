#include <gtest/gtest.h>
#include <cmath>
#include <nlohmann/json.hpp>
#include "core/file.h"
#include "core/format.h"
#include "data/decode/open.h"
#include "nn/train/lr_finder.h"
#include "nn/weights/safetensors.h"
#include "tests/support/images.h"
#include "tests/support/ranks.h"
#include "tests/support/shapes.h"
#include "tests/support/vgg.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

class WithTasks : public Shapes {
 protected:
  Words on(const fs::path& set, const Words& more) const {
    Words command = train(more);
    command[1] = set;
    return command;
  }
  Words restore(const Words& more) const {
    return on(data / "images", Words{"--task", "restore", "--scale", "2", "--size", "32"} + more);
  }
  /// Dark and bright images.
  Words classify(const Words& more) const {
    for (int i = 0; i < 20; ++i) {
      std::string levels(size_t{32} * 32, 0);
      for (size_t p = 0; p < levels.size(); ++p)
        levels[p] = static_cast<char>((i % 2 == 0 ? 0 : 140) + p * (i + 3) % 100);
      write_file(folder / fmt::format("classes/{}/{}.png", i % 2 == 0 ? "=dark" : "light", i),
                 png({{32, 32}}, levels));
    }
    return on(folder / "classes", Words{"--task", "classify"} + more);
  }
  static std::string succeed(const Words& command) {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }
};

class Tasks : public WithTasks, public testing::Test {};
class TasksOn : public WithTasks, public testing::TestWithParam<Target> {};
UNET_TEST_ON(TasksOn, [] {
  std::vector<Target> targets = fp16_targets();
  targets.emplace_back();
  return targets;
}());

TEST_P(TasksOn, EachRunsOnTwoRanksAsOnOneAndResumesToTheSameBits) {
  write_vgg(folder / "vgg.safetensors");
  const std::string two = device_list(GetParam(), 2);
  const bool exact = GetParam().precision == Precision::kFp32;
  const Words common{"--precision", std::string(name_of(GetParam().precision)),
                     "--sync-bn",   "--steps-per-epoch",
                     "2",           "--lr",
                     "1e-5",        "--batch-size",
                     "3",           "--valid-pct",
                     "0.1",         "--resume",
                     "--devices",   GetParam().device.name()};
  for (const Words& command :
       {restore(common + Words{"--size", "16", "--resize", "squish", "--loss", "feature",
                               "--feature-weights", folder / "vgg.safetensors", "--degrade",
                               "blur,noise,jpeg", "--norm", "weight", "--blur"}),
        classify(common + Words{"--loss", "focal", "--class-weights", "1,2", "--clip-grad", "0.5"}),
        train(common + Words{"--multilabel", "--loss", "ce+dice", "--size", "32"}),
        train(common + Words{"--loss", "ce+dice", "--norm", "spectral", "--self-attention",
                             "--size", "32"})}) {
    SCOPED_TRACE(command[1]);
    const TempFolder runs;
    succeed(command + Words{"--out", runs / "one"});
    succeed(command + Words{"--out", runs / "stopped", "--time-limit", "0.001"});
    succeed(command + Words{"--out", runs / "stopped"});
    EXPECT_TRUE(read_file(runs / "one/model.safetensors") ==
                read_file(runs / "stopped/model.safetensors"));
    if (two.empty()) continue;
    succeed(command + Words{"--out", runs / "two", "--devices", two});
    for (const char* name : {"train_loss", "valid_loss"})
      EXPECT_NEAR(column(runs / "two/history.csv", name).at(0) /
                      column(runs / "one/history.csv", name).at(0),
                  1, exact ? 1e-3 : 3e-2)
          << name;
  }
}

TEST_F(Tasks, TheFeatureLossLogsItsParts) {
  write_vgg(folder / "vgg.safetensors");
  succeed(restore({"--loss", "feature", "--feature-weights", folder / "vgg.safetensors",
                   "--steps-per-epoch", "1", "--resize", "squish", "--monitor", "gram_1"}));
  double sum = 0;
  for (const char* part : {"pixel", "feat_0", "feat_1", "feat_2", "gram_0", "gram_1", "gram_2"}) {
    EXPECT_GT(column(out / "history.csv", part).at(0), 0);
    sum += column(out / "history.csv", part).at(0);
  }
  EXPECT_NEAR(sum / column(out / "history.csv", "valid_loss").at(0), 1, 1e-5);
  EXPECT_THAT(read_file(out / "report.html"),
              AllOf(HasSubstr("the output and the target"), HasSubstr("PSNR")));
}

TEST_F(Tasks, AnUntrainedEnlargerIsBicubicAtAnySizeAndEvalScoresWhatItWrites) {
  succeed(restore({"--epochs", "0"}));
  std::string ramp;
  for (int i = 0; i < 45 * 70; ++i) ramp += static_cast<char>(2 * (i / 70 + i % 70));
  write_file(folder / "low/a.png", png({{45, 70}}, ramp));
  succeed({"unet_predict", out, folder / "low", "--out", folder / "high", "--devices", "cpu"});
  const std::vector<int> got = samples_of(folder / "high/a.png");
  ASSERT_EQ(got.size(), 90U * 140 * 3);
  for (int y = 4; y < 86; ++y) {
    for (int x = 4; x < 136; ++x)
      ASSERT_EQ(got[size_t{3} * (y * 140 + x)], y + x - 1) << y << ' ' << x;
  }
  const json scores =
      json::parse(succeed({"unet_eval", out, "--images", folder / "low", "--targets",
                           folder / "high", "--json", "--devices", "cpu"}));
  EXPECT_EQ(scores["psnr"], 100);
  EXPECT_NEAR(scores["ssim"], 1, 1e-6);
  EXPECT_EQ(json::parse(succeed(
                {"unet_eval", out, data / "images", "--json", "--devices", "cpu"}))["images"],
            2);
  expect_refusal({"unet_predict", out, folder / "low", "--out", folder / "high", "--overlay"},
                 {"--overlay", "restore"});
}

TEST_F(Tasks, AClassifierLearnsWritesACsvAndLendsItsEncoder) {
  succeed(classify({"--epochs", "10", "--lr", "3e-3", "--no-augment", "--batch-size", "8",
                    "--steps-per-epoch", "4"}));
  EXPECT_EQ(column(out / "history.csv", "error_rate").back(), 0);
  succeed({"unet_predict", out, folder / "classes", "--out", folder / "labels", "--probabilities",
           "--tta", "--devices", "cpu"});
  EXPECT_THAT(read_file(folder / "labels/predictions.csv"),
              AllOf(testing::StartsWith("file,label,probability,p:=dark,p:light\n"),
                    HasSubstr("\n'=dark/0.png,'=dark,"), HasSubstr("\nlight/1.png,light,")));
  fs::remove_all(folder / "classes/=dark");
  const json scores = json::parse(succeed(
      {"unet_eval", out, folder / "classes", "--split", "all", "--json", "--devices", "cpu"}));
  EXPECT_EQ(scores["confusion"], json::parse("[[0, 0], [0, 10]]"));

  succeed({"unet_export", out, "--encoder", folder / "encoder.safetensors"});
  succeed(restore({"--pretrained", folder / "encoder.safetensors", "--epochs", "0",
                   "--freeze-epochs", "0", "--out", folder / "next"}));
  EXPECT_EQ(
      SafetensorsReader(folder / "next/model.safetensors").read_floats("layers.0.7.0.conv2.weight"),
      SafetensorsReader(out / "model.safetensors").read_floats("0.7.0.conv2.weight"));
}

TEST_F(Tasks, WhatMakesNoSenseIsRefusedBeforeAnyDataIsRead) {
  succeed(train({"--epochs", "0", "--out", folder / "tiny"}));
  const fs::path model = folder / "tiny/model.safetensors";
  const auto refuse = [&](const Words& options, const Words& parts) {
    expect_refusal(on(folder / "nowhere", options), parts);
  };
  refuse({"--task", "restore", "--metrics", "dice"}, {"dice", "restore", "psnr"});
  refuse({"--metrics", "psnr"}, {"psnr", "segment"});
  refuse({"--task", "restore", "--loss", "ce"}, {"--loss ce", "l1"});
  refuse({"--task", "restore", "--class-weights", "auto"}, {"--class-weights", "no classes"});
  refuse({"--task", "classify", "--loss", "dice"}, {"--loss dice", "classify"});
  refuse({"--decoder", "smp", "--blur"}, {"--blur", "--decoder smp"});
  refuse({"--arch", "convnext_atto", "--size", "40x31"}, {"convnext_atto", "at least 32"});
  refuse({"--task", "classify", "--decoder", "smp"}, {"--decoder", "no decoder"});
  refuse({"--task", "classify", "--blur"}, {"--blur", "decoder"});
  refuse({"--task", "classify", "--resize", "tile"}, {"tile", "whole image"});
  refuse({"--scale", "2"}, {"--scale", "restore"});
  refuse({"--feature-weights", model}, {"--loss feature"});
  refuse({"--task", "restore", "--loss", "feature", "--size", "8"}, {"at least 16"});
  refuse({"--task", "restore", "--loss", "feature", "--feature-weights", model},
         {"model.safetensors", "VGG"});
  refuse({"--arch", "xresnet18", "--pretrained", model}, {"model.safetensors", "xresnet18"});
  refuse({"--init", model, "--norm", "weight"}, {"model.safetensors", "weight_v"});
  refuse({"--lr-find", "--resume"}, {"--lr-find", "--resume"});
}

TEST_F(Tasks, TheRateFinderSuggestsOneAndLeavesNoRun) {
  const std::string said = succeed(train({"--lr-find", "--size", "32"}));
  const double rate = std::stod(said.substr(said.find("--lr ") + 5));
  EXPECT_TRUE(rate > 1e-6 && rate < 1e-1) << said;
  EXPECT_NEAR(column(out / "lr_find.csv", "lr").at(50), 1e-3, 1e-9);
  EXPECT_THAT(read_file(out / "lr_find.html"), HasSubstr("<svg"));
  EXPECT_EQ(count_files(out), 2);
  succeed(train({}));
}

TEST(RateSweep, TheValleyIsFastais) {
  std::vector<double> losses(80);
  for (int i = 0; i < 80; ++i)
    losses[i] = i < 30 ? 2 + 0.001 * i : 1 + std::pow((i - 60) / 30.0, 2) * 0.9;
  EXPECT_EQ(find_valley(losses), 43U);
  EXPECT_EQ(find_valley(std::vector<double>(40, 1)), std::nullopt);
  EXPECT_EQ(find_valley({}), std::nullopt);
}

}  // namespace
}  // namespace unet::test
