#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "tests/support/patch_cases.h"

namespace unet::test {
namespace {

using data::PatchAugmentation;
using data::PatchAugmentations;
using data::PatchDraw;
using data::PatchRequest;
using data::PatchSampler;
using Place = PatchRequest::Place;

constexpr int kDraws = 10'000;

std::vector<PatchDraw> draws_for(const Index3& patch,
                                 const PatchAugmentations& chosen = PatchAugmentations::all()) {
  std::vector<PatchDraw> draws(kDraws);
  const VolumePlans plans = plain_plans(patch, 2);
  for (int i = 0; i < kDraws; ++i) draws[i] = PatchDraw::of(plans, chosen, Random(i));
  return draws;
}

struct Field {
  const char* name;
  PatchAugmentation kind;
  std::function<double(const PatchDraw&)> of;
  double idle, rate, low, high;
  double middle = (low + high) / 2;  // The median.
};

std::vector<Field> fields() {
  using enum PatchAugmentation;
  using D = const PatchDraw&;
  return {
      {"rotate z", kRotate, [](D d) { return d.degrees[0]; }, 0, 0.2, -30, 30},
      {"rotate x", kRotate, [](D d) { return d.degrees[2]; }, 0, 0.2, -30, 30},
      {"zoom", kZoom, [](D d) { return d.zoom; }, 1, 0.2, 0.7, 1.4},
      {"noise", kNoise, [](D d) { return d.noise; }, 0, 0.1, 0, 0.1},
      {"blur z", kBlur, [](D d) { return d.channels[0].blur[0]; }, 0, 0.1, 0.5, 1},
      {"blur x", kBlur, [](D d) { return d.channels[1].blur[2]; }, 0, 0.1, 0.5, 1},
      {"brightness", kBrightness, [](D d) { return d.channels[1].brightness; }, 1, 0.15, 0.75,
       1.25},
      {"contrast", kContrast, [](D d) { return d.channels[0].contrast; }, 1, 0.15, 0.75, 1.25},
      {"lowres", kLowResolution, [](D d) { return d.channels[1].resolution[0]; }, 1, 0.125, 0.5, 1},
      {"inverted", kGamma, [](D d) { return d.channels[0].inverted_gamma; }, 1, 0.1, 0.7, 1.5, 1},
      {"gamma", kGamma, [](D d) { return d.channels[1].gamma; }, 1, 0.3, 0.7, 1.5, 1},
      {"flip z", kFlip, [](D d) { return d.flips[0]; }, 0, 0.5, 1, 1},
      {"flip x", kFlip, [](D d) { return d.flips[2]; }, 0, 0.5, 1, 1},
  };
}

/// Those that change anything, rising.
std::vector<double> values_of(const std::vector<PatchDraw>& draws, const Field& field) {
  std::vector<double> values;
  for (const PatchDraw& draw : draws) {
    if (field.of(draw) != field.idle) values.push_back(field.of(draw));
  }
  std::ranges::sort(values);
  return values;
}

template <class Predicate>
void expect_rate(const std::vector<PatchDraw>& draws, double rate, const Predicate& happens) {
  EXPECT_NEAR(std::ranges::count_if(draws, happens), rate * kDraws,
              4 * std::sqrt(kDraws * rate * (1 - rate)));
}

TEST(PatchDraw, HasNnUNetsRatesAndRanges) {
  const std::vector<PatchDraw> draws = draws_for({40, 56, 40});
  for (const Field& field : fields()) {
    SCOPED_TRACE(field.name);
    expect_rate(draws, field.rate, [&](const PatchDraw& d) { return field.of(d) != field.idle; });
    const std::vector<double> values = values_of(draws, field);
    const double span = field.high - field.low;
    EXPECT_NEAR(values.front(), field.low + 0.01 * span, 0.01 * span);
    EXPECT_NEAR(values.back(), field.high - 0.01 * span, 0.01 * span);
    EXPECT_NEAR(values[values.size() / 2], field.middle, 0.05 * span);
  }
  // A patch's channels draw together, and then each by itself.
  const auto both = [](auto has) {
    return [has](const PatchDraw& d) { return has(d.channels[0]) && has(d.channels[1]); };
  };
  expect_rate(draws, 0.05, both([](const auto& c) { return c.blur[1] > 0; }));
  expect_rate(draws, 0.0625, both([](const auto& c) { return c.resolution[2] < 1; }));
  expect_rate(draws, 0.3, [](const auto& d) { return d.channels[0].gamma != d.channels[1].gamma; });
  expect_rate(draws, 0.04, [](const auto& d) { return d.zoom != 1 && d.degrees[1] != 0; });
  expect_rate(draws, 0.25, [](const auto& d) { return d.flips[0] && d.flips[1]; });
}

TEST(PatchDraw, LeavesOutJustWhatIsNotChosen) {
  const std::vector<PatchDraw> all = draws_for({40, 56, 40});
  for (const PatchAugmentation kind : {PatchAugmentation::kFlip, PatchAugmentation::kGamma}) {
    PatchAugmentations chosen = PatchAugmentations::all();
    chosen.remove(kind);
    const std::vector<PatchDraw> draws = draws_for({40, 56, 40}, chosen);
    for (const Field& field : fields()) {
      EXPECT_EQ(values_of(draws, field),
                field.kind == kind ? std::vector<double>() : values_of(all, field));
    }
  }
  const std::vector<PatchDraw> none = draws_for({40, 56, 40}, {});
  for (const Field& field : fields()) EXPECT_TRUE(values_of(none, field).empty());
}

TEST(PatchDraw, KeepsThinPatchesInTheirPlane) {
  for (const auto& [patch, degrees] :
       {std::pair(Index3{16, 96, 64}, 180), {{1, 56, 40}, 180}, {{1, 64, 40}, 15}}) {
    const VolumePlans plans = plain_plans(patch, 2);
    double most = 0;
    for (const PatchDraw& draw : draws_for(patch)) {
      most = std::max(most, std::abs(draw.degrees[0]));
      ASSERT_THAT(draw.warp(plans)[0], ElementsAre(draw.flips[0] ? -1 : 1, 0, 0));
      ASSERT_EQ(draw.channels[0].resolution[0], 1);
      ASSERT_FALSE(patch[0] == 1 && (draw.flips[0] || draw.channels[0].blur[0] > 0));
    }
    EXPECT_NEAR(most, 0.99 * degrees, 0.01 * degrees);
  }
}

TEST(PatchDraw, CropsAreAsLargeAsNnUNets) {
  // From its get_patch_size().
  for (const auto& [patch, crop] : {std::pair(Index3{40, 56, 40}, Index3{73, 80, 64}),
                                    {{128, 128, 128}, {205, 205, 205}},
                                    {{20, 320, 256}, {20, 376, 376}},
                                    {{1, 56, 40}, {1, 65, 65}},
                                    {{1, 512, 256}, {1, 659, 301}}}) {
    EXPECT_EQ(data::crop_size(plain_plans(patch), PatchAugmentations::all()), crop);
    EXPECT_EQ(
        data::crop_size(plain_plans(patch), PatchAugmentations::of({PatchAugmentation::kFlip})),
        patch);
  }
}

TEST(PatchSampler, OversamplesTheEndOfEachBatch) {
  const VolumePlans plans = plain_plans({8, 8, 8});
  const data::VolumeDataset dataset{.train = {0, 2, 5}, .valid = {1, 3}};
  for (const auto& [batch_size, anywhere] : {std::pair(1, 1), {2, 1}, {9, 6}, {50, 34}}) {
    const PatchSampler sampler(dataset, plans, {batch_size});
    for (int place = 0; place < batch_size; ++place) {
      const Place want = place < anywhere ? Place::kAnywhere : Place::kForeground;
      EXPECT_EQ(sampler.training(7, place).place, want);
      EXPECT_EQ(sampler.validation(3 * batch_size + place).place, want);
    }
  }

  const PatchSampler sampler(dataset, plans, {});
  const PatchSampler other(dataset, plans, {.seed = 1});
  std::map<int64_t, int> trained, validated;
  int twice = 0;
  int alike = 0;
  for (int step = 0; step < 900; ++step) {
    const int64_t first = sampler.training(step, 0).case_index;
    ++trained[first];
    twice += first == sampler.training(step, 1).case_index;
    alike += first == other.training(step, 0).case_index;
    const PatchRequest valid = sampler.validation(step);
    ++validated[valid.case_index];
    EXPECT_FALSE(valid.draw.warps() || valid.draw.flips[2] || valid.crop != plans.patch_size());
  }
  for (const int count : {trained[0], trained[2], trained[5], twice, alike})
    EXPECT_NEAR(count, 300, 60);
  EXPECT_EQ(validated[1] + validated[3], 900);

  const PatchSampler in_order(dataset, plans, {.shuffle = false});
  for (int sample = 0; sample < 8; ++sample) {
    EXPECT_EQ(in_order.training(sample / 2, sample % 2).case_index, dataset.train[sample % 3]);
    EXPECT_EQ(in_order.training(sample / 2, sample % 2).place, Place::kMiddle);
  }
}

TEST(PatchSampler, PlacesCropsAsNnUNetDoes) {
  // The case is shorter than the patch along z, and has one voxel of foreground.
  PatchCases cases(plain_plans({8, 8, 8}));
  LabelVolume labels({5, 12, 20});
  labels.row(4, 1)[19] = 2;
  cases.add({noise_volume(labels.size, 1)}, labels);
  const data::StoredCase stored = cases.open().open(0);

  const auto starts = [&](Place place, const Index3& crop) {
    std::array<std::set<int64_t>, 3> found;
    for (int i = 0; i < 300; ++i) {
      const Box box = PatchRequest{0, place, Random(i), crop}.crop_in(stored, {8, 8, 8});
      EXPECT_EQ(size_of(box), crop);
      for (int axis = 0; axis < 3; ++axis) found[axis].insert(box[axis].first);
    }
    std::vector<int64_t> ends;
    for (const auto& one : found) ends.insert(ends.end(), {*one.begin(), *one.rbegin()});
    return ends;
  };
  // The lowest and highest along each axis, from its get_bbox().
  EXPECT_THAT(starts(Place::kAnywhere, {8, 8, 8}), ElementsAre(-2, -1, 0, 4, 0, 12));
  EXPECT_THAT(starts(Place::kAnywhere, {13, 13, 12}), ElementsAre(-4, -4, -3, 2, -2, 10));
  EXPECT_THAT(starts(Place::kForeground, {13, 13, 12}), ElementsAre(-2, -2, -3, -3, 13, 13));
  EXPECT_THAT(starts(Place::kMiddle, {8, 8, 8}), ElementsAre(-2, -2, 2, 2, 6, 6));
}

}  // namespace
}  // namespace unet::test
