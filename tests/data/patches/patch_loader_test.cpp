#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "core/error.h"
#include "core/graph.h"
#include "core/image/labels.h"
#include "tests/support/patch_cases.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

using data::PatchAugmentations;
using data::PatchDraw;
using data::PatchLoader;
using data::PatchRequest;
using Plane = Volume<double>;
using Point = std::array<double, 3>;

constexpr Index3 kPatch{10, 22, 19};  // Enough packs for two rounds of joining, and a ragged row.

Plane plane_of(const Array& array, const Index3& size, int64_t n, int64_t c = 0) {
  return volume_of<double>(
      size, [&](int64_t z, int64_t y, int64_t x) { return array.at(n, z, y * size[2] + x, c); });
}

double error_of(const Plane& got, const Plane& want) {
  const Shape shape = Shape::vector(voxels_in(want.size));
  return relative_error({shape, got.values}, {shape, want.values});
}

// Naive versions of the steps on intensities.

std::pair<double, double> moments(const Plane& plane) {
  const auto count = static_cast<double>(plane.values.size());
  const double mean = std::reduce(plane.values.begin(), plane.values.end()) / count;
  double squares = 0;
  for (const double value : plane.values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / count)};
}

template <class Function>
Plane mapped(Plane plane, const Function& change) {
  for (double& value : plane.values) value = change(value);
  return plane;
}

/// Each voxel is make(place along the axis, the line through it).
template <class Function>
Plane along(int axis, const Plane& plane, int64_t length, const Function& make) {
  Index3 size = plane.size;
  size[axis] = length;
  return volume_of<double>(size, [&](int64_t z, int64_t y, int64_t x) {
    const Index3 place{z, y, x};
    return make(place[axis], [&](int64_t i) {
      Index3 at = place;
      at[axis] = i;
      return plane.row(at[0], at[1])[at[2]];
    });
  });
}

Plane blurred(const Plane& plane, int axis, double sigma) {
  if (sigma == 0) return plane;
  const int64_t last = plane.size[axis] - 1;
  const int radius = 6 * sigma + 0.5 < 4 ? 1 : 6 * sigma + 0.5 < 6 ? 2 : 3;
  return along(axis, plane, last + 1, [&](int64_t place, const auto& line) {
    double sum = 0;
    double weights = 0;
    for (int by = -radius; by <= radius; ++by) {
      const double weight = std::exp(-by * by / (2 * sigma * sigma));
      sum += weight * line(last - std::abs(last - std::abs(place + by)));
      weights += weight;
    }
    return sum / weights;
  });
}

Plane coarsened(const Plane& plane, int axis, double share) {
  const auto size = static_cast<double>(plane.size[axis]);
  const double low = std::nearbyint(size * share);
  const Plane small = along(axis, plane, std::lround(low), [&](double place, const auto& line) {
    return line(static_cast<int64_t>((place + 0.5) * size / low));
  });
  return along(axis, small, plane.size[axis], [&](double place, const auto& line) {
    const double source = std::clamp((place + 0.5) * low / size - 0.5, 0.0, low - 1);
    return std::lerp(line(std::lround(std::floor(source))), line(std::lround(std::ceil(source))),
                     source - std::floor(source));
  });
}

Plane with_gamma(const Plane& plane, double gamma) {
  const auto range = std::ranges::minmax(plane.values);
  const Plane bent = mapped(
      plane, [&](double v) { return std::pow((v - range.min) / (range.max - range.min), gamma); });
  const auto before = moments(plane);
  const auto after = moments(bent);
  return mapped(bent, [&](double v) {
    return (v - after.first) / after.second * before.second + before.first;
  });
}

