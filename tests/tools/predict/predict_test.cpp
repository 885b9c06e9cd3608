#include <gtest/gtest.h>
#include <cstring>
#include <nlohmann/json.hpp>
#include "core/file.h"
#include "data/decode/open.h"
#include "nn/weights/safetensors.h"
#include "tests/support/images.h"
#include "tests/support/ranks.h"
#include "tests/support/shapes.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::vector<float> read_npy(const fs::path& path) {
  const std::string bytes = read_file(path);
  const size_t start = bytes.find('\n') + 1;
  std::vector<float> values((bytes.size() - start) / 4);
  std::memcpy(values.data(), &bytes[start], 4 * values.size());
  return values;
}

class Predict : public Shapes {
 protected:
  void make_model(const Words& more = {}) const {
    const Outcome outcome =
        run(train({"--out", model, "--steps-per-epoch", "6", "--lr", "3e-3"}) + more);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }
  Words predict(const Words& more) const {
    return Words{"unet_predict", model, "--devices", "cpu", "--out", out} + more;
  }
  json evaluate(const Words& more) const {
    const Outcome outcome = run(Words{"unet_eval", model, "--devices", "cpu", "--json"} + more);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }
  /// Rewrites each mask's file from its labels.
  void rewrite_masks(const std::function<std::string(const std::vector<int>&)>& file_of) const {
    for (const auto& entry : fs::directory_iterator(data / "masks"))
      write_file(entry, file_of(samples_of(entry)));
  }

  fs::path model = folder / "model";
};

class Predicting : public Predict, public testing::Test {};
class PredictingOn : public Predict, public testing::TestWithParam<Target> {};
UNET_TEST_ON(PredictingOn, fp32_targets());

TEST_P(PredictingOn, TilesScoreTheSameOnOneDeviceAndOnTwo) {
  const std::string two = device_list(GetParam(), 2);
  const std::string one = GetParam().device.name();
  make_model({"--devices", one, "--resize", "tile", "--size", "32", "--class-weights", "auto",
              "--steps-per-epoch", "2"});
  const json alone = evaluate({data, "--devices", one, "--tta"});
  EXPECT_EQ(alone["images"], 2);
  EXPECT_EQ(alone, evaluate({data, "--devices", two.empty() ? one + "," + one : two, "--tta"}));
}

TEST_F(Predicting, EveryOutputAgreesWithTheMaskInEveryMode) {
  for (const std::string mode : {"squish", "crop", "pad", "tile"}) {
    SCOPED_TRACE(mode);
    model = folder / mode;
    make_model({"--resize", mode, "--size", "32"});
    ASSERT_EQ(run(predict({data / "images", "--overlay", "--probabilities", "--logits",
                           "--batch-size", "3", "--devices", "cpu,cpu"}))
                  .status,
              0);
    EXPECT_EQ(count_files(out), 40);
    EXPECT_THAT(read_file(out / "0007.npy"), HasSubstr(mode == "tile"   ? "(4, 40, 56)"
                                                       : mode == "crop" ? "(4, 32, 45)"
                                                                        : "(4, 32, 32)"));
    const std::vector<int> mask = samples_of(out / "0007.png");
    const std::vector<int> image = samples_of(data / "images/0007.png");
    const std::vector<int> overlay = samples_of(out / "0007.overlay.png");
    const std::vector<float> chances = read_npy(out / "0007.probabilities.npy");
    ASSERT_EQ(chances.size(), 4 * mask.size());
    for (size_t i = 0, plane = mask.size(); i < plane; ++i) {
      const std::array all{chances[i], chances[plane + i], chances[2 * plane + i],
                           chances[3 * plane + i]};
      ASSERT_NEAR(all[0] + all[1] + all[2] + all[3], 1, 1e-5);
      ASSERT_EQ(all[mask[i]], std::ranges::max(all));
      ASSERT_EQ(overlay[3 * i + 2], mask[i] == 0 ? image[3 * i + 2] : image[3 * i + 2] / 2);
    }
  }
}

TEST_F(Predicting, EvalCountsWhatPredictWritesAtTheMasksOwnSize) {
  write_file(data / "codes.txt", "background\n=1+1\n<script>, \"x\"\ntriangle\n");
  make_model({"--size", "32", "--ignore", "triangle"});
  ASSERT_EQ(run(predict({data / "images"})).status, 0);
  std::vector<std::vector<int>> want(4, std::vector<int>(4));
  for (const auto& entry : fs::directory_iterator(data / "masks")) {
    const std::vector<int> guess = samples_of(out / entry.path().filename());
    for (size_t i = 0; const int truth : samples_of(entry))
      want[truth][guess[i++]] += truth == 3 ? 0 : 4;
  }
  rewrite_masks([](const std::vector<int>& labels) {
    std::string doubled;
    for (int i = 0; i < 80 * 112; ++i)
      doubled += static_cast<char>(labels[i / 224 * 56 + i % 112 / 2]);
    return png({{80, 112}}, doubled);
  });
  const json got = evaluate({"--images", data / "images", "--targets", data / "masks", "--metrics",
                             "iou:=1+1", "--csv", folder / "scores.csv"});
  EXPECT_EQ(got["confusion"], json(want));
  const double right = want[0][0];
  EXPECT_DOUBLE_EQ(got["classes"][0]["recall"],
                   right / (right + want[0][1] + want[0][2] + want[0][3]));
  EXPECT_DOUBLE_EQ(got["classes"][0]["precision"], right / (right + want[1][0] + want[2][0]));
  EXPECT_EQ(got["iou:=1+1"], got["classes"][1]["iou"]);
  EXPECT_THAT(read_file(folder / "scores.csv"),
              AllOf(HasSubstr("\n'=1+1,"), HasSubstr("\n\"<script>, \"\"x\"\"\",")));
}

