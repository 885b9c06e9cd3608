#include <algorithm>

#include "core/error.h"
#include "core/labels.h"
#include "data/loader.h"
#include "data/png.h"
#include "tests/support/array.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

namespace fs = std::filesystem;

/// Writes flat images, and scans them.
class Folders {
 protected:
  void put(const fs::path& name, uint8_t level = 0, Extent size = {4, 6}) const {
    data::write_png(folder / name, {size, 1, std::vector<uint8_t>(size.pixels(), level)});
  }
  data::Dataset scan(data::DataOptions options = {}, uint64_t seed = 0) {
    options.root = folder.path();
    return data::scan_dataset(options, seed, 2, [&](const std::string& text) { warnings += text; });
  }
  std::string refusal() {
    return message_of<InputError>([&] { scan(); });
  }
  static std::vector<std::string> names(const std::vector<data::Item>& items) {
    std::vector<std::string> found;
    found.reserve(items.size());
    for (const data::Item& item : items) found.push_back(item.name);
    return found;
  }

  TempFolder folder;
  std::string warnings;
};

class Scan : public Folders, public testing::Test {};

TEST_F(Scan, FindsASplitAboveTheFolders) {
  for (const char* name :
       {"Train/imgs/b.PNG", "Train/imgs/B.png", "Train/imgs/sub/a.png", "Train/labels/b_mask.png",
        "Train/labels/B.png", "Train/labels/sub/A.png", "Train/imgs/.hidden.png",
        "Train/labels/stray.png", "val/images/v.png", "val/masks/v.png"}) {
    put(name);
  }
  const data::Dataset dataset = scan();
  EXPECT_THAT(names(dataset.train), ElementsAre("B.png", "b.PNG", "sub/a.png"));
  EXPECT_EQ(dataset.train[1].mask.filename(), "b_mask.png");
  EXPECT_THAT(names(dataset.valid), ElementsAre("v.png"));
  EXPECT_THAT(warnings, AllOf(HasSubstr("stray.png"), HasSubstr("one class")));
}

TEST_F(Scan, FindsASplitBelowTheFolders) {
  for (const char* name : {"images/train/a.png", "masks/train/a.png", "images/valid/b.png",
                           "masks/valid/b.png", "images/test/c.png"}) {
    put(name);
  }
  EXPECT_THAT(names(scan().train), ElementsAre("a.png"));
  EXPECT_THAT(names(scan().valid), ElementsAre("b.png"));
}

TEST_F(Scan, SplitsByTheSeedAndSizesByTheMedian) {
  for (int i = 0; i < 20; ++i) {
    for (const std::string kind : {"images/", "masks/"})
      put(kind + std::to_string(i) + ".png", 0, {10 + i, 40});
  }
  EXPECT_EQ(scan().valid.size(), 4U);
  EXPECT_EQ(scan().train.size(), 16U);
  EXPECT_EQ(names(scan().valid), names(scan().valid));
  EXPECT_NE(names(scan().valid), names(scan({}, 1).valid));
  EXPECT_EQ(scan({.valid_share = 0}).typical_extent(1000), (Extent{20, 40}));
  EXPECT_EQ(scan({.valid_share = 0}).typical_extent(200), (Extent{10, 20}));
}

TEST_F(Scan, RefusesWhatCannotBePaired) {
  EXPECT_THAT(refusal(), HasSubstr("no images"));
  put("images/a.png");
  put("masks/other.png");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("a.png"), HasSubstr("no mask")));
  put("masks/a.png", 0, {6, 4});
  EXPECT_THAT(refusal(), AllOf(HasSubstr("a.png"), HasSubstr("aspect")));
  put("masks/a_gt.png");
  EXPECT_THAT(refusal(), HasSubstr("more than one"));
}

TEST(Labelling, FollowsTheRulesForMaskValues) {
  using Words = std::vector<std::string>;
  const auto labels = [](const std::vector<int>& values, const Words& codes,
                         const Words& ignore = {}) {
    data::ValueCensus census;
    for (const int value : values) census[value] = {1, "m.png"};
    const data::Labelling labelling = data::choose_labelling(census, codes, ignore);
    std::vector<int> result{
        static_cast<int>(labelling.classes.size())};  // Then each value's label.
    for (const int value : values) result.push_back(labelling.label_of[value]);
    return result;
  };
  EXPECT_THAT(labels({0, 255}, {}), ElementsAre(2, 0, 1));
  EXPECT_THAT(labels({0, 255}, {"a", "b"}), ElementsAre(2, 0, 1));
  EXPECT_THAT(labels({0, 255}, {"a", "b", "c"}), ElementsAre(3, 0, 255));
  EXPECT_THAT(labels({0, 5, 255}, {}), ElementsAre(6, 0, 5, 255));
  EXPECT_THAT(labels({0, 128, 255}, {}), ElementsAre(3, 0, 1, 2));
  EXPECT_THAT(labels({0, 1, 2}, {"a", "b", "c"}, {"b"}), ElementsAre(3, 0, 255, 2));
  EXPECT_THAT(labels({0, 1, 9}, {"a", "b"}, {"9"}), ElementsAre(2, 0, 1, 255));
  EXPECT_THAT(labels({0, 3, 250}, {}, {"250"}), ElementsAre(4, 0, 3, 255));
  EXPECT_THAT(message_of<InputError>([&] {
                labels({0, 2}, {"a", "b"});
              }),
              AllOf(HasSubstr("m.png"), HasSubstr("value 2"), HasSubstr("codes")));
  EXPECT_THAT(message_of<InputError>([&] { labels({0}, {"a", "b"}, {"c"}); }), HasSubstr("a, b"));
}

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

class Load : public Folders, public OnTarget {};
UNET_TEST_ON(Load, fp32_targets());

TEST_P(Load, EachBatchArrivesWholeThoughTheHostRunsAhead) {
  for (uint8_t i = 0; i < 9; ++i) {
    put("images/" + std::to_string(i) + ".png", 10 * i, {4 + i, 20 - i});
    put("masks/" + std::to_string(i) + ".png", i, {4 + i, 20 - i});
  }
  const data::Dataset dataset = scan({.valid_share = 0, .ignore = {"4"}});
  data::Loader loader(context(), dataset, {{3, 5}, {{0, 0, 0}, {1, 1, 1}}, 2});
  const std::vector<data::BatchIndices> order{{8, 0}, {1, 2}, {}, {3}, {4, 5}, {8, 8}, {6, 7}};
  loader.start(dataset.train, {{0}, {1}, {2}});
  loader.next();  // The rest of this pass is dropped.
  loader.start(dataset.train, order);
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
  loader.start(dataset.train, {{3}});
  EXPECT_THAT(message_of<InputError>([&] { loader.next(); }),
              AllOf(HasSubstr("3.png"), HasSubstr("changed")));
}

}  // namespace

}  // namespace unet::test
