#include "data/volumes/volume_file.h"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "core/error.h"
#include "data/volumes/case_scores.h"
#include "data/volumes/cases.h"
#include "tests/data/volumes/recorded.h"
#include "tests/support/files.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;
using testing::DoubleNear;
using testing::Pointwise;

fs::path sample(const std::string& name) { return recorded_path("files") / name; }
Scan scan_of(const std::vector<fs::path>& files) { return data::read_scan(files); }

class VolumeFile : public testing::Test {
 protected:
  fs::path put(const std::string& name, const std::string& bytes) const {
    AtomicFile file((folder / name).parent_path());
    file.write(bytes);
    file.commit(fs::path(name).filename(), false);
    return folder / name;
  }
  std::string refusal(const std::string& bytes) const {
    return message_of<InputError>([&] { scan_of({put("bad.nii", bytes)}); });
  }
  /// Of two bytes in a row, with some more lines in the header.
  static std::string nrrd(const std::string& lines, const std::string& voxels = "ab") {
    return "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 1 1\nencoding: raw\n" + lines + "\n" +
           voxels;
  }

  TempFolder folder;
};

TEST_F(VolumeFile, ReadsWhatNnUNetReads) {
  const Json files = recorded("files.json");
  ASSERT_GT(files.size(), 30U);
  for (const Json& want : files) {
    SCOPED_TRACE(want["name"].get<std::string>());
    const Scan scan = scan_of({sample(want["name"])});
    const auto [z, y, x] = scan.size();
    EXPECT_EQ(Json({scan.channels.size(), z, y, x}), want["shape"]);
    EXPECT_THAT(scan.spacing, Pointwise(DoubleNear(1e-9), want["spacing"].get<Spacing>()));
    std::vector<float> values;
    for (const Volume<float>& channel : scan.channels)
      values.insert(values.end(), channel.values.begin(), channel.values.end());
    EXPECT_EQ(values, want["values"].get<std::vector<float>>());

    if (!want.contains("origin")) continue;
    const data::Placement got = data::read_volume_header(sample(want["name"])).placement.value();
    EXPECT_THAT(got.origin, Pointwise(DoubleNear(1e-5), want["origin"].get<Spacing>()));
    for (int axis = 0; axis < 3; ++axis)
      EXPECT_THAT(got.axes[axis], Pointwise(DoubleNear(1e-5), want["axes"][axis].get<Spacing>()));
  }
}

TEST_F(VolumeFile, WritesAMaskOnExactlyItsScansGrid) {
  for (const Json& file : recorded("files.json")) {
    SCOPED_TRACE(file["name"].get<std::string>());
    const data::VolumeHeader grid = data::read_volume_header(sample(file["name"]));
    LabelVolume labels(grid.size);
    std::iota(labels.values.begin(), labels.values.end(), 230);
    const fs::path path = folder / (data::volume_stem(grid.path.filename()) += grid.mask_ending());
    data::write_mask(path, labels, grid);

    const data::VolumeHeader got = data::read_volume_header(path);
    EXPECT_EQ(data::read_mask(path), labels);
    EXPECT_TRUE(grid.is_foreign);
    EXPECT_FALSE(got.is_foreign);
    EXPECT_EQ(got.format, grid.format);
    EXPECT_EQ(got.spacing, grid.spacing);
    ASSERT_EQ(got.placement.has_value(), grid.placement.has_value());
    if (!got.placement) continue;
    EXPECT_EQ(got.placement->origin, grid.placement->origin);
    EXPECT_EQ(got.placement->axes, grid.placement->axes);
  }
}

TEST_F(VolumeFile, RefusesEveryTruncation) {
  for (const char* name : {"big.nii", "second.nii", "scaled.nii.gz", "raw.nrrd", "gzip.nrrd"}) {
    const fs::path path = put(name, read_file(sample(name)));
    for (size_t size = file_size(path) - 1; size >= 4; --size) {
      resize_file(path, size);
      EXPECT_THAT(message_of<InputError>([&] { scan_of({path}); }),
                  AllOf(HasSubstr(name), HasSubstr("truncated")))
          << size;
    }
  }
  EXPECT_THAT(refusal(""), HasSubstr("bad.nii: the file is empty"));
}

TEST_F(VolumeFile, RefusesDamageAndClaimsOfTooMuch) {
  std::string damaged = read_file(sample("i2.nii.gz"));
  damaged[damaged.size() - 6] ^= 1;
  EXPECT_THAT(refusal(damaged), HasSubstr("checksum"));
  EXPECT_THAT(refusal("a text, and no volume"), HasSubstr("not a NIfTI"));

  const auto claiming = [](std::array<int64_t, 5> dim) {
    std::string bytes = read_file(sample("second.nii"));
    std::memcpy(&bytes[16], dim.data(), sizeof dim);
    return bytes;
  };
  EXPECT_THAT(refusal(claiming({3, 3000, 3000, 3000})), HasSubstr("claims more voxels"));
  EXPECT_THAT(refusal(claiming({3, int64_t{1} << 62, 4, 4})), HasSubstr("the limit"));
  EXPECT_THAT(refusal(claiming({4, 1, 1, 1, 257})), HasSubstr("257 channels"));
  EXPECT_THAT(refusal(claiming({3, 4, -3, 2})), HasSubstr("no voxels"));
  EXPECT_THAT(
      refusal(nrrd("sizes: 3000 3000 3000\nencoding: gzip\n", read_file(sample("i2.nii.gz")))),
      HasSubstr("claims more voxels"));
  EXPECT_THAT(refusal(nrrd("encoding: bzip2\n")), HasSubstr("bzip2"));
  EXPECT_THAT(refusal(nrrd("space directions: (1,0,0) (0,0,0) (0,0,1)\n")), HasSubstr("spacing"));
}

