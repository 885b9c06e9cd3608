#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "core/file.h"
#include "core/random.h"
#include "nn/train/checkpoint/checkpoint.h"
#include "tests/support/ranks.h"
#include "tests/support/shapes.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;

class Resume : public Shapes, public testing::Test {
 protected:
  Words endless(const Words& more) const {
    return train({"--epochs", "100000", "--resume"}) + more;
  }
  RunState state() const { return Checkpoint(out / "checkpoint.safetensors").record().state; }
};

class ResumeOn : public Shapes, public testing::TestWithParam<Target> {};
UNET_TEST_ON(ResumeOn, [] {
  std::vector<Target> targets = fp16_targets();  // There, the loss scale is part of the state.
  targets.emplace_back();
  return targets;
}());

TEST_P(ResumeOn, KilledAgainAndAgainItEndsWithTheSameBits) {
  const bool gpu = GetParam().device.gpu.has_value();
  const std::string devices = device_list(GetParam(), 2);
  if (devices.empty()) GTEST_SKIP() << "it needs two GPUs";
  const Words command =
      train({"--devices", devices, "--precision", std::string(name_of(GetParam().precision)),
             "--schedule", "fine-tune", "--size", "32", "--epochs", gpu ? "1" : "12",
             "--steps-per-epoch", gpu ? "3" : "5", "--checkpoint-every", "2", "--resume"});
  const fs::path calm = folder / "calm";
  ASSERT_EQ(run(command + Words{"--out", calm}).status, 0);

  // Each attempt lives until it has replaced the checkpoint, and a random moment longer.
  const fs::path checkpoint = out / "checkpoint.safetensors";
  for (int attempt = 0; attempt < (gpu ? 2 : 20); ++attempt) {
    const auto stamp = [&] {
      return exists(checkpoint) ? last_write_time(checkpoint) : fs::file_time_type();
    };
    const auto before = stamp();
    Tool tool(command);
    eventually([&] { return stamp() != before || !is_alive(tool.pid()); });
    std::this_thread::sleep_for(std::chrono::microseconds(Random(attempt).bits(0) % 30'000));
  }
  ASSERT_EQ(run(command).status, 0);

  for (const char* name : {"model.safetensors", "best.safetensors"})
    EXPECT_TRUE(read_file(out / name) == read_file(calm / name)) << name;
  for (const char* name : {"epoch", "train_loss", "valid_loss", "dice"}) {
    EXPECT_EQ(column(out / "history.csv", name), column(calm / "history.csv", name));
  }
  EXPECT_EQ(count_files(out), 8);
}

TEST_F(Resume, ASignalToAnyRankSavesAndStops) {
  int64_t steps_done = 0;
  for (const int signal : {SIGTERM, SIGUSR1, SIGINT}) {
    Tool tool(endless({"--devices", "cpu,cpu", "--steps-per-epoch", "1000"}));
    ASSERT_TRUE(eventually([&] { return tool.output().find("train_loss") != std::string::npos; }));
    kill(signal == SIGUSR1 ? children_of(tool.pid()).at(0) : tool.pid(), signal);
    const Outcome outcome = tool.wait();
    EXPECT_EQ(outcome.status, 128 + signal) << outcome.err;
    EXPECT_GT(state().epoch.steps, std::exchange(steps_done, state().epoch.steps));
  }
}

TEST_F(Resume, ATimeLimitSavesAndStopsAndOtherRanksCanGoOn) {
  const Words command = train({"--resume", "--sync-bn", "--epochs", "2", "--lr", "1e-4"});
  ASSERT_EQ(run(command + Words{"--out", folder / "calm"}).status, 0);
  for (const char* devices : {"cpu,cpu", "cpu", "cpu,cpu,cpu"}) {
    const Outcome outcome = run(command + Words{"--devices", devices, "--time-limit", "0.001"});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("stopped by --time-limit"));
  }
  EXPECT_EQ(std::tuple(state().epochs_done(), state().epoch.steps), std::tuple(0, 2));
  ASSERT_EQ(run(command).status, 0);
  EXPECT_NEAR(column(out / "history.csv", "valid_loss").at(1),
              column(folder / "calm/history.csv", "valid_loss").at(1), 1e-3);
}

TEST_F(Resume, WhatWouldChangeTheResultIsRefusedByName) {
  ASSERT_EQ(run(train({"--epochs", "2"})).status, 0);
  const Words again = train({"--epochs", "2", "--resume"});
  for (const Words& change : std::vector<Words>{{"--lr", "0.5"},
                                                {"--seed", "1"},
                                                {"--batch-size", "2"},
                                                {"--size", "32"},
                                                {"--epochs", "1"},
                                                {"--ignore", "disc"},
                                                {"--valid-pct", "0.5"},
                                                {"--augment", "flip"},
                                                {"--resize", "pad"},
                                                {"--bands", "1"},
                                                {"--class-weights", "auto"},
                                                {"--no-shuffle"}}) {
    expect_refusal(again + change, {"cannot resume", change[0]});
  }
  fs::rename(data / "masks/0002.png", folder / "kept.png");
  fs::copy(data / "masks/0003.png", data / "masks/0002.png");
  expect_refusal(again, {"mask of 0002.png"});
  fs::remove(data / "images/0002.png");
  fs::remove(data / "masks/0002.png");
  expect_refusal(again, {"0002.png is missing"});
}

TEST_F(Resume, AFinishedRunIsLeftAloneWhereverItMovesUntilItGetsMoreEpochs) {
  ASSERT_EQ(run(train({})).status, 0);
  fs::rename(data, folder / "moved");
  data = folder / "moved";
  const auto stamps = [&] {
    std::map<fs::path, fs::file_time_type> times;
    for (const auto& entry : fs::directory_iterator(out)) times[entry] = entry.last_write_time();
    return times;
  };
  const auto before = stamps();
  EXPECT_EQ(run(train({"--resume", "--lr", "1e-3", "--size", "40x56", "--threads", "1"})).status,
            0);
  EXPECT_TRUE(stamps() == before);

  EXPECT_THAT(run(train({"--resume", "--epochs", "3"})).err, HasSubstr("the learning rate jumps"));
  EXPECT_THAT(column(out / "history.csv", "epoch"), ElementsAre(1, 2, 3));

  fs::remove(out / "checkpoint.safetensors");
  EXPECT_THAT(run(train({"--resume"})).err, HasSubstr("starts again"));
  EXPECT_EQ(epoch_of(out / "earlier/model.safetensors"), 3);
}

TEST_F(Resume, EarlyStoppingEndsEachPhaseAndOutlivesARestart) {
  const Words command =
      train({"--devices", "cpu,cpu", "--schedule", "fine-tune", "--freeze-epochs", "9", "--epochs",
             "9", "--patience", "2", "--min-delta", "100", "--monitor", "dice", "--resume"});
  for (int step = 0; step < 5; ++step) run(command + Words{"--time-limit", "0.001"});
  for (int twice = 0; twice < 2; ++twice) ASSERT_EQ(run(command).status, 0);
  const std::vector<double> dice = column(out / "history.csv", "dice");
  EXPECT_EQ(dice.size(), 6U);
  EXPECT_EQ(epoch_of(out / "best.safetensors"), std::ranges::max_element(dice) - dice.begin() + 1);
}

TEST_F(Resume, ADamagedCheckpointIsRefused) {
  ASSERT_EQ(run(train({})).status, 0);
  const std::string whole = read_file(out / "checkpoint.safetensors");
  for (const size_t at : {whole.size() / 2, whole.find("phase_epochs") + 15}) {
    std::string altered = whole;
    altered[at] ^= 1;
    write_file(out / "checkpoint.safetensors", altered);
    expect_refusal(train({"--resume"}), {"checkpoint.safetensors", "altered"});
  }
  write_file(out / "checkpoint.safetensors", whole.substr(0, whole.size() - 1));
  expect_refusal(train({"--resume"}), {"checkpoint.safetensors", "truncated"});
}

TEST_F(Resume, OneRunAFolderAndAFailedWriteSparesTheCheckpoint) {
  write_file(out / ".unet-1-0.tmp", "left by a killed run");
  Tool first(endless({}));
  ASSERT_TRUE(eventually([&] { return exists(out / "model.safetensors"); }));
  EXPECT_FALSE(exists(out / ".unet-1-0.tmp"));
  expect_refusal(endless({}), {"another run"});

  const rlimit one_megabyte{1 << 20, 1 << 20};
  ASSERT_EQ(prlimit(first.pid(), RLIMIT_FSIZE, &one_megabyte, nullptr), 0);
  const Outcome outcome = first.wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write in " + out.string()));
  EXPECT_GE(state().epochs_done(), 1);
}

}  // namespace

}  // namespace unet::test
