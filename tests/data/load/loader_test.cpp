#include "data/load/loader.h"
#include <gtest/gtest.h>
#include <set>
#include "core/error.h"
#include "core/file.h"
#include "core/image/labels.h"
#include "core/random.h"
#include "data/load/sampler.h"
#include "tests/support/array.h"
#include "tests/support/data_folder.h"
#include "tests/support/resize.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

TEST(Sampler, CutsPassesIntoBatches) {
  using Batch = data::BatchIndices;
  EXPECT_THAT((data::Sampler{5, 2}.batches(3)), ElementsAre(Batch{0, 1}, Batch{2, 3}, Batch{4}));
  EXPECT_THAT((data::Sampler{.items = 5, .batch_size = 2, .fixed_steps = 2}.batches(1)),
              ElementsAre(Batch{4, 0}, Batch{1, 2}));

  const data::Sampler shuffled{.items = 9, .batch_size = 8, .shuffle = true};
  ASSERT_EQ(shuffled.batches(0).size(), 1U);
  EXPECT_NE(shuffled.batches(0), shuffled.batches(1));
  const Batch batch = shuffled.batches(1)[0];
  EXPECT_EQ(std::set(batch.begin(), batch.end()).size(), 8U);

  EXPECT_THAT(data::share_of({1, 2, 3, 4, 5}, 1, 3), ElementsAre(3, 4));
  EXPECT_THAT(data::share_of({1, 2, 3, 4, 5}, 2, 3), ElementsAre(5));
  EXPECT_THAT(data::share_of({1}, 1, 2), ElementsAre());
}

class Load : public DataFolder, public OnTarget {
 protected:
  static data::Loader::Pass central(const data::Dataset& dataset,
                                    const std::vector<data::BatchIndices>& order) {
    return {std::ssize(order), [&dataset, order](int64_t batch) {
              std::vector<data::Request> requests;
              for (const int64_t item : order[batch])
                requests.push_back(data::central_request(dataset, item));
              return requests;
            }};
  }
};
UNET_TEST_ON(Load, fp32_targets());

TEST_P(Load, EachBatchArrivesWholeThoughTheHostRunsAhead) {
  for (uint8_t i = 0; i < 9; ++i) {
    put("images/" + std::to_string(i) + ".png", 10 * i, {4 + i, 20 - i});
    put("masks/" + std::to_string(i) + ".png", i, {4 + i, 20 - i});
  }
  data::Dataset dataset = scan({.ignore = {"4"}, .size = Extent{3, 5}});
  dataset.stats.normalization = {{0, 0, 0}, {1, 1, 1}};
  data::Loader loader(context(), dataset, 2);
  const std::vector<data::BatchIndices> order{{8, 0}, {1, 2}, {}, {3}, {4, 5}, {8, 8}, {6, 7}};
  loader.start(central(dataset, {{0}, {1}, {2}}));
  loader.next();  // The rest of this pass is dropped.
  loader.start(central(dataset, order));
  std::vector<data::Batch> batches(order.size());
  for (data::Batch& batch : batches) batch = loader.next();

  for (size_t b = 0; b < order.size(); ++b) {
    const Shape shape{std::ssize(order[b]), 3, 5, 3};
    const auto item = [&](int64_t n) { return static_cast<double>(order[b][n]); };
    const Array images = Array::of(shape, [&](int64_t n, auto...) { return 10 * item(n) / 255; });
    const Array labels = Array::of(shape.with_channels(1), [&](int64_t n, auto...) {
      return item(n) == 4 ? kIgnoredLabel : item(n);
    });
    EXPECT_LT(relative_error(download(batches[b].images), images), 1e-6);
    EXPECT_EQ(download(batches[b].labels).values, labels.values);
  }

  put("images/3.png", 0, {50, 50});
  loader.start(central(dataset, {{3}}));
  EXPECT_THAT(message_of<InputError>([&] { loader.next(); }),
              AllOf(HasSubstr("3.png"), HasSubstr("changed")));
}

class Frames : public DataFolder, public testing::Test {};

