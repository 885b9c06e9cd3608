#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>

#include "core/error.h"
#include "core/file.h"
#include "data/decode/open.h"
#include "data/patches/patch_dump.h"
#include "tests/support/patch_cases.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;
using data::StoredCase;

constexpr Index3 kSize{19, 37,
                       70};  // Several blocks along each axis, and none is whole at the end.

LabelVolume striped(const Index3& size) {
  return volume_of<uint8_t>(size, [](auto z, auto y, auto x) { return (z + 2 * y + x / 3) % 3; });
}

std::vector<fs::path> entries_of(const PatchCases& cases) {
  std::vector<fs::path> entries;
  for (const auto& file : fs::directory_iterator(cases.folder / "cache")) {
    if (file.is_regular_file() && file.file_size() > 10'000) entries.push_back(file);
  }
  return entries;
}

void expect_box(const StoredCase& stored, const Box& box,
                const std::vector<Volume<float>>& channels, const LabelVolume& labels) {
  const auto part = [&]<class T>(const Volume<T>& whole) {
    return volume_of<T>(size_of(box),
                        [&](int64_t z, int64_t y, int64_t x) {
                          return whole.row(box[0].first + z, box[1].first + y)[box[2].first + x];
                        })
        .values;
  };
  std::vector<float> want;
  for (const Volume<float>& channel : channels)
    std::ranges::copy(part(channel), back_inserter(want));
  std::vector<float> values(want.size());
  std::vector<uint8_t> numbers(voxels_in(size_of(box)));
  stored.read(box, values.data(), numbers.data());
  EXPECT_TRUE(values == want);
  EXPECT_TRUE(numbers == part(labels));
}

TEST(CaseStore, GivesAnyBoxExactlyWhetherCachedOrNot) {
  const std::vector channels{noise_volume(kSize, 1), noise_volume(kSize, 2)};
  for (const int64_t depth : {8, 1}) {
    PatchCases cases(plain_plans({depth, 8, 8}, 2));
    cases.add(channels, striped(kSize));
    for (const int64_t budget : {0, 100'000, 10'000'000}) {
      const StoredCase stored = cases.open(budget).open(0);
      EXPECT_EQ(stored.is_cached(), budget > cases.store->bytes());
      ASSERT_EQ(stored.size(), kSize);
      expect_box(stored, box_of(kSize), channels, striped(kSize));
      for (int draw = 0; draw < 20; ++draw) {
        Box box;
        for (int axis = 0; axis < 3; ++axis) {
          const auto end = [&](int i) {
            return static_cast<int64_t>(Random(draw).fork(axis).bits(i) % kSize[axis]);
          };
          box[axis] = {std::min(end(0), end(1)), std::max(end(0), end(1)) + 1};
        }
        expect_box(stored, box, channels, striped(kSize));
      }
    }
  }
}

TEST(CaseStore, KeepsAnEntryForEachContentAndPreparation) {
  PatchCases cases(plain_plans({8, 8, 8}));
  const std::vector channels{noise_volume(kSize, 1)};
  cases.add(channels, striped(kSize));
  cases.open().open(0);
  const fs::path entry = entries_of(cases).at(0);

  // Another patch needs no new entry, and a later run does not read the files.
  cases.plans.network.patch_size = {16, 16, 16};
  const fs::path image = cases.dataset.cases[0].images[0];
  fs::rename(image, cases.folder / "away");
  expect_box(cases.open().open(0), box_of(kSize), channels, striped(kSize));
  fs::rename(cases.folder / "away", image);

  std::fstream(entry, std::ios::in | std::ios::out).seekp(200'000) << "damage";
  expect_box(cases.open().open(0), box_of(kSize), channels, striped(kSize));
  EXPECT_EQ(entries_of(cases).size(), 1U);

  cases.plans.spacing = {1, 1, 2};
  EXPECT_EQ(cases.open().open(0).size(), (Index3{19, 37, 35}));
  cases.plans.channels[0].scheme = IntensityScheme::kZScore;
  cases.open().open(0);
  EXPECT_EQ(entries_of(cases).size(), 3U);

  std::string bytes = read_file(image);
  bytes[bytes.size() - 3] ^= 1;
  write_file(image, bytes);
  cases.plans.spacing = {1, 1, 1};
  EXPECT_THAT(message_of<InputError>([&] { cases.open().open(0); }),
              HasSubstr("case_0 have changed"));
  cases.dataset.survey.checksums[0] = data::checksum_of(cases.dataset.cases[0]);
  cases.open().open(0);
  cases.plans.spacing = {1, 1, 2};
  cases.open().open(0);
  EXPECT_EQ(entries_of(cases).size(), 5U);
}

TEST(CaseStore, FillsUpToItsBudget) {
  PatchCases cases(plain_plans({8, 8, 8}));
  for (int seed = 0; seed < 5; ++seed) cases.add({noise_volume(kSize, seed)}, LabelVolume(kSize));
  int64_t last = 0;
  cases.open(600'000).fill(cases.dataset.train, 3, [&](int64_t done, int64_t) { last = done; });
  EXPECT_EQ(last, 5);
  EXPECT_EQ(entries_of(cases).size(), 2U);  // Of 246,000 bytes each.
  EXPECT_NE(cases.cache->trouble(), "");
  cases.open().fill(cases.dataset.train, 3);
  EXPECT_EQ(entries_of(cases).size(), 5U);
}

TEST(CaseStore, DrawsEachClassAsOftenAndFromAllOverIt) {
  // Class 1 has three voxels, class 2 more than are kept, and class 3 none. 4 is ignored.
  const auto labels = volume_of<uint8_t>(kSize, [](auto z, auto y, auto x) {
    return z == 0 ? (y == 5 && x < 3 ? 1 : 0) : z < 9 ? 2 : 4;
  });
  VolumePlans plans = plain_plans({8, 8, 8});
  plans.labels.classes.push_back({"three", {3}});
  plans.labels.ignore = 4;
  PatchCases cases(plans);
  cases.add({noise_volume(kSize, 1)}, labels);
  cases.add({noise_volume(kSize, 1)}, LabelVolume(kSize, 4));

  const StoredCase stored = cases.open().open(0);
  std::map<int64_t, int> foreground, annotated;  // By slice.
  std::set<Index3> rare;
  for (int i = 0; i < 3600; ++i) {
    const Index3 voxel = stored.foreground_voxel(Random(i)).value();
    ++foreground[voxel[0]];
    if (voxel[0] == 0) rare.insert(voxel);
    ++annotated[stored.annotated_voxel(Random(i)).value()[0]];
  }
  EXPECT_EQ(rare, (std::set<Index3>{{0, 5, 0}, {0, 5, 1}, {0, 5, 2}}));
  ASSERT_EQ(foreground.size(), 9U);
  ASSERT_EQ(annotated.size(), 9U);
  for (int64_t z = 0; z < 9; ++z) {
    EXPECT_NEAR(foreground[z], z == 0 ? 1800 : 225, z == 0 ? 120 : 60);
    EXPECT_NEAR(annotated[z], 400, 80);
  }
  EXPECT_FALSE(cases.store->open(1).foreground_voxel(Random(0)));
  EXPECT_FALSE(cases.store->open(1).annotated_voxel(Random(0)));

  // Regions are drawn in the place of labels.
  cases.plans.labels = {{{"all", {1, 2}}, {"core", {1}}, {"rim", {1, 3}}}, {2, 1, 3}, 4};
  const StoredCase by_region = cases.open().open(0);
  int first_slice = 0;
  for (int i = 0; i < 900; ++i)
    first_slice += by_region.foreground_voxel(Random(i)).value()[0] == 0;
  EXPECT_NEAR(first_slice, 600, 60);
}

TEST(PatchDump, WritesSheetsOfSlices) {
  PatchCases cases(plain_plans({5, 4, 6}, 2));
  const auto ramp = volume_of<float>({5, 4, 6}, [](auto z, auto, auto) { return z + 1; });
  cases.add({ramp, noise_volume({5, 4, 6}, 1)}, striped({5, 4, 6}));
  cases.dataset.train.clear();
  data::dump_patches(cases.open(), 1, cases.folder / "dump");

  const auto sheet = [&](const char* name) {
    return data::Raster::read(*data::open_image(cases.folder / "dump" / name));
  };
  const data::Raster image = sheet("images/case_0_0000.png");
  ASSERT_EQ(image.info.extent, (Extent{8, 18}));
  const auto at = [](const data::Raster& raster, int y, int x) {
    return static_cast<int>(raster.row(y)[x]);
  };
  EXPECT_THAT((std::array{at(image, 0, 0), at(image, 3, 6), at(image, 4, 0), at(image, 7, 11)}),
              ElementsAre(0, 64, 191, 255));
  EXPECT_EQ(at(sheet("targets/case_0.png"), 5, 9), (4 + 2 * 1 + 1) % 3);
  EXPECT_TRUE(fs::exists(cases.folder / "dump/images/case_0_0001.png"));
  EXPECT_EQ(read_file(cases.folder / "dump/valid.txt"), "case_0\n");
  EXPECT_THAT(
      message_of<InputError>([&] { data::dump_patches(*cases.store, 1, cases.folder.path()); }),
      HasSubstr("among the data"));
}

}  // namespace
}  // namespace unet::test
