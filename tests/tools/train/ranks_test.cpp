#include <fmt/core.h>

#include <cmath>
#include <csignal>
#include <iostream>

#include "core/file.h"
#include "dist/socket.h"
#include "nn/weights/safetensors.h"
#include "tests/support/images.h"
#include "tests/support/ranks.h"
#include "tests/support/shapes.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;

/// The lines of a failed run that say why.
Words errors_in(const std::string& text) {
  Words lines = split(text, '\n');
  std::erase_if(lines, [](const std::string& line) { return !line.starts_with("error"); });
  return lines;
}

class ManyRanks : public Shapes, public testing::TestWithParam<Target> {};
UNET_TEST_ON(ManyRanks, fp32_targets());

TEST_P(ManyRanks, ThreeAndFourAgreeWithOne) {
  if (device_list(GetParam(), 4).empty()) GTEST_SKIP() << "it needs four GPUs";
  for (int i = 0; i < 10; ++i) {  // From none of an image's pixels are ignored to all of them.
    const fs::path path = data / fmt::format("masks/{:04}.png", i);
    std::vector<int> labels = samples_of(path);
    std::fill_n(labels.begin(), labels.size() * (i % 4) / 3, 255);
    write_file(path, png({{40, 56}}, {labels.begin(), labels.end()}));
  }
  // Batches of 5 and 3, so that a rank has no image, and 2 validation items.
  const auto train_on = [&](int count) {
    fs::path place = folder / std::to_string(count);
    const Outcome outcome =
        run(train({"--devices", device_list(GetParam(), count), "--precision", "fp32", "--sync-bn",
                   "--batch-size", "5", "--no-shuffle", "--lr", "1e-5", "--schedule", "fine-tune",
                   "--size", "40", "--metrics", "accuracy,iou:background", "--out", place}));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return place;
  };
  ASSERT_EQ(run(train({"--epochs", "0"})).status, 0);
  const SafetensorsReader start(out / "model.safetensors");
  const fs::path one = train_on(1);
  const SafetensorsReader want(one / "model.safetensors");

  for (const int count : {3, 4}) {
    const fs::path many = train_on(count);
    for (const char* name : {"train_loss", "valid_loss", "accuracy", "iou:background"}) {
      const double tolerance = std::string(name).ends_with("loss") ? 1e-5 : 2e-3;  // Two pixels.
      EXPECT_THAT(
          column(many / "history.csv", name),
          testing::Pointwise(testing::DoubleNear(tolerance), column(one / "history.csv", name)));
    }
    const SafetensorsReader got(many / "model.safetensors");
    double worst = 0;
    for (const auto& [key, entry] : want.entries()) {
      if (entry.dtype != "F32") continue;
      const std::vector<float> a = start.read_floats(key), b = want.read_floats(key),
                               c = got.read_floats(key);
      double moved = 0;
      double error = 0;
      for (size_t i = 0; i < a.size(); ++i) {
        moved += std::pow(b[i] - a[i], 2);
        error += std::pow(c[i] - b[i], 2);
      }
      worst = std::max(worst, std::sqrt(error / moved));
    }
    std::cout << count << " ranks: the worst tensor is off by " << worst << " of its move\n";
    EXPECT_LT(worst, 0.15);  // As in the comparison with fastai: rounding flips a few ReLUs.
  }
}

TEST_P(ManyRanks, TheDoctorFindsThemSound) {
  const std::string devices = device_list(GetParam(), 2);
  const Outcome outcome = run({"unet_doctor", "--devices", devices.empty() ? "0" : devices});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("Gloo"), HasSubstr("ok      a training step"),
                                 HasSubstr("ok      an all-reduce")));
}