Plane changed(Plane plane, const PatchDraw::Channel& draw) {
  for (int axis = 0; axis < 3; ++axis) plane = blurred(plane, axis, draw.blur[axis]);
  plane = mapped(plane, [&](double v) { return v * draw.brightness; });
  const auto range = std::ranges::minmax(plane.values);
  const double mean = moments(plane).first;
  plane = mapped(plane, [&](double v) {
    return std::clamp((v - mean) * draw.contrast + mean, range.min, range.max);
  });
  for (int axis = 0; axis < 3; ++axis) plane = coarsened(plane, axis, draw.resolution[axis]);
  plane = mapped(with_gamma(mapped(plane, std::negate()), draw.inverted_gamma), std::negate());
  return with_gamma(plane, draw.gamma);
}

class VolumePatches : public OnTarget {
 protected:
  double tolerance() const { return std::max(1e-5, GetParam().rounding()); }
};
UNET_TEST_ON(VolumePatches, dtype_targets());

TEST_P(VolumePatches, AreTheMiddleOfTheirCasesWithZerosAround) {
  VolumePlans plans = plain_plans({6, 8, 10}, 9);
  plans.labels.ignore = 3;
  PatchCases cases(plans);
  const Index3 size{3, 13, 10};
  std::vector<Volume<float>> channels(9);
  for (int c = 0; c < 9; ++c) channels[c] = noise_volume(size, c);
  const auto labels =
      volume_of<uint8_t>(size, [](auto z, auto y, auto x) { return (z + y + x) % 4; });
  cases.add(channels, labels);

  PatchRequest flipped = PatchRequest::middle(plans, 0);
  flipped.crop = {11, 13, 15};
  flipped.draw.flips = {true, false, true};
  const LoadedPatches got =
      load_patches(context(), cases.open(), {PatchRequest::middle(plans, 0), flipped});
  const auto want = [&](int64_t count, const auto& value) {
    return Array::of(
        volume_shape(2, plans.patch_size(), count), [&](auto n, auto z, auto i, auto c) {
          const int64_t slice = (n == 0 ? z : 5 - z) - 2;
          return slice < 0 || slice > 2 ? 0.0
                                        : value(c, slice, i / 10 + 2, n == 0 ? i % 10 : 9 - i % 10);
        });
  };
  EXPECT_EQ(got.images.values,
            want(9, [&](auto c, auto z, auto y, auto x) { return channels[c].row(z, y)[x]; })
                .rounded(context().activation_dtype())
                .values);
  EXPECT_EQ(got.labels.values, want(1, [&](auto, auto z, auto y, auto x) {
                                 return labels.row(z, y)[x] == 3 ? kIgnoredLabel
                                                                 : labels.row(z, y)[x];
                               }).values);
}

TEST_P(VolumePatches, HaveTheirIntensitiesChangedAsByNaiveCode) {
  using Channel = PatchDraw::Channel;
  for (const Index3& patch : {kPatch, Index3{1, 22, 19}}) {
    const double deep = patch[0] > 1 ? 1 : 0;
    const std::vector<Channel> draws{{.blur = {0.55 * deep, 0.8, 0.95}},
                                     {.brightness = 1.2},
                                     {.contrast = 1.25},
                                     {.contrast = 0.8},
                                     {.resolution = {1 - 0.4 * deep, 0.6, 0.6}},
                                     {.inverted_gamma = 0.75},
                                     {.gamma = 1.4},
                                     {},
                                     {{deep, 0.5, 0.7}, 0.8, 1.2, {1, 0.83, 0.83}, 1.3, 0.8},
                                     {.blur = {0, 1, 1}, .gamma = 0.7}};
    PatchCases cases(plain_plans(patch, 2));
    const std::vector channels{noise_volume(patch, 1), noise_volume(patch, 2)};
    cases.add(channels, LabelVolume(patch));
    std::vector requests(draws.size() / 2, PatchRequest::middle(cases.plans, 0));
    for (size_t i = 0; i < draws.size(); ++i) requests[i / 2].draw.channels[i % 2] = draws[i];

    const Array got = load_patches(context(), cases.open(), requests).images;
    for (int64_t i = 0; i < std::ssize(draws); ++i) {
      const Plane source = volume_of<double>(
          patch, [&](auto z, auto y, auto x) { return channels[i % 2].row(z, y)[x]; });
      EXPECT_LT(error_of(plane_of(got, patch, i / 2, i % 2), changed(source, draws[i])),
                tolerance())
          << "draw " << i;
    }
  }
}