TEST_F(Predicting, EvalFindsTheRunsValidationItemsThoughTheSetHasGrown) {
  make_model({"--seed", "7", "--valid-pct", "0.3"});
  for (const char* kind : {"images", "masks"})
    fs::copy(data / kind / "0001.png", data / kind / "00.png");
  const json valid = evaluate({data});
  EXPECT_EQ(valid["images"], 3);
  EXPECT_NEAR(valid["accuracy"], column(model / "history.csv", "accuracy").back(), 1e-3);
  EXPECT_EQ(evaluate({data, "--split", "train"})["images"], 8);

  write_file(data / "masks/00.png", png({{40, 56}}, std::string(2240, 9)));
  const Outcome outcome =
      run({"unet_eval", model, data, "--split", "all", "--devices", "cpu", "--json"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("00.png"), HasSubstr("value 9")));
  EXPECT_EQ(json::parse(outcome.out)["images"], 10);
}

TEST_F(Predicting, MasksCanHaveTheUsersOwnColours) {
  rewrite_masks([](const std::vector<int>& labels) {
    std::string rgb;
    for (const int label : labels) rgb += {static_cast<char>(10 * label), 7, 9};
    return png({{40, 56}, 8, 2}, rgb);
  });
  fs::remove(data / "codes.txt");
  make_model();
  ASSERT_EQ(run(predict({data / "images/0000.png"})).status, 0);
  std::vector<int> want;
  for (const int label : samples_of(out / "0000.png")) want.insert(want.end(), {10 * label, 7, 9});
  ASSERT_EQ(run(predict({data / "images/0000.png", "--mask-values"})).status, 0);
  EXPECT_EQ(samples_of(out / "0000.png"), want);
}

TEST_F(Predicting, AnExportedEncoderServesMoreBandsAndAGeoTiffKeepsItsPlace) {
  make_model();
  const fs::path encoder = folder / "encoder.safetensors";
  ASSERT_EQ(run({"unet_export", model, "--encoder", encoder}).status, 0);
  expect_refusal({"unet_export", model, "--encoder", model / "model.safetensors"}, {"overwrite"});
  const std::vector<float> stem = SafetensorsReader(encoder).read_floats("conv1.weight");
  EXPECT_EQ(stem, SafetensorsReader(model / "model.safetensors").read_floats("layers.0.0.weight"));

  const std::vector<double> place{0, 0, 0, 500'000, 4'649'776, 0};
  for (int i = 0; i < 10; ++i) {
    const fs::path image = data / ("images/000" + std::to_string(i) + ".png");
    fs::remove(image);
    write_tiff(fs::path(image).replace_extension(".tif"),
               {.size = {40, 56}, .bands = 5, .bits = 16, .tie_point = place},
               [](int64_t y, int64_t x, int64_t band) { return 3 * y * band + 20 * x; });
  }
  model = folder / "five";
  make_model({"--pretrained", encoder, "--freeze"});
  const std::vector<float> wider =
      SafetensorsReader(model / "model.safetensors").read_floats("layers.0.0.weight");
  EXPECT_EQ(wider.at(size_t{6} * 49), stem.at(size_t{4} * 49));  // Filter 1, band 1.

  ASSERT_EQ(run(predict({data / "images/0000.tif"})).status, 0);
  EXPECT_EQ(tie_point_of(out / "0000.tif"), place);
  EXPECT_EQ(samples_of(out / "0000.tif"), samples_of(out / "0000.png"));
  expect_refusal(predict({data / "images/0000.tif", "--out", data / "images"}),
                 {"0000.tif", "overwrite"});
  EXPECT_THAT(run(predict({data / "masks/0000.png"})).err, HasSubstr("band"));
}

TEST_F(Predicting, NothingIsOverwrittenAndBadFilesDoNotStopTheRest) {
  make_model({"--epochs", "0"});
  expect_refusal(predict({data / "images", "--out", data / "images"}), {"overwrite"});
  expect_refusal(predict({data / "images", data / "masks"}), {"both be written"});
  fs::copy(data / "images/0001.png", folder / "0001.overlay.png");
  expect_refusal(predict({data / "images", folder / "0001.overlay.png", "--overlay"}),
                 {"both be written"});
  write_file(data / "images/0003.png", "");
  fs::resize_file(data / "images/0005.png", fs::file_size(data / "images/0005.png") - 30);
  for (const Words& more : {Words{}, Words{"--tile", "32"}}) {
    const Outcome outcome = run(predict({data / "images", folder / "gone.jpg"}) + more);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr("0003.png"), HasSubstr("0005.png"), HasSubstr("gone.jpg")));
    EXPECT_EQ(count_files(out), 8);
  }
}

}  // namespace
}  // namespace unet::test