TEST_F(VolumeFile, ReadsChannelsThatLieSideBySide) {
  const Scan scan = scan_of({put(
      "a.nrrd", nrrd("dimension: 4\nsizes: 2 2 1 1\nkinds: list domain domain domain\n", "abcd"))});
  ASSERT_EQ(scan.channels.size(), 2U);
  EXPECT_THAT(scan.channels[0].values, ElementsAre('a', 'c'));
  EXPECT_THAT(scan.channels[1].values, ElementsAre('b', 'd'));
}

TEST_F(VolumeFile, JoinsChannelsOnlyOnOneGrid) {
  const auto joined_with = [](const char* name) {
    return message_of<InputError>([&] { scan_of({sample("i2.nii.gz"), sample(name)}); });
  };
  EXPECT_EQ(scan_of({sample("channels.nii.gz"), sample("second_big.nii.gz")}).channels.size(), 3U);
  EXPECT_THAT(joined_with("slice.nii.gz"),
              AllOf(HasSubstr("slice.nii.gz"), HasSubstr("i2.nii.gz"), HasSubstr("1x3x4")));
  EXPECT_THAT(joined_with("microns.nii.gz"), HasSubstr("spacing"));
  EXPECT_THAT(joined_with("mirrored.nii.gz"), HasSubstr("axis points"));
  const auto placed = [&](const char* name, const std::string& origin) {
    return put(name,
               nrrd("space directions: (1,0,0) (0,1,0) (0,0,1)\nspace origin: " + origin + "\n"));
  };
  EXPECT_NO_THROW(scan_of({placed("a.nrrd", "(0,0,0)"), placed("b.nrrd", "(0,0.001,0)")}));
  EXPECT_THAT(message_of<InputError>([&] {
                scan_of({folder / "a.nrrd", placed("c.nrrd", "(0,1,0)")});
              }),
              HasSubstr("origin"));
}

TEST_F(VolumeFile, TakesOnlyLabelsForAMask) {
  const auto refused = [](const fs::path& path) {
    return message_of<InputError>([&] { data::read_mask(path); });
  };
  EXPECT_THAT(refused(sample("i2.nii.gz")), HasSubstr("holds -20"));
  EXPECT_THAT(refused(sample("channels.nii.gz")), HasSubstr("2 channels"));
  const std::string halves("\0\0\0\x3f\0\0\0\x3f", 8);
  EXPECT_THAT(refused(put("a.nrrd", nrrd("type: float\nendian: little\n", halves))),
              HasSubstr("nearest neighbour"));
  const fs::path white = put("b.nrrd", nrrd("", "\2\xff"));
  EXPECT_THAT(refused(white), HasSubstr("holds 255"));
  EXPECT_THAT(data::read_mask(white, 7).values, ElementsAre(2, 7));
}

TEST_F(VolumeFile, GroupsFilesIntoCases) {
  for (const char* name : {"two/a_0000.nrrd", "two/a_0001.nrrd", "two/b_0001.nrrd", "two/c.nrrd",
                           "two/sub/a_0001.nrrd", "two/sub/a_0000.nrrd", "one/amos_0007.nrrd",
                           "one/amos_0009.nrrd", "one/d_0000.nrrd", "one/notes.txt"})
    put(name, nrrd(""));
  fs::copy_file(sample("channels.nii.gz"), folder / "two/both.nii.gz");
  const auto names = [](const data::FoundCases& found) {
    std::string text;
    for (const data::VolumeCase& one : found.cases)
      text += fmt::format("{}:{} ", one.name, one.images.size());
    return text;
  };
  const data::FoundCases two = data::find_cases(std::vector{folder / "two"}, 2);
  EXPECT_EQ(names(two), "a:2 both:1 sub/a:2 ");
  EXPECT_THAT(two.faults, ElementsAre(HasSubstr("b_0000.nrrd: it is missing"),
                                      HasSubstr("c.nrrd: it has 1 channel")));
  EXPECT_EQ(names(data::find_cases(std::vector{folder / "one"}, 1)),
            "amos_0007:1 amos_0009:1 d:1 ");
}

TEST(CaseScores, LeaveOutWhatIsIgnoredOrInNeitherMask) {
  const auto mask = [](std::vector<uint8_t> values) {
    LabelVolume volume({1, 1, std::ssize(values)});
    volume.values = std::move(values);
    return volume;
  };
  const VolumeLabels labels{.classes = {{"none", {0}}, {"a", {1}}, {"b", {2}}}, .ignore = 3};
  const std::vector cases{data::score_case(labels, mask({1, 1, 0, 2, 1}), mask({1, 2, 1, 2, 3})),
                          data::score_case(labels, mask({1, 0}), mask({1, 0}))};
  const data::MeanScores dice = data::mean_over_cases(cases);
  EXPECT_THAT(dice.classes, ElementsAre(0.75, 2.0 / 3));
  EXPECT_DOUBLE_EQ(dice.mean, (0.75 + 2.0 / 3) / 2);
  EXPECT_THAT(data::mean_over_cases(cases, &data::ClassOverlap::iou).classes,
              ElementsAre(2.0 / 3, 0.5));

  const VolumeLabels regions{.classes = {{"all", {1, 2}}, {"core", {2}}}, .paint_order = {1, 2}};
  const data::CaseScores nested = data::score_case(regions, mask({1, 1, 0, 2}), mask({1, 2, 1, 2}));
  EXPECT_DOUBLE_EQ(nested[0].dice(), 6.0 / 7);
  EXPECT_DOUBLE_EQ(nested[1].dice(), 2.0 / 3);
}

}  // namespace
}  // namespace unet::test
