#include <gtest/gtest.h>

#include <cmath>

#include "core/error.h"
#include "core/volume/cropping.h"
#include "kernels/volume/preprocess.h"
#include "kernels/volume/resample.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

using testing::FloatNear;
using testing::Pointwise;

template <class T>
Volume<T> along(int axis, std::vector<T> values) {
  Volume<T> volume({1, 1, 1});
  volume.size[axis] = std::ssize(values);
  volume.values = std::move(values);
  return volume;
}

class VolumeResampling : public OnTarget {};
UNET_TEST_ON(VolumeResampling, fp32_targets());

// The values are those of skimage.transform.resize(order=3, mode="edge", anti_aliasing=False).
TEST_P(VolumeResampling, TheSplineIsSkimagesAlongEachAxis) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const std::vector<float>& want :
         {std::vector<float>{2.61526, 6.09790, 9.00000, 9.00000, 3.03974, 1.47090, 4.00613, 1.52813,
                             2.30634, 5.37164},
          {6.90309, 1.00000, 1.76187}}) {
      const Volume<float> got = kernels::resample_image(
          context(), along<float>(axis, {3, 9, 9, 1, 4, 1, 5}), along(axis, want).size, -1);
      EXPECT_THAT(got.values, Pointwise(FloatNear(1e-4), want));
    }
  }
}

TEST_P(VolumeResampling, LabelsAreNeverMixed) {
  for (int axis = 0; axis < 3; ++axis) {
    const auto want = along<uint8_t>(axis, {0, 0, 7, 7, 255, 255});
    EXPECT_EQ(kernels::resample_labels(context(), along<uint8_t>(axis, {0, 7, 255}), want.size, -1),
              want);
  }
  // Three corners of four outweigh the nearest.
  LabelVolume square({1, 2, 2}, 2);
  square.values[3] = 9;
  EXPECT_THAT(kernels::resample_labels(context(), square, {1, 1, 1}, -1).values, ElementsAre(2));
}

// A spline through a ramp is that ramp, away from its ends.
TEST(VolumeSlabs, TheyJoinWithoutASeam) {
  const auto context = Target{}.open();
  Volume<float> ramp({60, 500, 500});
  LabelVolume labels(ramp.size);
  for (int z = 0; z < 60; ++z) {
    std::fill_n(ramp.row(z, 0), 500 * 500, z);
    std::fill_n(labels.row(z, 0), 500 * 500, z);
  }
  const Volume<float> image = kernels::resample_image(*context, ramp, {120, 2, 3}, -1);
  const LabelVolume mask = kernels::resample_labels(*context, labels, {120, 2, 3}, -1);
  for (int z = 20; z < 100; ++z) {
    EXPECT_NEAR(image.row(z, 1)[2], z / 2.0 - 0.25, 1e-4);
    EXPECT_EQ(mask.row(z, 1)[2], z / 2);
  }
}

TEST(VolumeCropping, OnlyEnclosedZerosAreInside) {
  Scan scan{{Volume<float>({5, 5, 6})}};
  Volume<float>& image = scan.channels[0];
  for (int z = 1; z < 4; ++z) {
    for (int y = 1; y < 4; ++y) std::fill_n(image.row(z, y) + 1, 5, 1);
  }
  image.row(2, 2)[2] = image.row(2, 2)[4] = image.row(2, 2)[5] = 0;
  image.row(1, 1)[1] = 0;  // It touches the hole only at a corner.
  EXPECT_EQ(nonzero_box(scan), (Box{{{1, 4}, {1, 4}, {1, 6}}}));
  const Volume<uint8_t> mask = nonzero_mask(scan);
  EXPECT_THAT(std::vector(mask.row(2, 2), mask.row(2, 3)), ElementsAre(0, 1, 1, 1, 0, 0));
}

TEST(VolumePreparing, WhatCannotBePredictedIsNamed) {
  const auto context = Target{}.open();
  const VolumePlans plans{.channels = {{"T2"}}};
  const auto fault_of = [&](const Scan& scan) {
    return message_of<InputError>([&] { prepare_scan(*context, plans, scan); });
  };
  const Volume<float> ones({4, 4, 4}, 1);
  EXPECT_THAT(fault_of({{ones, ones}}), HasSubstr("2 channels"));
  EXPECT_THAT(fault_of({{ones}, {0.001, 0.001, 0.001}}), HasSubstr("millimetres"));
  EXPECT_THAT(fault_of({{ones}, {1000, 1000, 1000}}), HasSubstr("too many voxels"));
  EXPECT_THAT(fault_of({{Volume<float>({4, 4, 4}, NAN)}}), HasSubstr("'T2' are NaN"));
}

}  // namespace
}  // namespace unet::test
