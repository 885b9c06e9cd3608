#include "data/targets/targets.h"
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <cstring>
#include "core/error.h"
#include "core/file.h"
#include "data/discover/labels_file.h"
#include "data/image/georeference.h"
#include "data/load/loader.h"
#include "tests/support/array.h"
#include "tests/support/data_folder.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

class Classified : public DataFolder, public testing::Test {
 protected:
  /// Each item's name and class; the validation items follow a bar.
  std::string items() {
    const data::Dataset dataset = scan(classify);
    std::string text;
    for (int64_t i = 0; i < dataset.size(); ++i)
      text += (i == std::ssize(dataset.train) ? "| " : "") + dataset.item(i).name + '=' +
              std::to_string(dataset.item(i).label) + ' ';
    return text;
  }
  const data::DataOptions classify{.task = TaskKind::kClassify};
};

TEST_F(Classified, FoldersAreNumberedInByteOrder) {
  for (const char* name :
       {"ant/a.png", "Zebra/deep/a.png", "9/a.png", "10/a.png", "loose.png", ".cache/a.png"})
    put(name);
  EXPECT_EQ(items(), "10/a.png=0 9/a.png=1 Zebra/deep/a.png=2 ant/a.png=3 ");
  EXPECT_THAT(warnings, HasSubstr("loose.png"));
  put("Ant/a.png");
  items();
  EXPECT_THAT(warnings, HasSubstr("'Ant' and 'ant'"));
}

TEST_F(Classified, ASplitMayLackClassesOnEitherSide) {
  for (const char* name :
       {"train/a/x.png", "train/b/x.png", "val/b/y.png", "val/c/y.png", "test/d/z.png"})
    put(name);
  EXPECT_EQ(items(), "a/x.png=0 b/x.png=1 | b/y.png=1 c/y.png=2 ");
  EXPECT_THAT(warnings, HasSubstr("no training image has the class c"));
}

TEST_F(Classified, LabelsCsvNamesImagesByTheirLastParts) {
  for (const char* name :
       {"train/a.png", "train/b.1.png", "train/unlisted.png", "test/a.png", "x/c.png", "y/c.png"})
    put(name);
  write_file(folder / "labels.csv",
             "\xEF\xBB\xBFid;label\r\n\r\n a ;\"rust; heavy\"\r\nb.1.png;fine\r\nx/c;fine\r\n");
  EXPECT_EQ(items(), "train/a.png=1 train/b.1.png=0 x/c.png=0 ");
  write_file(folder / "labels.csv", "gone,fine\na,fine\nc,fine\na.png,other\n");
  EXPECT_THAT(refusal(classify),
              AllOf(HasSubstr("gone is not found"), HasSubstr("c fits more than one"),
                    HasSubstr("a.png has more than one label")));
}

RC_GTEST_PROP(LabelsCsv, AnyQuotedTableComesBack, ()) {
  const auto field =
      rc::gen::map(rc::gen::container<std::string>(rc::gen::elementOf(std::string("ab ,\"="))),
                   [](const std::string& middle) { return 'x' + middle + 'y'; });
  const auto rows = *rc::gen::nonEmpty(rc::gen::container<std::vector<std::vector<std::string>>>(
      rc::gen::container<std::vector<std::string>>(2, field)));
  const char separator = *rc::gen::element(',', ';', '\t');
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < 2; ++i) {
      text += '"';
      for (const char c : row[i]) text.append(c == '"' ? 2 : 1, c);
      text += {'"', i == 0 ? separator : '\n'};
    }
  }
  RC_ASSERT(data::parse_labels(text) == rows);
}

class Restored : public DataFolder, public testing::Test {
 protected:
  /// A smooth picture, at any resolution.
  void put_ramp(const std::string& name, Extent size, double pixel) const {
    put_png(name, size, 3, [=](double y, double x, double band) {
      return 10 + (y + 0.5) * pixel * (0.4 + 0.1 * band) + (x + 0.5) * pixel * 0.5 + 0.5;
    });
  }
  /// The mean difference of augmented inputs and targets, in levels.
  static double mismatch(const data::Dataset& dataset) {
    const auto context = Target{}.open();
    data::Loader loader(*context, dataset, 6);
    const data::TrainingDraws draws(dataset, data::mask_targets().default_augmentations());
    std::vector<data::Request> requests(6);
    for (int i = 0; i < 6; ++i) requests[i] = draws.request(0, Random(i));
    loader.start({1, [&](int64_t) { return requests; }, true});
    const data::Batch batch = loader.next();
    double sum = 0;
    const Array difference = add(download(batch.images), download(batch.targets), -1);
    for (const double value : difference.values) sum += std::abs(value);
    return 255 * 0.226 * sum / static_cast<double>(difference.values.size());
  }
};

TEST_F(Restored, InputsAndTargetsStayAlignedInEveryMode) {
  put_ramp("images/a.png", {50, 70}, 3);
  put_ramp("targets/a.png", {151, 212}, 1);
  for (const ResizeMode mode : {ResizeMode::kSquish, ResizeMode::kCrop, ResizeMode::kTile}) {
    for (const int64_t side : {48, 120}) {
      const data::Dataset dataset =
          scan({.size = Extent{side, side}, .resize = mode, .task = TaskKind::kRestore});
      EXPECT_EQ(dataset.stats.scale, 3);
      EXPECT_LT(mismatch(dataset), 0.5) << name_of(mode) << side;  // One input pixel is 1.5 levels.
    }
  }
  EXPECT_EQ(warnings, "");
  EXPECT_THAT(refusal({.task = TaskKind::kRestore, .scale = 2}),
              AllOf(HasSubstr("a.png"), HasSubstr("--scale")));
  EXPECT_THAT(refusal({.task = TaskKind::kRestore, .degradations = {1}}), HasSubstr("--degrade"));
}

TEST_F(Restored, InputsAreMadeOfOneFolder) {
  put_ramp("a.png", {151, 212}, 1);
  EXPECT_THAT(refusal({.task = TaskKind::kRestore}), HasSubstr("--scale"));
  const data::Dataset tiles =
      scan({.size = Extent{47, 47}, .task = TaskKind::kRestore, .scale = 2});
  EXPECT_EQ(tiles.stats.framing.mode, ResizeMode::kTile);
  EXPECT_THAT(warnings, HasSubstr("48x48"));
  EXPECT_LT(mismatch(tiles), 0.5);
  EXPECT_EQ(scan({.task = TaskKind::kRestore, .scale = 2}).stats.framing, (Framing{{75, 106}}));
  EXPECT_GT(mismatch(scan({.task = TaskKind::kRestore, .degradations = {2}})), 2);
}

TEST(Georeference, AnEnlargedImageCoversTheSameGround) {
  const auto tag = [](uint32_t number, const std::vector<double>& values) {
    return data::GeoTag{number,
                        static_cast<uint32_t>(values.size()),
                        {reinterpret_cast<const char*>(values.data()), 8 * values.size()}};
  };
  EXPECT_TRUE(
      data::enlarged({tag(33550, {10, 30, 1}), tag(33922, {1, 2, 0, 500, 600, 0}), tag(34736, {7})},
                     2) ==
      (std::vector{tag(33550, {5, 15, 1}), tag(33922, {2, 4, 0, 500, 600, 0}), tag(34736, {7})}));
}

}  // namespace
}  // namespace unet::test
