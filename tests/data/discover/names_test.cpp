#include "core/file.h"
#include "tests/support/data_folder.h"

namespace unet::test {
namespace {

constexpr const char* kTyped = "caf\xC3\xA9";
constexpr const char* kOnMac = "cafe\xCC\x81";

class Names : public DataFolder, public testing::Test {
 protected:
  std::string typed = kTyped;
  std::string on_mac = kOnMac;
};

TEST_F(Names, OfMasksListsAndClassesMatchInEitherUnicodeForm) {
  put_item("a.png", 0);
  put("images/" + on_mac + ".png");
  put("masks/" + typed + ".png", 1);
  put_item("b.png", 2);
  write_file(folder / "valid.txt", typed);
  write_file(folder / "codes.txt", "sky\nroad\n" + on_mac);
  const data::Dataset dataset = scan({.ignore = {typed}});
  EXPECT_THAT(names(dataset.valid), ElementsAre(on_mac + ".png"));
  EXPECT_TRUE(dataset.stats.labelling.classes.at(2).ignored);
}

TEST_F(Names, OfClassFoldersAndInALabelsFileDoToo) {
  put("train/" + on_mac + "/" + on_mac + ".png");
  put("train/tea/a.png");
  put("valid/" + typed + "/b.png");
  EXPECT_THAT(scan({.task = TaskKind::kClassify}).codes.names, ElementsAre(on_mac, "tea"));
  write_file(folder / "labels.csv", typed + ".png," + typed + "\na.png,x\nb.png," + on_mac + "\n");
  const data::Dataset listed = scan({.task = TaskKind::kClassify});
  EXPECT_EQ(listed.size(), 3);
  EXPECT_EQ(listed.codes.names.size(), 2U);
}

TEST_F(Names, OfClassFoldersThatAreNotTextNeverMerge) {
  put("\xEA\xEE\xF2/a.png");
  put("dog/a.png");
  EXPECT_EQ(scan({.task = TaskKind::kClassify}).codes.names.size(), 2U);
  put("\xE1\xFB\xEA/a.png");
  EXPECT_THAT(refusal({.task = TaskKind::kClassify}),
              AllOf(HasSubstr("\\xea\\xee"), HasSubstr("UTF-8")));
}

}  // namespace
}  // namespace unet::test
