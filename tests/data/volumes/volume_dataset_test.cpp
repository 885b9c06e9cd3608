#include "data/volumes/volume_dataset.h"

#include <gtest/gtest.h>

#include "core/error.h"
#include "core/format.h"
#include "data/volumes/volume_file.h"
#include "tests/data/volumes/recorded.h"
#include "tests/support/files.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;
using testing::IsEmpty;

class VolumeSet : public testing::Test {
 protected:
  /// A row of voxels. It is NRRD whatever its name, since formats are told by content.
  void put(const std::string& name, const std::vector<uint8_t>& voxels = {0, 1, 1, 0},
           double spacing = 1) const {
    const std::string header = fmt::format(
        "NRRD0004\ntype: uchar\ndimension: 3\nsizes: {} 1 1\nspacings: {} 1 1\nencoding: raw\n\n",
        voxels.size(), spacing);
    write(name, header + std::string(voxels.begin(), voxels.end()));
  }
  void write(const fs::path& name, const std::string& text) const {
    AtomicFile file((folder / name).parent_path());
    file.write(text);
    file.commit(name.filename(), false);
  }
  void put_all(std::initializer_list<const char*> names) const {
    for (const char* name : names) put(name);
  }
  /// c0, c1 and so on, in images/ and masks/.
  void put_cases(int count) const {
    for (int i = 0; i < count; ++i) {
      put(fmt::format("images/c{}.nrrd", i), {1, 2, 3, static_cast<uint8_t>(i)});
      put(fmt::format("masks/c{}.nrrd", i));
    }
  }
  void describe(const std::string& channels, const std::string& rest) const {
    write("dataset.json", fmt::format(R"({{"channel_names": {{{}}}, {}}})", channels, rest));
  }

  data::VolumeDataset find(data::DataOptions options = {}, bool by_share = false) {
    if (options.images.empty()) options.root = folder.path();
    options.cache.folder = cache.path();
    warnings.clear();
    const Notice warn = [&](const std::string& text) { warnings += text + '\n'; };
    data::VolumeDataset dataset = data::find_volume_dataset(options, by_share, 0, warn);
    dataset.survey = data::survey_cases(dataset, options, 2, warn);
    return dataset;
  }
  /// The training cases, a bar, and the validation cases.
  std::string split(const data::DataOptions& options = {}, bool by_share = false) {
    const data::VolumeDataset dataset = find(options, by_share);
    std::string text;
    for (const int64_t index : dataset.train) text += dataset.cases[index].name + ' ';
    text += '|';
    for (const int64_t index : dataset.valid) text += ' ' + dataset.cases[index].name;
    return text;
  }
  std::string names(const data::DataOptions& options = {}) {
    std::string text;
    for (const data::VolumeCase& one : find(options).cases)
      text += fmt::format("{}:{} ", one.name, one.images.size());
    return text;
  }
  /// All causes, a line each.
  std::string refusal(const data::DataOptions& options = {}) {
    return message_of<InputError>([&] {
      try {
        find(options);
      } catch (const BadFiles& bad) {
        throw InputError("{}", joined(bad.causes(), "\n"));
      }
    });
  }
  bool names_volumes() const { return data::names_volumes({.root = folder.path()}); }

  static constexpr const char* kTwoLabels = R"("labels": {"background": 0, "organ": 1})";
  TempFolder folder;
  TempFolder cache;
  std::string warnings;
};

