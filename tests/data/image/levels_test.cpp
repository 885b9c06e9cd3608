#include <gtest/gtest.h>
#include <cmath>
#include "core/file.h"
#include "tests/support/data_folder.h"

namespace unet::test {
namespace {

using namespace std::string_literals;

/// Images of two pixels.
class Levels : public DataFolder, public testing::Test {
 protected:
  void add(const std::string& stem, const std::string& bytes) const {
    write_file(folder / ("images/" + stem + ".png"), bytes);
    put("masks/" + stem + ".png", 0, {1, 2});
  }
  void add_tiff(const std::string& stem, TiffForm form, const std::vector<double>& samples) const {
    form.size = {1, 2};
    write_tiff(folder / ("images/" + stem + ".tif"), form,
               [&](int64_t, int64_t x, int64_t band) { return samples[x * form.bands + band]; });
    put("masks/" + stem + ".png", 0, {1, 2});
  }
  static auto are(const std::vector<float>& want) {
    return testing::Pointwise(testing::FloatNear(0.01F), want);
  }
};

TEST_F(Levels, GreyPalettesAndAlphaBecomeRgb) {
  add("a", png({{1, 2}}, "\x07\x09"));
  add("b", png({{1, 2}, 8, 3, "\1\2\3\4\5\6"}, "\1\0"s));
  add("c", png({{1, 2}, 8, 6}, "\1\2\3\0\4\5\6\x80"s));
  add("d", png({{1, 2}, 2}, "\x70"));
  const data::Dataset dataset = scan();
  EXPECT_THAT(seen(dataset, 0).levels, are({7, 7, 7, 9, 9, 9}));
  EXPECT_THAT(seen(dataset, 1).levels, are({4, 5, 6, 1, 2, 3}));
  EXPECT_THAT(seen(dataset, 2).levels, are({1, 2, 3, 4, 5, 6}));
  EXPECT_THAT(seen(dataset, 3).levels, are({85, 85, 85, 255, 255, 255}));
  EXPECT_EQ(dataset.stats.normalization, Normalization::imagenet());
}

TEST_F(Levels, TwelveBitsAreScaledByTheWholeSet) {
  add("a", png({{1, 2}, 16}, "\0\0\x01\x11"s));
  add_tiff("b", {.bands = 1, .bits = 16}, {819, 3276});
  const data::Dataset dataset = scan({.bands = 1});
  EXPECT_THAT(seen(dataset, 0).levels, are({0, 17}));
  EXPECT_THAT(seen(dataset, 1).levels, are({51, 204}));
}

TEST_F(Levels, FloatsSpanTheSetsRangeWithoutNanAndNoData) {
  add_tiff("a", {.bands = 1, .bits = 32, .no_data = "-9999"}, {-9999, -10});
  add_tiff("b", {.bands = 1, .bits = 32}, {NAN, 40});
  add_tiff("c", {.bands = 1, .bits = 32}, {0, 30});
  const data::Dataset dataset = scan({.bands = 1});
  EXPECT_THAT(seen(dataset, 0).levels, are({0, 0}));
  EXPECT_THAT(seen(dataset, 1).levels, are({0, 255}));
  EXPECT_THAT(seen(dataset, 2).levels, are({51, 204}));
}

TEST_F(Levels, ManyBandsAreKeptAndNormalisedByThemselves) {
  add_tiff("a", {.bands = 5}, {0, 1, 2, 3, 51, 5, 6, 7, 8, 153});
  add_tiff("b", {.bands = 5}, {0, 1, 2, 3, 51, 5, 6, 7, 8, 153});
  const data::Dataset dataset = scan();
  EXPECT_THAT(seen(dataset, 0).levels, are({0, 1, 2, 3, 51, 5, 6, 7, 8, 153}));
  EXPECT_NEAR(dataset.stats.normalization.mean.at(4), 0.4, 1e-6);
  EXPECT_NEAR(dataset.stats.normalization.deviation.at(4), 0.2, 1e-6);
  EXPECT_THAT(seen(scan({.bands = 2}), 0).levels, are({0, 1, 5, 6}));
  EXPECT_THAT(refusal({.bands = 6}), AllOf(HasSubstr("a.tif"), HasSubstr("bands")));
  add_tiff("c", {.bands = 6}, std::vector<double>(12));
  EXPECT_THAT(refusal(),
              AllOf(HasSubstr("c.tif"), HasSubstr("bands"), testing::Not(HasSubstr("a.tif"))));
}

TEST_F(Levels, AFourthBandIsDroppedWithAWarningUnlessItIsAlpha) {
  add_tiff("a", {.bands = 4, .alpha = true}, {1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_THAT(seen(scan(), 0).levels, are({1, 2, 3, 5, 6, 7}));
  EXPECT_THAT(warnings, testing::Not(HasSubstr("fourth")));
  add_tiff("a", {.bands = 4}, {1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_EQ(scan().stats.format.bands, 3);
  EXPECT_THAT(warnings, AllOf(HasSubstr("a.tif"), HasSubstr("fourth")));
}

}  // namespace
}  // namespace unet::test
