#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "core/file.h"
#include "tests/support/ranks.h"
#include "tests/support/shapes.h"

namespace unet::test {
namespace {

using nlohmann::json;

class Traffic : public Shapes, public testing::Test {};

TEST_F(Traffic, IsAtMost5200BytesAPixelOutsideTheProductsIn500Launches) {
  std::filesystem::remove_all(data);
  tools::write_shapes(data, {.count = 16, .size = {24, 24}});
  std::string codes;
  for (int c = 0; c < 12; ++c) codes += "class" + std::to_string(c) + '\n';
  write_file(data / "codes.txt", codes);
  const Outcome outcome =
      run({"unet_train", data, "--dry-run", "--json", "--pretrained", "none", "--size", "800",
           "--valid-pct", "0", "--devices", "40", "--memory-limit", "80GiB"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const json plan = json::parse(outcome.out);
  ASSERT_GE(plan["train_items"], 16);
  EXPECT_LE(plan["kernel_bytes"], int64_t{5200} * 16 * 800 * 800);
  EXPECT_LE(plan["launches"], 500);
}

class Speed : public Shapes, public testing::TestWithParam<Target> {
 protected:
  /// The weights after eight steps.
  std::string trained(const Words& more) const {
    std::filesystem::remove_all(out);
    const Outcome outcome = run(train(Words{"--epochs", "1", "--steps-per-epoch", "8"} + more));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    printed = outcome.out;
    return read_file(out / "model.safetensors");
  }

  mutable std::string printed;
};
UNET_TEST_ON(Speed, fp32_targets());

TEST_P(Speed, AProfileAccountsForAllOfAStepAndChangesNothing) {
  const Words device{"--devices", device_list(GetParam(), 1)};
  const std::string plain = trained(device);
  EXPECT_FALSE(exists(out / "trace.json"));
  EXPECT_TRUE(trained(device + Words{"--profile"}) == plain);
  EXPECT_THAT(printed, AllOf(HasSubstr("over 7 of them"), HasSubstr("conv 3x3, weight gradient"),
                             HasSubstr("join, backward"), HasSubstr("Adam")));
  double percent = 0;
  for (const std::string& word : split(printed, ' ')) {
    if (word.find('%') != std::string::npos) percent += std::stod(word);
  }
  EXPECT_NEAR(percent, 100, 1.5);

  // Perfetto drops a span that overlaps the end of another.
  std::vector<double> ends;
  int64_t step_flops = 0;
  int64_t conv_flops = 0;
  const json trace = json::parse(read_file(out / "trace.json"));
  for (const json& event : trace["traceEvents"]) {
    const double start = event["ts"];
    const double end = start + event["dur"].get<double>();
    while (!ends.empty() && ends.back() <= start) ends.pop_back();
    EXPECT_TRUE(ends.empty() || end <= ends.back());
    ends.push_back(end);
    const std::string name = event["name"];
    if (name == "step") step_flops += event["args"]["flops"].get<int64_t>();
    if (name.starts_with("conv ") || name == "head with cross_entropy")
      conv_flops += event["args"]["flops"].get<int64_t>();
  }
  const json plan = json::parse(run(train(device + Words{"--dry-run", "--json"})).out);
  EXPECT_EQ(step_flops, 7 * plan["flops"].get<int64_t>());
  EXPECT_EQ(conv_flops, step_flops);
}

TEST_P(Speed, CompressedGradientsChangeTheLossOnlyByTheirRounding) {
  const std::string two = device_list(GetParam(), 2);
  if (two.empty()) GTEST_SKIP() << "it takes two GPUs";
  const Words options{"--devices", two, "--sync-bn", "--lr", "1e-4"};
  const std::string plain = trained(options);
  const double loss = column(out / "history.csv", "train_loss").at(0);
  EXPECT_TRUE(trained(options + Words{"--compress-gradients"}) != plain);
  EXPECT_NEAR(column(out / "history.csv", "train_loss").at(0), loss, 0.01 * loss);
}

TEST_P(Speed, ReplayedCollectivesGiveTheEagerBits) {
  const std::string two = device_list(GetParam(), 2);
  if (!GetParam().device.gpu || two.empty()) GTEST_SKIP() << "it takes two GPUs";
  for (const Words& way :
       {Words{"--sync-bn"}, Words{"--parallel", "spatial", "--size", "64", "--stream-tail", "16",
                                  "--recompute", "all"}}) {
    const Words options = Words{"--devices", two} + way;
    EXPECT_TRUE(trained(options) == trained(options + Words{"--no-graph"})) << way[0];
  }
}

}  // namespace

}  // namespace unet::test
