#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/error.h"
#include "core/file.h"
#include "data/decode/open.h"
#include "nn/weights/safetensors.h"
#include "tests/support/images.h"
#include "tests/support/shapes.h"
#include "tests/support/target.h"
#include "tools/cli/option_kinds.h"
#include "tools/report/history.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;

class Tools : public Shapes, public testing::Test {};
class ToolsOn : public Shapes, public testing::TestWithParam<Target> {};
UNET_TEST_ON(ToolsOn, fp32_targets());

TEST_P(ToolsOn, TrainThenPredictWhatWasValidated) {
  const std::string device = GetParam().device.name();
  const Outcome trained =
      run(train({"--devices", device, "--valid-images", data / "images", "--valid-targets",
                 data / "masks", "--epochs", "3", "--steps-per-epoch", "4"}));
  ASSERT_EQ(trained.status, 0) << trained.err;
  EXPECT_THAT(trained.out, HasSubstr("valid_loss"));
  EXPECT_THAT(column(out / "history.csv", "epoch"), ElementsAre(1, 2, 3));
  const std::vector<double> losses = column(out / "history.csv", "train_loss");
  EXPECT_LT(losses[2], losses[0]);
  EXPECT_EQ(nlohmann::json::parse(read_file(out / "config.json"))["options"]["arch"], "tiny");

  write_file(folder / "more/deep/big.png", png({{70, 33}}, std::string(2310, 0)));
  const Outcome predicted =
      run({"unet_predict", out / "model.safetensors", data / "images", folder / "more", "--out",
           folder / "masks", "--logits", "--devices", device});
  ASSERT_EQ(predicted.status, 0) << predicted.err;
  EXPECT_EQ(data::read_image(folder / "masks/deep/big.png").info.extent, (Extent{70, 33}));
  const std::string logits = read_file(folder / "masks/deep/big.npy");
  EXPECT_THAT(logits, HasSubstr("'shape': (4, 40, 56)"));
  EXPECT_EQ(logits.size(), 128U + 4 * 4 * 40 * 56);

  double right = 0;
  for (const auto& entry : fs::directory_iterator(data / "masks")) {
    const std::vector<int> truth = samples_of(entry);
    const std::vector<int> guess = samples_of(folder / "masks" / entry.path().filename());
    for (size_t i = 0; i < truth.size(); ++i) right += truth[i] == guess[i] ? 1 : 0;
  }
  // A batch of one may round otherwise than a batch of four.
  EXPECT_NEAR(right / (10 * 40 * 56), column(out / "history.csv", "accuracy").back(), 2e-3);
}

TEST_P(ToolsOn, ANanStopsTheRunAndKeepsTheLastGoodModel) {
  // The cycle's first step is small enough to survive, and the rate then climbs out of range.
  const Outcome outcome =
      run(train({"--devices", GetParam().device.name(), "--valid-pct", "0", "--steps-per-epoch",
                 "1", "--epochs", "9", "--lr", "1e30", "--wd", "0"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("NaN"), HasSubstr("step 1 of epoch 2"), HasSubstr("--lr")));
  EXPECT_EQ(column(out / "history.csv", "epoch").size(), 1U);
  EXPECT_EQ(
      SafetensorsReader(out / "model.safetensors").read_integer("layers.1.num_batches_tracked"), 1);
}

TEST_F(Tools, BadInputGivesOneLineAndStatus2) {
  expect_refusal({"unet_train", folder / "nowhere", "--devices", "cpu", "--out", out},
                 {"nowhere", "no such folder"});
  expect_refusal(train({"--devices", "64"}), {"no GPU 64"});
  expect_refusal(train({"--memory-limit", "1MiB"}), {"out of memory", "1.00 MiB", "--batch-size"});
  expect_refusal(train({"--batch-size", "0"}), {"--batch-size 0"});
  expect_refusal(train({"--lr", "nan"}), {"--lr nan"});
  expect_refusal(train({"--frobnicate"}), {"--frobnicate"});
  expect_refusal(train({"--init", "gone.safetensors"}), {"gone.safetensors", "no such file"});

  expect_refusal(train({"--augment", "flip,blur"}), {"--augment", "dihedral"});
  expect_refusal(train({"--class-weights", "1,2"}), {"--class-weights", "4 classes"});
  write_file(folder / "few.txt", "a\nb\n");
  EXPECT_GT(split(run(train({"--codes", folder / "few.txt"})).err, '\n').size(), 5U);
  write_file(data / "images/0003.png", "not an image");
  expect_refusal(train({}), {"0003.png", "corrupt"});
}

TEST_F(Tools, InitTakesFittingWeightsOnly) {
  const fs::path first = folder / "first/model.safetensors";
  ASSERT_EQ(run(train({"--out", first.parent_path()})).status, 0);
  expect_refusal(train({"--out", first.parent_path()}), {"already holds a run"});
  expect_refusal(train({"--init", first, "--arch", "resnet18"}),
                 {"model.safetensors", "[16, 3, 7, 7]", "[64, 3, 7, 7]"});

  write_file(folder / "five.txt", "a,b,c,d,e");
  const Outcome outcome = run(train({"--init", first, "--freeze", "--codes", folder / "five.txt"}));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("warning"), HasSubstr("last layer")));
  const SafetensorsReader before(first);
  const SafetensorsReader after(out / "model.safetensors");
  EXPECT_EQ(after.read_floats("layers.0.0.weight"), before.read_floats("layers.0.0.weight"));
  EXPECT_NE(after.read_floats("layers.0.1.weight"), before.read_floats("layers.0.1.weight"));
  EXPECT_EQ(after.read_floats("layers.12.0.bias").size(), 5U);
}