TEST_F(Frames, EachModeIsTheDirectResizeOfItsWindow) {
  constexpr Extent kSize{20, 24};
  const auto noise = [](int64_t y, int64_t x, int64_t band) {
    return static_cast<double>(Random(band).bits(y * 1000 + x) % 256);
  };
  // The first is resized on the device alone, and the second is reduced on the host.
  for (const int64_t unit : {1, 9}) {
    const Extent image{25 * unit, 42 * unit};
    put_png("images/a.png", image, 3, noise);
    put_png("masks/a.png", image, 1,
            [&](int64_t y, int64_t x, auto) { return static_cast<int>(noise(y, x, 0)) % 5; });
    for (const auto& [mode, window] : {std::pair(ResizeMode::kSquish, Rect::all(image)),
                                       {ResizeMode::kCrop, {0, 6 * unit, 25 * unit, 30 * unit}},
                                       {ResizeMode::kPad, {-5 * unit, 0, 35 * unit, 42 * unit}}}) {
      SCOPED_TRACE(name_of(mode));
      const auto at = [&, window = window](int64_t y, int64_t x, int64_t band) {
        const int64_t row = std::abs(window.top + y);
        return noise(std::min(row, 2 * (image.h - 1) - row), window.left + x, band);
      };
      const Array want = naive_resize(
          Array::of({1, window.h, window.w, 3}, [&](auto, auto... place) { return at(place...); }),
          kSize);
      const Seen got = seen(scan({.size = kSize, .resize = mode}), 0);
      EXPECT_THAT(got.levels,
                  testing::Pointwise(testing::FloatNear(unit == 1 ? 0.01 : 1.01), want.values));
      for (int64_t i = 0; i < kSize.pixels(); ++i) {
        const double label = at((2 * (i / kSize.w) + 1) * window.h / (2 * kSize.h),
                                (2 * (i % kSize.w) + 1) * window.w / (2 * kSize.w), 0);
        ASSERT_EQ(got.labels[i], static_cast<int>(label) % 5);
      }
    }
  }
}

TEST_F(Frames, ValidationTilesScoreEachPixelOnce) {
  put_item("a.png");
  put_item("b.png", 1, {70, 131});
  put_item("c.png", 2, {9, 50});
  write_file(folder / "valid.txt", "b\nc");
  const data::Dataset dataset = scan({.size = Extent{32, 40}, .resize = ResizeMode::kTile});
  const std::vector<data::Request> views = data::validation_requests(dataset);
  const auto context = Target{}.open();
  data::Loader loader(*context, dataset, std::ssize(views));
  loader.start({1, [&](int64_t) -> const auto& { return views;
}
}  // namespace
);
const std::vector<uint8_t> labels = loader.next().labels.read<uint8_t>();
EXPECT_EQ(std::ranges::count(labels, 1), 70 * 131);
EXPECT_EQ(std::ranges::count(labels, 2), 9 * 50);

std::set<std::array<int64_t, 3>> scored;
for (const auto& [item, window, part, augmentation, item_seed] : views) {
  for (int64_t i = 0; i < part.h * part.w; ++i)
    scored.insert({item, window.top + part.top + i / part.w, window.left + part.left + i % part.w});
}
EXPECT_EQ(scored.size(), 70U * 131 + 9 * 50);
}  // namespace unet::test

TEST_F(Frames, TrainingTilesFindARareClass) {
  put("images/a.png", 0, {320, 320});
  put_png("masks/a.png", {320, 320}, 1,
          [](int64_t y, int64_t x, auto) { return y == 201 && x == 77; });
  const data::Dataset dataset = scan({.size = Extent{16, 16}, .resize = ResizeMode::kTile});
  const data::TrainingDraws draws(dataset, {});
  ASSERT_EQ(draws.count(), 400);
  int hits = 0;
  for (int64_t index = 0; index < draws.count(); ++index) {
    const Rect window = draws.request(index, Random(index)).window;
    ASSERT_EQ(window.within({320, 320}), window);
    hits += int{window.contains(201, 77)};
  }
  EXPECT_NEAR(hits, 100, 30);  // By chance, one would.
}

}  // namespace
}  // namespace unet::test