TEST_P(VolumePatches, StayFiniteIfTheyAreFlat) {
  PatchCases cases(plain_plans(kPatch));
  cases.add({Volume<float>(kPatch, 1024)}, LabelVolume(kPatch));
  PatchRequest request = PatchRequest::middle(cases.plans, 0);
  request.draw.channels[0] = {.contrast = 1.2, .inverted_gamma = 0.7, .gamma = 1.5};
  EXPECT_THAT(load_patches(context(), cases.open(), {request}).images.values, testing::Each(1024));
}

TEST_P(VolumePatches, GetNormalNoiseOfTheirOwn) {
  PatchCases cases(plain_plans(kPatch, 2));
  cases.add(std::vector(2, Volume<float>(kPatch, 1e-6F)), LabelVolume(kPatch));
  std::vector requests(2, PatchRequest::middle(cases.plans, 0));
  for (int n = 0; n < 2; ++n) {
    requests[n].draw.noise = 0.05;
    requests[n].draw.noise_seed = n;
  }
  const Array got = load_patches(context(), cases.open(), requests).images;
  const Plane noise = plane_of(got, kPatch, 0);
  EXPECT_NEAR(moments(noise).first, 0, 0.003);
  EXPECT_NEAR(moments(noise).second, 0.05, 0.002);
  EXPECT_NEAR(moments(mapped(noise, [](double v) { return std::abs(v) > 0.1; })).first, 0.0455,
              0.012);

  const auto correlation = [&](const Plane& other, int64_t shift) {
    return std::inner_product(noise.values.begin() + shift, noise.values.end(),
                              other.values.begin(), 0.0) /
           (0.05 * 0.05 * static_cast<double>(voxels_in(kPatch)));
  };
  EXPECT_NEAR(correlation(plane_of(got, kPatch, 0, 1), 0), 0, 0.06);
  EXPECT_NEAR(correlation(plane_of(got, kPatch, 1), 0), 0, 0.06);
  for (const int64_t shift : {1, 2, 8, 19, 19 * 22})
    EXPECT_NEAR(correlation(noise, shift), 0, 0.06);
}

class VolumePatchesFp32 : public VolumePatches {};
UNET_TEST_ON(VolumePatchesFp32, fp32_targets());

/// Where nnU-Net takes a voxel from: mirrored, zoomed, and turned about z, y and x in turn.
Point source_of(Point point, const PatchDraw& draw) {
  for (int axis = 0; axis < 3; ++axis) {
    point[axis] -= static_cast<double>(kPatch[axis] - 1) / 2;
    point[axis] *= draw.flips[axis] ? -draw.zoom : draw.zoom;
  }
  for (int axis = 0; axis < 3; ++axis) {
    const double angle = draw.degrees[axis] * std::numbers::pi / 180;
    double& a = point[(axis + 1) % 3];
    double& b = point[(axis + 2) % 3];
    std::tie(a, b) = std::pair(a * std::cos(angle) - b * std::sin(angle),
                               a * std::sin(angle) + b * std::cos(angle));
  }
  return point;
}

