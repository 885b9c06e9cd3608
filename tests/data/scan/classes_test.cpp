#include <gtest/gtest.h>
#include "core/file.h"
#include "tests/support/data_folder.h"

namespace unet::test {
namespace {

using namespace std::string_literals;
using Words = std::vector<std::string>;

/// A set whose masks are one row each.
class Masks : public DataFolder {
 public:
  explicit Masks(const std::vector<std::string>& files, int64_t width,
                 const std::string& codes = "") {
    for (size_t i = 0; i < files.size(); ++i) {
      put("images/m" + std::to_string(i) + ".png", 0, {1, width});
      write_file(folder / ("masks/m" + std::to_string(i) + ".png"), files[i]);
    }
    if (!codes.empty()) write_file(folder / "codes.txt", codes);
  }
  static Masks of(const std::vector<int>& values, const std::string& codes = "") {
    std::string row;
    for (const int value : values) row += {static_cast<char>(value >> 8), static_cast<char>(value)};
    return Masks({png({{1, std::ssize(values)}, 16}, row)}, std::ssize(values), codes);
  }

  /// The number of classes, and then every label.
  std::vector<int> labels(const Words& ignore = {}) {
    const data::Dataset dataset = scan({.ignore = ignore});
    std::vector<int> result{static_cast<int>(dataset.stats.labelling.classes.size())};
    for (int64_t item = 0; item < dataset.size(); ++item)
      std::ranges::copy(seen(dataset, item).labels, std::back_inserter(result));
    return result;
  }
};

TEST(Classes, FollowTheRulesForValues) {
  EXPECT_THAT(Masks::of({0, 255}).labels(), ElementsAre(2, 0, 1));
  EXPECT_THAT(Masks::of({0, 255}, "a,b").labels(), ElementsAre(2, 0, 1));
  EXPECT_THAT(Masks::of({0, 255}, "a,b,c").labels(), ElementsAre(3, 0, 255));
  EXPECT_THAT(Masks::of({0, 5, 255}).labels(), ElementsAre(6, 0, 5, 255));
  EXPECT_THAT(Masks::of({0, 128, 255}).labels(), ElementsAre(3, 0, 1, 2));
  EXPECT_THAT(Masks::of({1000, 0, 300}).labels(), ElementsAre(3, 2, 0, 1));
  EXPECT_THAT(Masks::of({7, 200, 255}, "a 200\nb 7\nc 9").labels(), ElementsAre(3, 1, 0, 255));
}

TEST(Classes, ATableThatIsReadAsNamesGetsAWarning) {
  Masks set = Masks::of({0, 1}, "my classes\nsky,0\nroad,1");
  EXPECT_THAT(set.labels(), ElementsAre(3, 0, 1));
  EXPECT_THAT(set.warnings, AllOf(HasSubstr("codes.txt"), HasSubstr("'sky,0'")));
}

TEST(Classes, IgnoringKeepsTheOthersNumbers) {
  EXPECT_THAT(Masks::of({0, 1, 2}, "a,b,c").labels({"b"}), ElementsAre(3, 0, 255, 2));
  EXPECT_THAT(Masks::of({0, 1, 9}, "a,b").labels({"9"}), ElementsAre(2, 0, 1, 255));
  EXPECT_THAT(Masks::of({0, 3, 250}).labels({"250"}), ElementsAre(4, 0, 3, 255));
  EXPECT_THAT(Masks::of({0}, "a,b").refusal({.ignore = {"c"}}), HasSubstr("a, b"));
}

TEST(Classes, ColoursAreNumberedOrLookedUp) {
  const std::string rgb = png({{1, 3}, 8, 2}, "\x09\0\0\0\x09\0\0\0\x09"s);
  EXPECT_THAT(Masks({rgb}, 3).labels(), ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(Masks({rgb}, 3, "9 0 0 a\n0 0 9 b\n0 9 0 c").labels(), ElementsAre(3, 0, 2, 1));
  EXPECT_THAT(Masks({rgb}, 3, "a,b,c").refusal(), AllOf(HasSubstr("m0.png"), HasSubstr("codes")));
  EXPECT_THAT(Masks({png({{1, 2}, 8, 2}, "\0\0\0\3\3\3"s)}, 2).labels(), ElementsAre(4, 0, 3));
}

TEST(Classes, PalettesGiveIndicesUnlessTheyDisagree) {
  const std::string first = png({{1, 2}, 8, 3, "zzyabc"}, "\0\1"s);
  EXPECT_THAT(Masks({first, first}, 2).labels(), ElementsAre(2, 0, 1, 0, 1));
  EXPECT_THAT(Masks({first, png({{1, 2}, 8, 3, "abczzy"}, "\0\1"s)}, 2).labels(),
              ElementsAre(2, 1, 0, 0, 1));
}

TEST(Classes, AlphaAndSingleBitsCanBeTheValue) {
  EXPECT_THAT(Masks({png({{1, 2}, 8, 6}, "abc\0abc\xFF"s)}, 2).labels(), ElementsAre(2, 0, 1));
  EXPECT_THAT(Masks({png({{1, 2}, 8, 4}, "\2\0\1\xFF"s)}, 2).labels(), ElementsAre(3, 2, 1));
  EXPECT_THAT(Masks({png({{1, 2}, 1}, "\x80"), png({{1, 2}}, "\0\xFF"s)}, 2).labels(),
              ElementsAre(2, 1, 0, 0, 1));
}

TEST(Classes, SoftEdgesAreCutAt128UnlessAThirdClassFillsASquare) {
  DataFolder set;
  const auto edge = [](int64_t /*y*/, int64_t x, int64_t /*band*/) {
    return std::clamp(static_cast<double>(10 * (x - 30)), 0.0, 255.0);
  };
  set.put("images/a.png", 0, {8, 90});
  set.put_png("masks/a.png", {8, 90}, 1, edge);
  const std::vector<uint8_t> labels = DataFolder::seen(set.scan(), 0).labels;
  EXPECT_EQ(std::ranges::find(labels, 1) - labels.begin(), 43);
  EXPECT_THAT(set.warnings, AllOf(HasSubstr("a.png"), HasSubstr("soft")));
  set.put_png("masks/a.png", {8, 90}, 1,
              [&](int64_t y, int64_t x, int64_t c) { return x < 8 ? 100 : edge(y, x, c); });
  EXPECT_THAT(set.refusal(), AllOf(HasSubstr("a.png"), HasSubstr("blended")));
}

TEST(Classes, WhatCannotBeLabelsIsRefused) {
  EXPECT_THAT(Masks::of({0, 2}, "a,b").refusal(),
              AllOf(HasSubstr("m0.png"), HasSubstr("value 2"), HasSubstr("codes")));
  std::vector<int> many(300);
  for (int i = 0; i < 300; ++i) many[i] = 1000 + i;
  EXPECT_THAT(Masks::of(many).refusal(), AllOf(HasSubstr("m0.png"), HasSubstr("classes")));
  EXPECT_THAT(Masks({jpeg({{1, 16}, 1}, std::string(8, 1).append(8, 60))}, 16).refusal(),
              AllOf(HasSubstr("m0.png"), HasSubstr("JPEG")));
}

TEST(Classes, ASmallerMaskIsScaledAndAnErasedClassIsWarnedOf) {
  DataFolder set;
  set.put("images/a.png", 0, {2, 4});
  set.put_png("masks/a.png", {1, 2}, 1, [](int64_t, int64_t x, int64_t) { return x; });
  EXPECT_THAT(DataFolder::seen(set.scan(), 0).labels, ElementsAre(0, 0, 1, 1, 0, 0, 1, 1));
  EXPECT_THAT(set.warnings, AllOf(HasSubstr("a.png"), HasSubstr("scaled")));

  set.put("images/a.png", 0, {40, 40});
  set.put_png("masks/a.png", {40, 40}, 1, [](int64_t y, int64_t x, int64_t) { return y + x == 0; });
  EXPECT_THAT(set.scan().stats.class_pixels, ElementsAre(1599, 1));
  EXPECT_THAT(set.warnings, testing::Not(HasSubstr("erases")));
  set.scan({.size = Extent{8, 8}});
  EXPECT_THAT(set.warnings, HasSubstr("erases the class 1"));
}

}  // namespace
}  // namespace unet::test