TEST_F(Tools, ADryRunPlansForAnAbsentGpuAndDumpsTheItems) {
  write_file(folder / "twelve.txt", "a,b,c,d,e,f,g,h,i,j,k,l");
  const Outcome planned = run(train({"--dry-run", "--json", "--arch", "resnet34", "--size", "800",
                                     "--devices", "64", "--codes", folder / "twelve.txt"}),
                              {"HF_HUB_OFFLINE=1"});
  ASSERT_EQ(planned.status, 0) << planned.err;
  const auto plan = nlohmann::json::parse(planned.out);
  EXPECT_EQ(plan["train_items"], 8);
  EXPECT_EQ(plan["parameters"], 41'222'168);
  EXPECT_NEAR(plan["flops"].get<double>() / (4 * 800 * 800), 2.88e6,
              0.01e6);  // Counted on fastai's model.

  const fs::path dump = folder / "dump";
  ASSERT_EQ(run(train({"--dry-run", "--dump-items", dump, "--ignore", "background"})).status, 0);
  EXPECT_EQ(samples_of(dump / "images/0004.png"), samples_of(data / "images/0004.png"));
  std::vector<int> want = samples_of(data / "masks/0004.png");
  std::ranges::replace(want, 0, 255);
  EXPECT_EQ(samples_of(dump / "targets/0004.png"), want);
  EXPECT_EQ(std::ranges::count(read_file(dump / "valid.txt"), '\n'), 2);
  expect_refusal(train({"--dry-run", "--dump-items", data, "--epochs", "50"}), {"among the data"});
}

TEST(Options, SizesTakeTheirUsualSpellings) {
  EXPECT_EQ(tools::parse_bytes("8GiB"), int64_t{8} << 30);
  EXPECT_EQ(tools::parse_bytes("1.5 g"), int64_t{3} << 29);
  EXPECT_EQ(tools::parse_bytes("500MB"), 500'000'000);
  EXPECT_EQ(tools::parse_extent("96x128"), (Extent{96, 128}));
  for (const char* bad : {"", "-1", "0", "8x", "lots", "1e3"}) {
    EXPECT_THROW(tools::parse_bytes(bad), InputError) << bad;
    EXPECT_THROW(tools::parse_extent(bad), InputError) << bad;
  }
}

TEST(Options, DurationsTakeTheirUsualSpellings) {
  for (const char* text : {"13800", "230m", "3h50m", "3:50:00", "0.125d50m0s"})
    EXPECT_EQ(tools::parse_duration(text, 1), 13800) << text;
  for (const char* bad : {"", "3h50", "3:50", "h", "3x", "-1", "1:2:3:", "0"})
    EXPECT_THROW(tools::parse_duration(bad, 1), InputError) << bad;
}

TEST(History, AClassNameStaysOneFieldAndAbsentScoresStayEmpty) {
  tools::History history({"iou:a;\"b\""});
  history.add({.epoch = 1, .train_loss = 0.5, .seconds = 2, .images_per_second = 4});
  EXPECT_EQ(history.csv(),
            "epoch,train_loss,valid_loss,\"iou:a;\"\"b\"\"\",seconds,images_per_second\n"
            "1,0.500000000,,,2.000000,4.000000\n");
}

}  // namespace

}  // namespace unet::test
