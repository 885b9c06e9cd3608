#include "data/cache/cache.h"
#include <gtest/gtest.h>
#include "core/error.h"
#include "core/file.h"
#include "core/random.h"
#include "data/cache/store.h"
#include "tests/support/data_folder.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;

int64_t bytes_in(const fs::path& folder) {
  int64_t bytes = 0;
  for (const auto& entry : fs::directory_iterator(folder))
    bytes += static_cast<int64_t>(entry.file_size());
  return bytes;
}

void keep(data::Cache& cache, const std::string& key) {
  data::Cache::Draft draft(cache, key, 1000);
  draft.write(std::vector<std::byte>(1000));
  draft.commit();
}

TEST(Cache, EvictsWhatEarlierRunsUsedLeastRecently) {
  const TempFolder folder;
  const data::Cache::Options three{folder.path(), 3500};
  std::optional<data::Cache> first(three);
  for (const char* key : {"a", "b", "c", "d"}) keep(*first, key);
  EXPECT_FALSE(first->find("d"));  // The run still needs the others.
  EXPECT_THAT(first->trouble(), HasSubstr("limited"));
  {
    data::Cache meanwhile(three);
    keep(meanwhile, "d");
    EXPECT_THAT(meanwhile.trouble(), HasSubstr("another run is using it"));
  }
  for (const char* key : {"a", "b", "c"}) EXPECT_TRUE(first->find(key));
  first.reset();

  for (const auto& entry : fs::directory_iterator(folder.path()))
    fs::last_write_time(entry, entry.last_write_time() - std::chrono::hours(1));
  EXPECT_TRUE(data::Cache(three).find("a"));
  std::optional<data::Cache> later(three);
  for (const char* key : {"e", "f"}) keep(*later, key);
  for (const std::string key : {"a", "b", "c", "e", "f"})
    EXPECT_EQ(later->find(key).has_value(), key != "b" && key != "c") << key;
  later.reset();
  EXPECT_LE(bytes_in(folder.path()), 3500);

  write_file(folder / "mine.txt", "not the cache's");
  const data::Cache shrunk({folder.path(), 1500});
  EXPECT_LE(bytes_in(folder.path()), 1500);
  EXPECT_TRUE(exists(folder / "mine.txt"));
}

class Cached : public DataFolder, public testing::Test {
 protected:
  static constexpr Extent kLarge{300, 420};
  static double noise(int64_t y, int64_t x, int64_t band) {
    return static_cast<double>(Random(band).bits(y * 1000 + x) % 256);
  }
  Cached() {
    put_png("images/a.png", kLarge, 3, noise);
    put_png("masks/a.png", kLarge, 1,
            [](int64_t y, int64_t x, int64_t) { return (y / 7 + x / 9) % 3; });
  }
};

TEST_F(Cached, AnImageIsTheSameKeptDamagedOrNotKept) {
  const data::DataOptions options{.size = Extent{50, 60}};
  const Seen want = seen(scan({.size = options.size, .cache = {.budget = 0}}), 0);
  EXPECT_EQ(count_files(cache.path()), 0);
  EXPECT_EQ(seen(scan(options), 0).levels, want.levels);
  EXPECT_LT(bytes_in(cache.path()), kLarge.pixels());  // It has been reduced.
  for (const auto& entry : fs::directory_iterator(cache.path())) {
    std::string bytes = read_file(entry);
    if (!bytes.empty()) bytes[bytes.size() / 2] ^= 1;
    write_file(entry, bytes);
  }
  EXPECT_EQ(seen(scan(options), 0).levels, want.levels);
  EXPECT_EQ(seen(scan(options), 0).labels, want.labels);
  EXPECT_EQ(count_files(folder.path()), 2);
}

TEST_F(Cached, ARunNeverGetsOtherContentThanItBeganWithButALaterOneDoes) {
  const data::DataOptions options{.size = Extent{50, 60}};
  const data::Dataset cached = scan(options);
  const data::Dataset uncached = scan({.size = options.size, .cache = {.budget = 0}});
  const Seen before = seen(cached, 0);
  put_png("images/a.png", kLarge, 3, noise);
  EXPECT_EQ(seen(uncached, 0).levels, before.levels);

  put_png("images/a.png", kLarge, 3, [](auto...) { return 77; });
  EXPECT_THAT(message_of<InputError>([&] { seen(uncached, 0); }),
              HasSubstr("a.png: the file has changed"));
  EXPECT_EQ(seen(cached, 0).levels, before.levels);
  EXPECT_THAT(cached.cache->take_warnings(), ElementsAre(HasSubstr("a.png has changed")));
  EXPECT_THAT(seen(scan(options), 0).levels, testing::Each(testing::FloatNear(77, 0.01)));
}

TEST_F(Cached, EntriesThatVanishAreDecodedAgainWithAWarning) {
  const data::Dataset dataset = scan({.size = Extent{50, 60}});
  const Seen before = seen(dataset, 0);
  fs::remove_all(cache.path());
  EXPECT_EQ(seen(dataset, 0).levels, before.levels);
  EXPECT_THAT(dataset.cache->take_warnings(), ElementsAre(HasSubstr("removed from the cache")));
}

TEST_F(Cached, AWindowComesFromTheCacheAndNotFromTheFile) {
  const data::Dataset dataset = scan({.size = Extent{32, 32}, .resize = ResizeMode::kTile});
  std::vector<uint64_t> stamps;
  for (const auto& entry : fs::directory_iterator(cache.path()))
    stamps.push_back(file_stamp(entry));
  data::ItemStore store(dataset);
  for (const Rect part : {Rect{0, 0, 1, 1}, {120, 250, 150, 20}, {299, 0, 1, 420}}) {
    const data::Raster got = store.read_levels(dataset.train[0], data::Side::kInput, part);
    for (int64_t i = 0; i < std::ssize(got.pixels); ++i)
      ASSERT_EQ(got.samples<uint8_t>()[i],
                noise(part.top + i / 3 / part.w, part.left + i / 3 % part.w, i % 3));
  }
  // Decoding would have written its entry again.
  for (const auto& entry : fs::directory_iterator(cache.path()))
    EXPECT_THAT(stamps, testing::Contains(file_stamp(entry)));
}

TEST_F(Cached, TooLittleRoomIsAWarningButStopsTiles) {
  scan({.cache = {.budget = 1000}});
  EXPECT_THAT(warnings, HasSubstr("decoded again"));
  EXPECT_LE(bytes_in(cache.path()), 1000);
  EXPECT_THAT(refusal({.resize = ResizeMode::kTile, .cache = {.budget = 1000}}),
              HasSubstr("--cache-size"));
}

}  // namespace
}  // namespace unet::test
