#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "core/random.h"
#include "nn/objects/matching.h"
#include "nn/objects/object_finder.h"

namespace unet::test {
namespace {

using Picture = std::vector<std::string>;
using testing::ElementsAre;
using testing::FieldsAre;

/// A digit is a class, `+` the boundary, `?` no data, and a dot the background.
ObjectMap objects_in(const Picture& picture, Decode decode = Decode::kArgmax) {
  ObjectFinder finder({std::ssize(picture), std::ssize(picture[0])}, {decode}, 4);
  for (const std::string& row : picture) {
    std::vector<Decision> decisions;
    for (const char c : row) {
      decisions.push_back(c == '.'   ? Decision{}
                          : c == '?' ? Decision{0, Decision::kNoData}
                          : c == '+' ? Decision{1, Decision::kBoundary}
                                     : Decision{static_cast<uint8_t>(c - '0'), Decision::kInside});
    }
    finder.add_rows(decisions);
  }
  return finder.finish();
}

Picture numbers_of(const ObjectMap& map) {
  Picture picture(map.extent.h);
  std::vector<uint32_t> row(map.extent.w);
  for (int64_t y = 0; y < map.extent.h; ++y) {
    map.draw_numbers(y, row);
    for (const uint32_t number : row)
      picture[y] += number == 0 ? '.' : static_cast<char>('a' + (number - 1) % 26);
  }
  return picture;
}

TEST(Objects, ABoundaryGoesToTheNearestCore) {
  const ObjectMap map = objects_in({"++++++++..+", "+11++222+.+", "++++++1++..", "..........."},
                                   Decode::kArgmaxWithBoundary);
  EXPECT_THAT(numbers_of(map),
              ElementsAre("aaaabbbb..c", "aaaabbbbb.c", "aaaabbbbb..", "..........."));
}

TEST(Objects, AnObjectOfSeveralClassesHasThatOfMostPixels) {
  EXPECT_EQ(objects_in({"1122", "3222"}, Decode::kArgmaxWithBoundary).objects.at(0).label, 2);
}

TEST(Objects, InstancesDoNotDependOnWhereTheRowsAreCut) {
  Picture picture(500, std::string(40, '+'));
  const Random random(1);
  for (int64_t i = 0; i < int64_t{500} * 40; ++i) {
    if (random.bits(i) % 1500 == 0) picture[i / 40][i % 40] = '1';
  }
  const Picture want = numbers_of(objects_in(picture, Decode::kArgmaxWithBoundary));
  picture.insert(picture.begin(), 77, std::string(40, '.'));
  const Picture got = numbers_of(objects_in(picture, Decode::kArgmaxWithBoundary));
  EXPECT_EQ(Picture(got.begin() + 77, got.end()), want);
}

TEST(Objects, RunsBeyondTheMemoryComeBackFromTheDisk) {
  Picture picture;
  for (int y = 0; y < 700; ++y) {
    std::string& row = picture.emplace_back();
    for (int x = 0; x < 1000; ++x) row += (x + y) % 2 == 0 ? '1' : '.';
  }
  const ObjectMap map = objects_in(picture);
  ASSERT_EQ(map.objects.size(), 1);
  for (std::string& row : picture) std::ranges::replace(row, '1', 'a');
  EXPECT_EQ(numbers_of(map), picture);
}

TEST(Objects, MatchingNeedsOneClassAndHalfTheUnion) {
  std::vector<ObjectCounts> counts(3);
  match_objects(objects_in({"1111.111.22.??1.???.11"}), objects_in({"11...1...11.111.222.??"}),
                counts);
  EXPECT_THAT(counts[1], FieldsAre(2, 1, 2));
  EXPECT_THAT(counts[2], FieldsAre(0, 1, 0));
}

}  // namespace
}  // namespace unet::test
