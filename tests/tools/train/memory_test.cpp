#include <gtest/gtest.h>
#include <cstring>
#include <nlohmann/json.hpp>
#include <regex>
#include "core/file.h"
#include "tests/support/ranks.h"
#include "tests/support/shapes.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int64_t kGiB = int64_t{1} << 30;

class Memory : public Shapes, public testing::Test {
 protected:
  json plan(const Words& more) const {
    const Outcome outcome = run(train(Words{"--dry-run", "--json"} + more));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }
  json plan_taken() const { return json::parse(read_file(out / "config.json"))["run"]; }
};

TEST_F(Memory, LargeImagesFitTheirCards) {
  fs::remove_all(data);
  tools::write_shapes(data, {.count = 20, .size = {24, 24}});
  std::string codes;
  for (int c = 0; c < 12; ++c) codes += "class" + std::to_string(c) + '\n';
  write_file(data / "codes.txt", codes);
  const auto expect_fit = [&](const Words& work, int64_t limit, double extra_work) {
    const Words all =
        Words{"--arch", "resnet34", "--pretrained", "none", "--precision", "bf16"} + work;
    const json fitted = plan(all + Words{"--memory-limit", std::to_string(limit)});
    EXPECT_LE(fitted["peak_bytes"], limit - kGiB / 2);
    EXPECT_EQ(fitted["micro_batches"], 1);
    EXPECT_LE(
        fitted["flops"],
        (1 + extra_work) * plan(all + Words{"--memory-limit", "1024GiB"})["flops"].get<double>());
  };
  const Words one{"--size", "3000x6000", "--batch-size", "1"};
  expect_fit(one + Words{"--devices", "40"}, 11 * kGiB, 0.25);
  expect_fit({"--size", "1200", "--batch-size", "16", "--devices", "40"}, 20 * kGiB, 0.15);
  expect_fit(one + Words{"--devices", "40,41", "--parallel", "spatial"}, 13 * kGiB / 2, 0.25);
  expect_fit(one + Words{"--devices", "40,41,42,43", "--parallel", "spatial"}, 4 * kGiB, 0.25);
}

TEST_F(Memory, WhatARefusalSuggestsFits) {
  const Words work{"--size",         "800",    "--batch-size", "8", "--micro-batches", "1",
                   "--memory-limit", "300MiB", "--threads",    "1"};
  const Outcome refused = run(train(work));
  EXPECT_EQ(refused.status, 2);
  std::smatch ways;
  ASSERT_TRUE(std::regex_search(
      refused.err, ways,
      std::regex(R"(out of memory by .* --size (\w+), or --batch-size (\d+), or (\d+) ranks)")))
      << refused.err;
  EXPECT_FALSE(exists(out));
  for (const Words& way : {Words{"--size", ways[1]},
                           {"--batch-size", ways[2]},
                           {"--devices", device_list({}, std::stoi(ways[3]))}})
    EXPECT_LE(plan(work + way)["peak_bytes"], 300 << 20);
  EXPECT_EQ(
      run(train(work + Words{"--dry-run", "--batch-size", std::to_string(std::stoi(ways[2]) + 1)}))
          .status,
      2);
}

TEST_F(Memory, SaysWhatCannotBeDone) {
  const Words spatial{"--parallel", "spatial", "--devices", "cpu,cpu,cpu"};
  expect_refusal(train(spatial), {"40x56", "3 ranks", "at least 65"});
  expect_refusal(train(spatial + Words{"--size", "70", "--task", "restore", "--loss", "feature"}),
                 {"at least 80"});
  expect_refusal(train(spatial + Words{"--self-attention"}),
                 {"--self-attention", "--parallel spatial"});
  expect_refusal(train(spatial + Words{"--task", "classify"}),
                 {"--parallel spatial", "whole image"});
  expect_refusal(train({"--stream-tail", "1"}), {"--stream-tail", "auto or off"});
  expect_refusal(train({"--recompute", "tail"}), {"--recompute", "encoder"});

  const Outcome normed = run(train(
      {"--dry-run", "--json", "--norm", "batch", "--stream-tail", "8", "--micro-batches", "9"}));
  EXPECT_EQ(json::parse(normed.out)["strip_rows"], 0);
  EXPECT_EQ(json::parse(normed.out)["micro_batches"], 4);
  for (const char* said :
       {"not streamed: with --norm batch", "only 4 of the 9", "over 1 of them at a time"})
    EXPECT_THAT(normed.err, HasSubstr(said));
}

