#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "core/file.h"
#include "tests/support/shapes.h"

namespace unet::test {
namespace {

using nlohmann::json;

class Presets : public Shapes, public testing::Test {
 protected:
  /// The options of a run of the tiny network, as they were resolved.
  json options_of(const Words& more) const {
    std::filesystem::remove_all(out);
    const Outcome outcome = run(train(more));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(read_file(out / "config.json"))["options"];
  }

  std::string plan(const Words& more) const {
    const Outcome outcome = run(Words{"unet_train", data, "--dry-run", "--devices", "cpu"} + more);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }
};

TEST_F(Presets, FastaiIsTheDefault) {
  EXPECT_EQ(plan({"--preset", "fastai"}), plan({}));
  EXPECT_THAT(plan({}), testing::Not(HasSubstr("preset ")));
}

TEST_F(Presets, ArePrintedAsTheOptionsThatMakeTheSamePlan) {
  for (const std::string name : {"fast", "accurate"}) {
    const std::string printed = plan({"--preset", name});
    const std::string line = printed.substr(0, printed.find('\n'));
    ASSERT_THAT(line, testing::StartsWith("preset    " + name + ": --arch convnext"));
    EXPECT_EQ(line + '\n' + plan(split(line.substr(line.find("--")), ' ')), printed);
  }
}

TEST_F(Presets, GiveWayToAnOptionWhereverItStandsEvenIfThatIsTheUsualDefault) {
  const json options = options_of({"--loss", "ce", "--preset", "fast", "--decoder", "fastai",
                                   "--class-weights", "equal", "--clip-grad", "0"});
  EXPECT_EQ(options["arch"], "tiny");
  EXPECT_EQ(options["loss"], "ce");
  EXPECT_EQ(options["decoder"], "fastai");
  EXPECT_EQ(options["class-weights"], "equal");
  EXPECT_EQ(options["clip-grad"], nullptr);
  EXPECT_EQ(options["augment"], "flip");
}

TEST_F(Presets, GiveWayToOptionsThatTheyWouldContradict) {
  EXPECT_EQ(options_of({"--preset", "fast", "--blur"})["decoder"], "fastai");
  EXPECT_EQ(options_of({"--preset", "fast", "--no-augment"})["augment"], "none");
  for (const Words& more : {Words{"--schedule", "fine-tune"}, Words{"--freeze-epochs", "1"}})
    EXPECT_THAT(plan(Words{"--preset", "fast"} + more), HasSubstr("fine-tune: 1 frozen"));
  EXPECT_THAT(plan({"--preset", "fast", "--pretrained", "none"}), testing::Not(HasSubstr("--lr")));
}

TEST_F(Presets, MonitorTheForegroundsDiceWhereThereIsOne) {
  EXPECT_EQ(options_of({"--preset", "fast"})["monitor"], "foreground_dice");
  EXPECT_EQ(column(out / "history.csv", "foreground_dice").size(), 1);
  EXPECT_EQ(options_of({"--preset", "fast", "--metrics", "accuracy"})["monitor"], "valid_loss");
  EXPECT_EQ(options_of({"--preset", "fast", "--valid-pct", "0"})["monitor"], "train_loss");
}

TEST_F(Presets, AreComparedOnResumingByWhatTheySet) {
  ASSERT_EQ(run(train({"--preset", "fast"})).status, 0);
  expect_refusal(train({"--resume", "--epochs", "2"}), {"--decoder", "smp in the checkpoint"});
  EXPECT_EQ(run(train({"--preset", "fast", "--resume"})).status, 0);
}

TEST_F(Presets, ChooseOnlyTheNetworkForRestoring) {
  const Outcome outcome = run({"unet_train", data / "images", "--task", "restore", "--scale", "2",
                               "--preset", "fast", "--dry-run", "--devices", "cpu"});
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("fast: --arch resnet18 --decoder smp\n"), HasSubstr("l1 loss")))
      << outcome.err;
}

}  // namespace
}  // namespace unet::test