// The channels hold each voxel's coordinates, so the image says where each label must come from.
TEST_P(VolumePatchesFp32, MoveWithTheirMasks) {
  const Index3 size{41, 41, 41};
  PatchCases cases(plain_plans(kPatch, 3));
  const auto labels = volume_of<uint8_t>(
      size, [](auto z, auto y, auto x) { return Random(z / 2).fork(y / 3).bits(x / 2) % 3; });
  cases.add({volume_of<float>(size, [](auto z, auto, auto) { return z + 1; }),
             volume_of<float>(size, [](auto, auto y, auto) { return y + 1; }),
             volume_of<float>(size, [](auto, auto, auto x) { return x + 1; })},
            labels);
  std::vector requests(3, PatchRequest::middle(cases.plans, 0));
  for (PatchRequest& request : requests) request.crop = {39, 39, 39};
  requests[0].draw.degrees = {25, -12, 17};
  requests[1].draw.zoom = 1.37;
  requests[2].draw.degrees = {-8, 29, -21};
  requests[2].draw.zoom = 0.73;
  requests[2].draw.flips = {true, true, false};
  const LoadedPatches got = load_patches(context(), cases.open(), requests);

  const Point centre{20, 20, 20};
  for (int64_t voxel = 0; voxel < 3 * voxels_in(kPatch); ++voxel) {
    const auto place = [&](int64_t step, int axis) {
      return static_cast<double>(voxel / step % kPatch[axis]);
    };
    Point source = source_of({place(kPatch[1] * kPatch[2], 0), place(kPatch[2], 1), place(1, 2)},
                             requests[voxel / voxels_in(kPatch)].draw);
    for (int axis = 0; axis < 3; ++axis) {
      source[axis] += centre[axis];
      ASSERT_NEAR(got.images.values[3 * voxel + axis] - 1, source[axis], 1e-4) << voxel;
    }
    std::array<double, 3> votes{};
    for (int corner = 0; corner < 8; ++corner) {
      Index3 at{};
      double weight = 1;
      for (int axis = 0; axis < 3; ++axis) {
        at[axis] = static_cast<int64_t>(source[axis]) + (corner >> axis & 1);
        weight *= 1 - std::abs(source[axis] - static_cast<double>(at[axis]));
      }
      votes[labels.row(at[0], at[1])[at[2]]] += weight;
    }
    ASSERT_GT(votes.at(static_cast<size_t>(got.labels.values[voxel])),
              std::ranges::max(votes) - 1e-4);
  }
}

TEST_P(VolumePatchesFp32, AreZeroAgainOutsideTheMaskOfTheirNormalisation) {
  VolumePlans plans = plain_plans(kPatch, 2);
  plans.channels[1] = {.use_mask = true};
  PatchCases cases(plans);
  const Index3 size{8, 22, 19};  // With a corner of zeros, and a slice short at each end.
  Volume<float> values = noise_volume(size, 1);
  for (int64_t y = 0; y < 6; ++y) std::fill_n(values.row(0, y), 6, 0.0F);
  cases.add({values, values}, LabelVolume(size));
  PatchRequest request = PatchRequest::middle(plans, 0);
  request.draw.noise = 0.1;
  request.draw.masks = true;

  const LoadedPatches got = load_patches(context(), cases.open(), {request});
  EXPECT_THAT(got.labels.values, testing::Each(0));
  EXPECT_EQ(std::ranges::count(plane_of(got.images, kPatch, 0, 0).values, 0), 0);
  const auto zeros = mapped(plane_of(got.images, kPatch, 0, 1), [](double v) { return v == 0; });
  EXPECT_EQ(zeros, volume_of<double>(kPatch, [](auto z, auto y, auto x) {
              return z == 0 || z == 9 || (z == 1 && y < 6 && x < 6);
            }));
}

/// Two cases, and batches of three patches with all that is drawn.
struct Drawn {
  Drawn() {
    for (const Index3& size : {Index3{30, 17, 45}, Index3{7, 40, 21}}) {
      cases.add({noise_volume(size, 1), noise_volume(size, 2)},
                volume_of<uint8_t>(
                    size, [](auto z, auto y, auto x) { return (z / 3 + y / 5 + x / 4) % 3; }));
    }
    cases.open();
  }

  std::vector<PatchRequest> batch(int64_t step) const {
    const data::PatchSampler sampler(cases.dataset, cases.plans, {3});
    return {sampler.training(step, 0), sampler.training(step, 1), sampler.training(step, 2)};
  }
  PatchLoader::Pass pass(int64_t steps) const {
    return {steps, [this](int64_t step) { return batch(step); }, true};
  }