TEST_F(Memory, AResumedRunKeepsItsPlanIfThatFits) {
  const Words constant{"--schedule", "constant", "--threads", "1", "--resume"};
  ASSERT_EQ(run(train(constant + Words{"--micro-batches", "2", "--recompute", "encoder"})).status,
            0);
  ASSERT_EQ(run(train(constant + Words{"--epochs", "2"})).status, 0);
  const json kept = plan_taken();
  EXPECT_EQ(kept["micro_batches"], 2);
  EXPECT_EQ(kept["recomputed"], json::array({"encoder"}));

  const int64_t arena = kept["peak_bytes"].get<int64_t>() - kept["snapshot_bytes"].get<int64_t>();
  const Outcome tighter =
      run(train(constant + Words{"--epochs", "3", "--memory-limit", std::to_string(arena - 1)}));
  ASSERT_EQ(tighter.status, 0) << tighter.err;
  EXPECT_THAT(tighter.err, HasSubstr("does not fit here"));
  EXPECT_LT(plan_taken()["peak_bytes"], kept["peak_bytes"]);
}

TEST_F(Memory, PredictionStreamsToFitAndGivesTheSameLogits) {
  ASSERT_EQ(run(train({"--size", "400x320", "--epochs", "0"})).status, 0);
  const auto logits = [&](const Words& more, const std::string& said) {
    const fs::path place = folder / std::to_string(more.size() + said.size());
    const Outcome outcome = run(Words{"unet_predict", out, data / "images/0000.png", "--logits",
                                      "--threads", "1", "--devices", "cpu", "--out", place} +
                                more);
    EXPECT_THAT(outcome.err, HasSubstr(said));
    if (outcome.status != 0) return std::vector<float>();
    const std::string bytes = read_file(place / "0000.npy").substr(128);
    std::vector<float> values(bytes.size() / sizeof(float));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  };
  EXPECT_THAT(logits({"--memory-limit", "36MiB"}, "the tail in strips"),
              testing::Pointwise(testing::FloatNear(1e-4), logits({}, "")));
  EXPECT_THAT(logits({"--tile", "32", "--memory-limit", "1MiB"}, "the model alone needs"),
              testing::IsEmpty());
  EXPECT_THAT(logits({"--memory-limit", "8MiB"}, "a smaller --tile"), testing::IsEmpty());
}

class SplitImages : public Shapes, public testing::TestWithParam<Target> {
 protected:
  /// With augmentation, validation and the report's pictures.
  void expect_as_one(int ranks, const Words& work, const Words& strategy,
                     const Words& columns) const {
    if (device_list(GetParam(), ranks).empty()) GTEST_SKIP() << "it needs more GPUs";
    const auto train_on = [&](int count, const Words& more) {
      fs::path place = folder / std::to_string(count);
      const Outcome outcome =
          run(train(work + more +
                    Words{"--devices", device_list(GetParam(), count), "--precision", "fp32",
                          "--parallel", "spatial", "--steps-per-epoch", "2", "--batch-size", "2",
                          "--lr", "1e-5", "--out", place}));
      EXPECT_EQ(outcome.status, 0) << outcome.err;
      return place;
    };
    const fs::path one = train_on(1, {});
    const fs::path many = train_on(ranks, strategy);
    for (const std::string& name : Words{"train_loss", "valid_loss"} + columns) {
      const double want = column(one / "history.csv", name).at(0);
      EXPECT_NEAR(column(many / "history.csv", name).at(0), want,
                  (name.ends_with("loss") ? 2e-5 : 1e-3) * want)
          << name;
    }
    const auto pictures = [](const fs::path& place) {
      return std::ranges::count_if(split(read_file(place / "report.html"), '<'),
                                   [](const std::string& tag) { return tag.starts_with("img"); });
    };
    EXPECT_GT(pictures(one), 0);
    EXPECT_EQ(pictures(many), pictures(one));
  }
};
UNET_TEST_ON(SplitImages, fp32_targets());

TEST_P(SplitImages, FourRanksSegmentAsOneDoes) {
  expect_as_one(4, {"--size", "141x40", "--loss", "ce+dice", "--class-weights", "auto"},
                {"--stream-tail", "12"}, {"accuracy"});
}

TEST_P(SplitImages, ThreeRanksRestoreAsOneDoes) {
  fs::remove_all(data / "masks");
  fs::remove(data / "codes.txt");
  expect_as_one(3,
                {"--task", "restore", "--scale", "2", "--size", "66x40", "--resize", "squish",
                 "--augment", "flip,rotate", "--metrics", "psnr,ssim"},
                {"--recompute", "all"}, {"psnr", "ssim"});
}

}  // namespace
}  // namespace unet::test
