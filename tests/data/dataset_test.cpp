#include <gtest/gtest.h>
#include "core/file.h"
#include "tests/support/data_folder.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;

class Scan : public DataFolder, public testing::Test {
 protected:
  void put_all(std::initializer_list<const char*> files) const {
    for (const char* name : files) put(name);
  }
  /// The training items, a bar, and the validation items.
  std::string split() {
    const data::Dataset dataset = scan();
    std::string text;
    for (const std::string& name : names(dataset.train)) text += name + ' ';
    text += '|';
    for (const std::string& name : names(dataset.valid)) text += ' ' + name;
    return text;
  }
};

TEST_F(Scan, FindsASplitAboveTheFolders) {
  put_all({"Train/imgs/b.PNG", "Train/imgs/B.png", "Train/imgs/sub/a.png",
           "Train/labels/b_mask.png", "Train/labels/B.png", "Train/labels/sub/A.png",
           "Train/imgs/.hidden.png", "Train/imgs/__MACOSX/c.png", "Train/imgs/notes.txt",
           "Train/labels/stray.png", "val/images/v.png", "val/masks/v.png"});
  EXPECT_EQ(split(), "B.png b.PNG sub/a.png | v.png");
  EXPECT_EQ(scan().train[1].target.path.filename(), "b_mask.png");
  EXPECT_THAT(warnings, AllOf(HasSubstr("stray.png"), HasSubstr("one class")));
}

TEST_F(Scan, FindsASplitBelowTheFoldersAndFollowsLinks) {
  put_all({"images/train/a.png", "masks/train/a.png", "elsewhere/b.png", "masks/valid/b.png",
           "images/test/c.png"});
  fs::create_directory_symlink(folder / "elsewhere", folder / "images/valid");
  EXPECT_EQ(split(), "a.png | b.png");
}

TEST_F(Scan, KnowsSegNet) {
  put_all({"train/a.png", "trainannot/a.png", "val/b.png", "valannot/b.png", "test/c.png"});
  EXPECT_EQ(split(), "a.png | b.png");
}

TEST_F(Scan, KnowsPascalVoc) {
  put_all({"JPEGImages/a.jpg", "JPEGImages/b.jpg", "JPEGImages/c.jpg", "SegmentationClass/a.png",
           "SegmentationClass/b.png"});
  write_file(folder / "ImageSets/Segmentation/train.txt", "b\n");
  write_file(folder / "ImageSets/Segmentation/val.txt", "a\n");
  EXPECT_EQ(split(), "b.jpg | a.jpg");
}

TEST_F(Scan, KnowsCityscapes) {
  put_all({"leftImg8bit/train/ulm/x_leftImg8bit.png", "gtFine/train/ulm/x_gtFine_labelIds.png",
           "gtFine/train/ulm/x_gtFine_color.png"});
  EXPECT_EQ(scan().train.at(0).target.path.filename(), "x_gtFine_labelIds.png");
  put("gtFine/train/ulm/x_gtFine_labelTrainIds.png");
  EXPECT_EQ(scan().train.at(0).target.path.filename(), "x_gtFine_labelTrainIds.png");
}

TEST_F(Scan, TakesValidTxt) {
  for (const char* name : {"a.png", "b.1.png", "c d.png", "é.png"}) put_item(name);
  write_file(folder / "valid.txt",
             "\xEF\xBB\xBF"
             "b.1\r\n\r\nc d.png\r\n");
  EXPECT_EQ(split(), "a.png é.png | b.1.png c d.png");
  EXPECT_TRUE(scan({.reads_valid_list = false}).valid.empty());
}

TEST_F(Scan, AMaskWithAnImagesOwnStemIsThatImages) {
  put_all({"images/a.png", "images/a_L.png", "masks/a_P.png", "masks/a_L.png"});
  EXPECT_EQ(scan().train.at(0).target.path.filename(), "a_P.png");
  EXPECT_EQ(scan().train.at(1).target.path.filename(), "a_L.png");
}

TEST_F(Scan, SplitsByTheSeedAndSizesByTheMedian) {
  for (int i = 0; i < 20; ++i) put_item(std::to_string(i) + ".png", 0, {10 + i, 40});
  const data::DataOptions quarter{.valid_share = 0.25};
  EXPECT_EQ(scan(quarter).valid.size(), 5U);
  EXPECT_EQ(scan(quarter).train.size(), 15U);
  EXPECT_EQ(names(scan(quarter).valid), names(scan(quarter).valid));
  EXPECT_NE(names(scan(quarter).valid), names(scan(quarter, 1).valid));
  EXPECT_EQ(scan().stats.framing.size, (Extent{20, 40}));
}

TEST_F(Scan, ALargeMedianIsShrunk) {
  put_item("a.png", 0, {512, 2048});
  EXPECT_EQ(scan().stats.framing.size, (Extent{256, 1024}));
}

TEST_F(Scan, ReportsEveryBadFileAtOnce) {
  EXPECT_THAT(refusal(), HasSubstr("no images"));
  for (const char* name : {"good.png", "twice.png", "tall.png", "empty.png", "link.png"})
    put_item(name);
  put_all({"images/lone.png", "masks/twice_gt.png"});
  put("masks/tall.png", 0, {6, 4});
  write_file(folder / "images/empty.png", "");
  fs::remove(folder / "masks/link.png");
  fs::create_symlink("gone", folder / "masks/link.png");
  const std::string causes = refusal();
  EXPECT_EQ(std::ranges::count(causes, '\n'), 5) << causes;
  for (const char* cause :
       {"lone.png: it has no mask", "twice.png: it has more than one", "tall.png: [^\n]*aspect",
        "empty.png: [^\n]*empty", "link.png: [^\n]*link"})
    EXPECT_THAT(causes, testing::ContainsRegex(cause));
}

}  // namespace
}  // namespace unet::test
