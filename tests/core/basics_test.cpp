#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/device_list.h"
#include "core/error.h"
#include "core/file.h"
#include "core/random.h"
#include "core/thread_pool.h"
#include "tests/support/files.h"

namespace unet::test {
namespace {

TEST(Random, PhiloxGivesThePublishedAnswers) {
  EXPECT_THAT(philox({0, 0, 0, 0}, {0, 0}),
              ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0}),
              ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

TEST(Random, ForksDifferAndPermutationsAreUniform) {
  EXPECT_NE(Random(1).fork("ab").bits(0), Random(1).fork("ba").bits(0));
  EXPECT_NE(Random(1).fork(0).bits(0), Random(1).bits(0));
  std::map<std::vector<int64_t>, int> seen;
  for (int seed = 0; seed < 6000; ++seed) ++seen[Random(seed).permutation(3)];
  EXPECT_EQ(seen.size(), 6U);
  for (const auto& [order, count] : seen) EXPECT_NEAR(count, 1000, 120);  // Four deviations.
}

TEST(ThreadPool, RunsEachTaskOnceAndSurvivesAnException) {
  ThreadPool pool(4);
  EXPECT_THROW(pool.for_each(100,
                             [](int64_t task, int) {
                               if (task == 50) throw Error("planted");
                             }),
               Error);
  for (int64_t count = 0; count < 200; ++count) {
    std::vector<std::atomic<int>> runs(count);
    pool.for_each(count, [&](int64_t task, int thread) { runs[task] += thread < 4 ? 1 : 100; });
    ASSERT_EQ(std::count(runs.begin(), runs.end(), 1), count);
  }
}

TEST(AtomicFile, LeavesTheOldFileAndNoOtherUntilItIsCommitted) {
  const TempFolder folder;
  write_file(folder / "a/f", "old");
  AtomicFile(folder / "a").write("abandoned");
  AtomicFile file(folder / "a");
  file.write("new");
  EXPECT_EQ(read_file(folder / "a/f"), "old");
  file.commit("f");
  EXPECT_EQ(read_file(folder / "a/f"), "new");
  EXPECT_EQ(count_files(folder.path()), 1);
}

TEST(DeviceList, ReadsListsAndRefusesNonsense) {
  EXPECT_THAT(parse_devices("2,0"), ElementsAre(DeviceId{2}, DeviceId{0}));
  EXPECT_THAT(parse_devices("cpu,cpu"), ElementsAre(DeviceId{}, DeviceId{}));
  for (const char* bad : {"", "0,", "-1", "1x", "gpu", "0,0", "cpu,0", "99999999999"}) {
    EXPECT_THROW(parse_devices(bad), InputError) << bad;
  }
}

}  // namespace

}  // namespace unet::test