TEST_F(VolumeSet, TakesNnUNetsLayoutWithRegionsAndAnIgnoreLabel) {
  describe(R"("0": "T1", "1": "CT")", R"("numTraining": 2, "file_ending": ".nrrd",
      "labels": {"background": 0, "whole": [1, 2], "core": 2, "ignore": 3}, "regions_class_order": [1, 2])");
  for (const std::string name : {"a", "b_1"}) {
    put("imagesTr/" + name + "_0000.nrrd", {0, 4, 8, 0, 0}, 0.5);
    put("imagesTr/" + name + "_0001.nrrd", {0, 0, 6, 9, 0}, 0.5);
    put("labelsTr/" + name + ".nrrd", {0, 1, 2, 3, 1}, 0.5);
  }
  put_all({"imagesTs/c_0000.nrrd", "imagesTr/._a_0000.nrrd"});
  EXPECT_TRUE(names_volumes());
  EXPECT_EQ(names(), "a:2 b_1:2 ");
  EXPECT_THAT(warnings, IsEmpty());

  const data::VolumeSurvey survey = find().survey;
  EXPECT_THAT(survey.channel_names, ElementsAre("T1", "CT"));
  EXPECT_EQ(survey.labels.ignore, 3);
  EXPECT_EQ(survey.labels.outputs(), 2);
  EXPECT_THAT(std::span(survey.label_voxels).first(5), ElementsAre(2, 4, 2, 2, 0));
  EXPECT_EQ(survey.fingerprint.cases[0].crop[2], (Interval{1, 4}));
  EXPECT_EQ(survey.fingerprint.cases[0].spacing, (Spacing{1, 1, 0.5}));
  EXPECT_EQ(survey.fingerprint.channels[1].mean, 5);  // Without the label outside the crop.
  EXPECT_EQ(Json(parse_cbor(dump_cbor(survey)).get<data::VolumeSurvey>()), Json(survey));
}

TEST_F(VolumeSet, TakesTheDecathlonsListAndItsChannelsInOneFile) {
  for (const char* name : {"a", "b", "stray"}) {
    write(fmt::format("imagesTr/{}.nii.gz", name),
          read_file(recorded_path("files/channels.nii.gz")));
    const auto grid = data::read_volume_header(folder / "imagesTr/a.nii.gz");
    data::write_mask(folder / fmt::format("labelsTr/{}.nii.gz", name), LabelVolume(grid.size, 1),
                     grid);
  }
  write("dataset.json",
        R"({"modality": {"0": "T2", "1": "ADC"}, "labels": {"0": "background", "1": "PZ"},
      "training": [{"image": "./imagesTr/b.nii.gz", "label": "./labelsTr/b.nii.gz"},
                   {"image": "./imagesTr/a.nii.gz", "label": "./labelsTr/a.nii.gz"}]})");
  EXPECT_EQ(names(), "a:1 b:1 ");
  EXPECT_THAT(warnings, HasSubstr("stray.nii.gz is not listed"));
  EXPECT_EQ(find().read_scan(1).channels.size(), 2U);
  EXPECT_EQ(find().survey.labels.classes[1].name, "PZ");
}