  PatchCases cases{plain_plans(kPatch, 2)};
};

TEST_P(VolumePatchesFp32, DoNotDependOnHowTheBatchIsCut) {
  const Drawn drawn;
  const auto partition = std::make_shared<RowPartition>(std::vector<int64_t>{0, 4, 8, 10});
  Context middle(GetParam().device.open({.threads = 1, .workspace_bytes = 1 << 20}),
                 {GetParam().precision}, std::make_unique<NoPeers>(1, 3));
  PatchLoader loader(context(), *drawn.cases.store, 3, PatchAugmentations::all());
  loader.start(drawn.pass(5));
  for (int64_t step = 0; step < 5; ++step) {
    const data::StagedPatches staged = loader.send();
    const Array images = download(staged.images({0, 3}));
    const Array labels = download(staged.labels());
    const auto part = [](const Array& whole, Interval patches, Interval slices) {
      return Array::of(whole.shape.with_batch(patches.size()).with_height(slices.size()),
                       [&](auto n, auto z, auto i, auto c) {
                         return whole.at(patches.first + n, slices.first + z, i, c);
                       })
          .values;
    };
    EXPECT_TRUE(download(staged.images({1, 3})).values == part(images, {1, 3}, {0, 10}));
    EXPECT_EQ(staged.images({3, 3}).shape().n, 0);

    const LoadedPatches slab =
        load_patches(middle, *drawn.cases.store, {drawn.batch(step)[2]}, partition);
    EXPECT_TRUE(slab.images.values == part(images, {2, 3}, {4, 8}));
    EXPECT_TRUE(slab.labels.values == part(labels, {2, 3}, {4, 8}));
  }
}

TEST_P(VolumePatchesFp32, ComeFromAGraphAsFromLaunches) {
  if (!GetParam().device.gpu) GTEST_SKIP() << "only a GPU has graphs";
  const Drawn drawn;
  const auto cpu = Target{}.open();
  PatchLoader loader(context(), *drawn.cases.store, 3, PatchAugmentations::all());
  const Tensor result = Tensor::empty(context(), volume_shape(3, kPatch, 2), DType::kF32);
  std::map<const void*, Graph> graphs;
  loader.start(drawn.pass(7));
  for (int64_t step = 0; step < 7; ++step) {
    const data::StagedPatches staged = loader.send();
    const auto work = [&] { stream().copy(staged.images({0, 3}).view(), result.mutable_view()); };
    if (step == 0) {
      work();
    } else {
      graphs.try_emplace(staged.packed.view().data, context().device(), work)
          .first->second.launch();
    }
    EXPECT_LT(relative_error(download(result),
                             load_patches(*cpu, *drawn.cases.store, drawn.batch(step)).images),
              1e-3);  // A gamma below 1 is steep at the lowest voxel.
  }
  EXPECT_EQ(graphs.size(), 2U);
}

TEST_P(VolumePatchesFp32, TakeTheMemoryThatIsPlannedWithoutTheirFiles) {
  const Drawn drawn;
  const auto run = [&](Context& on) {
    PatchLoader loader(on, *drawn.cases.store, 3, PatchAugmentations::all());
    loader.start(drawn.pass(1));
    const data::StagedPatches staged = loader.send();
    const Tensor labels = staged.labels();
    staged.images({0, 3});
    on.stream().synchronize();
    return std::pair(on.device().allocator().peak(), on.device().work().launches);
  };
  const auto real = run(context());
  std::filesystem::remove_all(drawn.cases.folder.path());
  Context plan(Device::plan(GetParam().device.backend(), Target::small_workspace()), {});
  EXPECT_EQ(run(plan), real);
  EXPECT_THAT(message_of<InputError>([&] { run(context()); }), HasSubstr("case_"));
}

}  // namespace
}  // namespace unet::test
