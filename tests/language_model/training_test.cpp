#include <algorithm>
#include <cmath>
#include <csignal>

#include "nn/weights/safetensors.h"
#include "tests/language_model/runs.h"
#include "tests/support/ranks.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;
using testing::DoubleNear;
using testing::Pointwise;

/// Over all tensors, the largest of ‖got − want‖ / ‖want − start‖.
double worst_error(const fs::path& got_file, const fs::path& want_file,
                   const fs::path& start_file) {
  const SafetensorsReader got(got_file), want(want_file), start(start_file);
  EXPECT_EQ(got.entries().size(), want.entries().size());
  const auto distance = [&](const SafetensorsReader& other, const std::string& key) {
    const std::vector<float> a = want.read_floats(key), b = other.read_floats(key);
    double sum = 0;
    for (size_t i = 0; i < a.size(); ++i) sum += std::pow(a[i] - b.at(i), 2);
    return std::sqrt(sum);
  };
  double worst = 0;
  for (const auto& [key, entry] : want.entries())
    worst = std::max(worst, distance(got, key) / distance(start, key));
  return worst;
}

void expect_same_losses(const fs::path& got, const fs::path& want, double tolerance) {
  for (const char* name : {"train_loss", "valid_loss"}) {
    EXPECT_THAT(column(got / "history.csv", name),
                Pointwise(DoubleNear(tolerance), column(want / "history.csv", name)))
        << name;
  }
}

/// record.py has made the stored results, with the options that it has put beside them.
class LanguageModelAsFastai : public LanguageRuns, public testing::TestWithParam<Target> {
 protected:
  void check(const std::string& name) {
    const fs::path stored = fs::canonical("/proc/self/exe").parent_path() / "fastai" / name;
    const Words command =
        Words{"language_model", "train", stored, "--out", folder / "run", "--threads", "1"} +
        Words{"--init", stored / "../start", "--devices", device_list(GetParam(), 1)} +
        Words{"--precision", std::string(name_of(GetParam().precision))} +
        split(split(read_file(stored / "options.txt"), '\n')[0], ' ');
    succeed(command);
    succeed(command + Words{"--epochs", "0", "--freeze-epochs", "0", "--out", folder / "start"});

    EXPECT_EQ(read_file(folder / "run/vocab.txt"), read_file(stored / "vocab.txt"));
    const bool exact = GetParam().precision == Precision::kFp32;
    expect_same_losses(folder / "run", stored, exact ? 2e-6 : 2e-3);
    // Adam divides by the gradient's size, so the errors of 16 bits show in the small ones.
    EXPECT_LT(worst_error(folder / "run/model.safetensors", stored / "model.safetensors",
                          folder / "start/model.safetensors"),
              exact ? 1e-4 : 0.05);
  }
};
UNET_TEST_ON(LanguageModelAsFastai, dtype_targets());

TEST_P(LanguageModelAsFastai, WithoutDropout) { check("plain"); }
TEST_P(LanguageModelAsFastai, WithTheSameMasksInAllFiveDropouts) { check("dropout"); }
TEST_P(LanguageModelAsFastai, FineTunedOnANewVocabulary) { check("fine-tune"); }

class LanguageModelRanks : public LanguageRuns, public testing::TestWithParam<Target> {
 protected:
  void SetUp() override {
    if (device_list(GetParam(), 3).empty()) GTEST_SKIP() << "it needs three GPUs";
  }
  Words on(int ranks, const std::string& out, const Words& more = {}) const {
    return train(out,
                 Words{"--devices", device_list(GetParam(), ranks), "--precision", "fp32"} + more);
  }
  void expect_as_one_rank(const std::string& out, const std::string& one) const {
    expect_same_losses(folder / out, folder / one, 2e-6);
    EXPECT_LT(worst_error(folder / out / "model.safetensors", folder / one / "model.safetensors",
                          folder / "start/model.safetensors"),
              1e-4);
  }
  /// Ends a run by that signal, once it has a checkpoint after so many epochs. Returns its status.
  int interrupt(const Words& command, const std::string& out, const std::string& epochs,
                int signal) const {
    Tool tool(command);
    const fs::path file = folder / out / "checkpoint.safetensors";
    EXPECT_TRUE(eventually([&] {
      return exists(file) && SafetensorsReader(file).metadata().at("progress.epoch") >= epochs;
    }));
    const std::vector<pid_t> others = children_of(tool.pid());
    kill(tool.pid(), signal);
    EXPECT_TRUE(eventually([&] { return std::ranges::none_of(others, is_alive); }));
    return tool.wait().status;
  }
};
UNET_TEST_ON(LanguageModelRanks, fp32_targets());

// Seven batches of five rows, the last one token long. Neither two ranks nor three divide those.
TEST_P(LanguageModelRanks, TwoAndThreeAgreeWithOneUnderDropout) {
  succeed(train("start", {"--epochs", "0"}));
  for (const int ranks : {1, 2, 3}) succeed(on(ranks, std::to_string(ranks)));
  expect_as_one_rank("2", "1");
  expect_as_one_rank("3", "1");

  const Words two_rows{"--batch-size", "2", "--seq-len", "70"};  // One rank has none.
  succeed(on(1, "one", two_rows));
  succeed(on(3, "three", two_rows));
  expect_as_one_rank("three", "one");
}

TEST_P(LanguageModelRanks, AKilledRunResumesToTheSameBits) {
  fs::remove(text / "train.txt");
  for (int i = 0; i < 4; ++i)
    write_file(text / "train" / (std::to_string(i) + ".txt"), words(99, i));
  succeed(train("start", {"--epochs", "0"}));
  const Words common = split("--freeze-epochs 1 --epochs 2 --seq-len 7 --resume --init", ' ') +
                       Words{folder / "start"};
  const Words saving = common + Words{"--checkpoint-every", "1"};
  succeed(on(2, "whole", common));

  EXPECT_EQ(interrupt(on(2, "killed", saving), "killed", "0", SIGKILL), -SIGKILL);
  fs::copy(folder / "killed", folder / "moved");
  EXPECT_EQ(interrupt(on(2, "killed", saving), "killed", "1", SIGTERM), 128 + SIGTERM);
  EXPECT_THAT(run(on(2, "killed", common)).err, HasSubstr("resuming after"));
  EXPECT_TRUE(read_file(folder / "killed/model.safetensors") ==
              read_file(folder / "whole/model.safetensors"));
  expect_same_losses(folder / "killed", folder / "whole", 0);

  succeed(on(3, "moved", common));
  expect_as_one_rank("moved", "whole");
}

}  // namespace
}  // namespace unet::test
