#include <sys/wait.h>

#include <cstdlib>

#include "core/file.h"
#include "core/format.h"
#include "core/json.h"
#include "tests/support/images.h"
#include "tests/support/shapes.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;

class Faults : public Shapes, public testing::Test {
 protected:
  /// The exit status of a tool, with a shell's words before and after it.
  int in_shell(const std::string& before, Words command, const std::string& after) const {
    command[0] =
        fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "bin" / command[0];
    std::ranges::transform(command, command.begin(), shell_word);
    const std::string line = fmt::format("{} {} {} 2>{}", before, joined(command, " "), after,
                                         shell_word(folder / "errors"));
    return WEXITSTATUS(std::system(line.c_str()));  // NOLINT(bugprone-command-processor)
  }
  std::string errors() const { return read_file(folder / "errors"); }
};

TEST_F(Faults, AResultThatCannotBePrintedIsAFailureButCostsNoModel) {
  for (const char* output : {">/dev/full", ">&-"}) {
    for (const Words& more : {Words{"--dry-run", "--json"}, {"--help"}, {"--resume"}}) {
      EXPECT_EQ(in_shell("", train(more), output), 1) << more[0] << output;
      EXPECT_THAT(errors(), HasSubstr("cannot write to standard output"));
    }
  }
  EXPECT_TRUE(exists(out / "model.safetensors"));
}

TEST_F(Faults, ARunThatCouldNotBeSavedDoesNotTrain) {
  EXPECT_EQ(in_shell("ulimit -f 2000;", train({"--steps-per-epoch", "1000000"}), ">/dev/null"), 1);
  EXPECT_THAT(errors(), AllOf(HasSubstr("cannot write in"), HasSubstr("another --out")));
}

TEST_F(Faults, AValidationSetWithNothingToScoreIsSetAside) {
  write_file(data / "masks/0000.png", png({{40, 56}}, std::string(size_t{40} * 56, '\xFF')));
  write_file(data / "valid.txt", "0000.png");
  EXPECT_EQ(run(train({"--patience", "2"})).status, 2);
  const Outcome outcome = run(train({}));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("warning: the validation masks"));
  EXPECT_THAT(outcome.out, HasSubstr("the best train_loss"));
  EXPECT_THAT(run({"unet_eval", out, data, "--devices", "cpu"}).err, HasSubstr("nothing to score"));
}

TEST_F(Faults, TheSnapshotIsCountedAndGivesWayToALimit) {
  const auto plan = [&](const Words& more) {
    return parse_json(
        run(train(Words{"--dry-run", "--json", "--epochs", "2", "--batch-size", "1"} + more)).out);
  };
  const Json roomy = plan({});
  const int64_t snapshot = roomy["snapshot_bytes"];
  EXPECT_GE(snapshot, 12 * roomy["parameters"].get<int64_t>());
  const std::string arena = std::to_string(roomy["peak_bytes"].get<int64_t>() - snapshot);
  const Json tight = plan({"--memory-limit", arena});
  EXPECT_EQ(tight["snapshot_bytes"], 0);
  EXPECT_EQ(tight["flops"], roomy["flops"]);

  ASSERT_EQ(run(train({"--epochs", "2", "--batch-size", "1", "--memory-limit", arena, "--out",
                       folder / "tight"}))
                .status,
            0);
  ASSERT_EQ(run(train({"--epochs", "2", "--batch-size", "1"})).status, 0);
  EXPECT_TRUE(read_file(out / "best.safetensors") == read_file(folder / "tight/best.safetensors"));
}

}  // namespace
}  // namespace unet::test