class Failures : public Shapes, public testing::Test {
 protected:
  /// Sends a signal to one of three ranks in mid-run, and returns how the run ended.
  Outcome disturb(int rank, int signal) {
    fs::remove_all(out);
    Tool tool(train({"--devices", "cpu,cpu,cpu", "--epochs", "100000", "--timeout", "3"}));
    EXPECT_TRUE(eventually([&] { return exists(out / "model.safetensors"); }));
    std::vector<pid_t> ranks = children_of(tool.pid());
    ranks.insert(ranks.begin(), tool.pid());
    kill(ranks.at(rank), signal);
    EXPECT_TRUE(eventually([&] { return std::ranges::none_of(ranks, is_alive); }));
    return tool.wait();
  }

  /// Two ranks as a launcher would start them. Returns rank 0's outcome.
  Outcome launch(const std::function<Words(int)>& variables, const Words& only_rank_1 = {}) const {
    Tool second(train({"--timeout", "30"}) + only_rank_1, variables(1));
    Outcome first = run(train({"--timeout", "30"}), variables(0));
    const Outcome other = second.wait();
    EXPECT_EQ(other.status, first.status);
    EXPECT_EQ(other.out + other.err, "");
    return first;
  }

  const std::string port = std::to_string(dist::Socket::listen_tcp(0).port());
  const std::function<Words(int)> by_hand = [this](int rank) {
    return Words{fmt::format("RANK={}", rank), "WORLD_SIZE=2", "MASTER_ADDR=127.0.0.1",
                 "MASTER_PORT=" + port};
  };
};

TEST_F(Failures, ADeadOrStoppedRankEndsAllWithOneMessage) {
  for (const int signal : {SIGKILL, SIGSTOP}) {
    for (const int rank : {0, 2}) {
      const Outcome outcome = disturb(rank, signal);
      EXPECT_EQ(outcome.status, rank == 0 && signal == SIGKILL ? -SIGKILL : 1);
      EXPECT_THAT(errors_in(outcome.err), ElementsAre(HasSubstr(fmt::format("rank {} ", rank))));
    }
  }
}

TEST_F(Failures, AFileThatGoesBadIsNamedWithItsRank) {
  Tool tool(
      train({"--devices", "cpu,cpu", "--epochs", "100000", "--no-shuffle", "--valid-pct", "0"}));
  ASSERT_TRUE(eventually([&] { return exists(out / "model.safetensors"); }));
  write_file(data / "images/0003.png", "");
  const Outcome outcome = tool.wait();
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(errors_in(outcome.err),
              ElementsAre(AllOf(HasSubstr("rank 1: "), HasSubstr("0003.png"), HasSubstr("empty"))));
  fs::remove_all(out);
  expect_refusal(train({"--devices", "cpu,cpu"}), {"rank 0: ", "0003.png"});
}

TEST_F(Failures, RanksThatDifferSaySoAtTheStart) {
  EXPECT_THAT(launch(by_hand, {"--wd", "0.5"}).err,
              HasSubstr("rank 1: the ranks differ: --wd is 0.5 here, but 0.01 on rank 0"));

  fs::copy(data / "masks", folder / "masks");
  fs::copy(data / "masks/0001.png", folder / "masks/0007.png",
           fs::copy_options::overwrite_existing);
  const Outcome outcome =
      launch(by_hand, {"--images", data / "images", "--targets", folder / "masks"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("mask of 0007.png"));
  EXPECT_FALSE(exists(out));
}

TEST_F(Failures, NoneUnderSlurmsVariablesAndTheBitsAreThoseOfOurOwnLaunch) {
  const Outcome outcome = launch([&](int rank) {
    return Words{fmt::format("SLURM_PROCID={}", rank),
                 "SLURM_LOCALID=0",
                 "SLURM_STEP_NUM_TASKS=2",
                 "SLURM_STEP_NUM_NODES=2",
                 "SLURM_STEP_NODELIST=127.0.0.[1-2]",
                 "SLURM_JOB_ID=1",
                 "MASTER_PORT=" + port};
  });
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("warning"), HasSubstr("--sync-bn")));
  ASSERT_EQ(run(train({"--devices", "cpu,cpu", "--out", folder / "own"})).status, 0);
  EXPECT_TRUE(read_file(out / "model.safetensors") == read_file(folder / "own/model.safetensors"));
}

}  // namespace

}  // namespace unet::test