TEST_F(VolumeSet, TakesNnUNetsTableOfFiles) {
  put_all({"x/one.nrrd", "x/two.nrrd", "y/truth.nrrd"});
  describe(R"("0": "a", "1": "b")", kTwoLabels + std::string(R"(, "dataset":
      {"p": {"images": ["x/one.nrrd", "x/two.nrrd"], "label": "y/truth.nrrd"}})"));
  EXPECT_EQ(names(), "p:2 ");
}

TEST_F(VolumeSet, TellsCasesNumbersFromChannelsByTheMasks) {
  put_all({"images/s_0000.nii.gz", "images/s_0001.nii.gz", "masks/s_0000.nii.gz",
           "masks/s_0001_seg.nii"});
  EXPECT_EQ(names(), "s_0000:1 s_0001:1 ");
  fs::remove_all(folder / "masks");
  put("masks/s.nii.gz");
  EXPECT_EQ(names(), "s:2 ");
}

TEST_F(VolumeSet, PairsOtherNamesByARule) {
  put_all({"images/a1_ct.nii.gz", "images/b2_ct.nii.gz", "labels/a1-label.nrrd",
           "labels/b2-label.nrrd"});
  EXPECT_EQ(names(), "a1_ct:1 b2_ct:1 ");
  fs::remove_all(folder / "images");
  fs::remove_all(folder / "labels");
  put_all({"p1/imaging.nii.gz", "p1/truth.nii.gz", "p2/imaging.nii.gz", "p2/truth.nii.gz"});
  EXPECT_TRUE(names_volumes());
  EXPECT_EQ(names({.labels = {.pair = "*/imaging.nii.gz:*/truth.nii.gz"}}),
            "p1/imaging:1 p2/imaging:1 ");
}

TEST_F(VolumeSet, LeavesSetsOfImagesAlone) {
  put_all({"images/a.png", "masks/a.png", "original/a.nii.gz", "original/b.nii.gz", "atlas.nii"});
  EXPECT_FALSE(names_volumes());
  fs::remove_all(folder / "images");
  write("images/a_0000.tif", read_file(recorded_path("files/stack_0000.tif")));
  EXPECT_FALSE(names_volumes());
  describe(R"("0": "EM")", kTwoLabels);
  EXPECT_TRUE(names_volumes());
  EXPECT_FALSE(data::names_volumes({.root = folder / "absent"}));
}

TEST_F(VolumeSet, ReportsEveryBadCaseByName) {
  describe(R"("0": "T1", "1": "T2")", kTwoLabels);
  for (const std::string name : {"good", "grid", "label", "unlabelled", "cut", "first", "second"})
    put_all({("imagesTr/" + name + "_0000.nrrd").c_str(),
             ("imagesTr/" + name + "_0001.nrrd").c_str(), ("labelsTr/" + name + ".nrrd").c_str()});
  put("labelsTr/grid.nrrd", {0, 1, 1, 0}, 2);
  put("labelsTr/label.nrrd", {0, 1, 2, 0});
  for (const char* name :
       {"labelsTr/unlabelled.nrrd", "imagesTr/first_0000.nrrd", "imagesTr/second_0001.nrrd"})
    fs::remove(folder / name);
  fs::resize_file(folder / "imagesTr/cut_0001.nrrd",
                  fs::file_size(folder / "imagesTr/cut_0001.nrrd") - 1);
  EXPECT_THAT(refusal(), AllOf(HasSubstr("labelsTr/grid.nrrd: it is not on the grid"),
                               HasSubstr("label.nrrd: it holds 2"),
                               HasSubstr("unlabelled_0000.nrrd: it has no mask"),
                               HasSubstr("cut_0001.nrrd: truncated"),
                               HasSubstr("first_0000.nrrd: this channel is missing"),
                               HasSubstr("second has 1 channel"), testing::Not(HasSubstr("good"))));
}

TEST_F(VolumeSet, TakesScansWithoutMasksAsTold) {
  put_cases(3);
  fs::remove(folder / "masks/c1.nrrd");
  EXPECT_EQ(names({.labels = {.missing_masks = MissingMasks::kSkip}}), "c0:1 c2:1 ");
  EXPECT_THAT(find({.labels = {.missing_masks = MissingMasks::kBackground}}).read_mask(1).values,
              ElementsAre(0, 0, 0, 0));
}

TEST_F(VolumeSet, ReadsLabelsOffTheMasksOrTheCodes) {
  put_cases(2);
  put("masks/c1.nrrd", {0, 255, 0, 0});
  EXPECT_THAT(find().read_mask(1).values, ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(warnings, HasSubstr("c1.nrrd holds 255"));
  EXPECT_EQ(find({.ignore = {"255"}}).survey.labels.ignore, 2);

  put("masks/c1.nrrd", {0, 255, 3, 0});
  EXPECT_THAT(find().read_mask(1).values, ElementsAre(0, 4, 3, 0));
  EXPECT_THAT(warnings, AllOf(HasSubstr("has the label 2"), HasSubstr("which is ignored")));
  write("codes.txt", "air\nbone\nfat\n");
  EXPECT_THAT(refusal(), HasSubstr("c1.nrrd: it holds 3"));
  write("codes.txt", "air\nbone\nfat\nunsure\n");
  const VolumeLabels labels = find({.ignore = {"unsure"}}).survey.labels;
  EXPECT_EQ(labels.classes.back().name, "fat");
  EXPECT_EQ(labels.ignore, 3);
  EXPECT_THAT(refusal({.ignore = {"bone"}}), HasSubstr("the highest"));

  fs::remove(folder / "codes.txt");
  put("masks/c1.nrrd", {0, 128, 0, 0});
  EXPECT_THAT(refusal(), HasSubstr("0, 1, 128"));
  for (const char* name : {"masks/c0.nrrd", "masks/c1.nrrd"}) put(name, {0, 0, 0, 0});
  EXPECT_THAT(refusal(), HasSubstr("nothing but background"));
}

TEST_F(VolumeSet, SplitsByTheFirstRuleThatApplies) {
  put_cases(5);
  const std::vector<int64_t> folds = recorded("folds.json")[0];
  const auto validating = [&](int64_t fold) {
    return std::ranges::find(folds, fold) - folds.begin();
  };
  EXPECT_THAT(find().valid, ElementsAre(validating(0)));
  EXPECT_THAT(find({.fold = 3}).valid, ElementsAre(validating(3)));
  EXPECT_THAT(refusal({.fold = 5}), HasSubstr("0 to 4"));
  EXPECT_THAT(refusal({.folds = 6}), HasSubstr("there are 5"));
  EXPECT_EQ(find({.valid_share = 0.4}, true).valid.size(), 2U);
  EXPECT_EQ(split({.valid_share = 0}, true), "c0 c1 c2 c3 c4 |");

  write("splits_final.json",
        "\xEF\xBB\xBF"
        R"([{"train": ["c1", "c0"], "val": ["c4", "c2"]},
                                 {"train": ["c0"], "val": ["c9"]}])");
  EXPECT_EQ(split(), "c0 c1 | c2 c4");
  EXPECT_THAT(warnings, HasSubstr("leaves out 1 cases, such as c3"));
  EXPECT_THAT(refusal({.fold = 1}), HasSubstr("it lists c9"));
  EXPECT_THAT(refusal({.folds = 5}), HasSubstr("it has 2 folds"));
  EXPECT_THAT(refusal({.group = "c"}), HasSubstr("on both sides"));

  write("valid.txt", "images\\C1_0000.nrrd\r\nc3\r\n");
  EXPECT_EQ(split({}, true), "c0 c2 c4 | c1 c3");
  EXPECT_EQ(split({.fold = 0}), "c0 c1 | c2 c4");
  write("splits_final.json", R"({"train": []})");
  EXPECT_THAT(refusal({.fold = 0}), HasSubstr("splits_final.json: it must list the folds"));
}

TEST_F(VolumeSet, KeepsAFixedValidationSetAndGroups) {
  put_all({"train/images/p1_a.nii.gz", "train/images/p1_b.nii.gz", "train/images/p2_a.nii.gz",
           "train/masks/p1_a.nii.gz", "train/masks/p1_b.nii.gz", "train/masks/p2_a.nii.gz",
           "val/images/p2_a.nii.gz", "val/masks/p2_a.nii.gz"});
  EXPECT_EQ(split(), "p1_a p1_b p2_a | valid/p2_a");
  EXPECT_THAT(split({.folds = 2, .fold = 0, .group = "p[0-9]"}),
              testing::AnyOf("p1_a p1_b | p2_a valid/p2_a", "p2_a valid/p2_a | p1_a p1_b"));
}

TEST_F(VolumeSet, DoesNotValidateOnWhatTrainedTheEarlierModel) {
  put_cases(4);
  write("valid.txt", "c2\nc3\n");
  EXPECT_EQ(split({.earlier = {.trained = {find().survey.checksums[2]}}}), "c0 c1 c2 | c3");
  const auto validated = [](const data::Item& item) { return item.name == "c3"; };
  EXPECT_EQ(split({.earlier = {.validated = validated, .is_this_run = true}}), "c0 c1 c2 | c3");
}

TEST_F(VolumeSet, SurveysALargeCaseAgainOnlyIfItHasChanged) {
  std::vector<uint8_t> voxels(1 << 20, 1);
  put("masks/a.nrrd", voxels);
  voxels[0] = 0;
  voxels[9] = 200;
  put("images/a.nrrd", voxels);
  const Json first = find().survey;
  EXPECT_GT(count_files(cache.path()), 0);
  EXPECT_EQ(Json(find().survey), first);
  voxels[9] = 100;
  put("images/a.nrrd", voxels);
  EXPECT_EQ(find().survey.fingerprint.channels[0].max, 100);
}

}  // namespace
}  // namespace unet::test
