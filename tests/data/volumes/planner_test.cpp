#include "data/volumes/planner.h"

#include <gtest/gtest.h>

#include <numeric>

#include "core/error.h"
#include "data/volumes/volume_split.h"
#include "tests/data/volumes/recorded.h"
#include "tests/support/files.h"

namespace unet::test {
namespace {

data::VolumeDataset surveyed(const std::vector<Index3>& sizes, const std::vector<Spacing>& spacings,
                             int labels = 2) {
  data::VolumeDataset dataset;
  dataset.cases.assign(sizes.size(), {.images = {"case.nii"}});
  data::VolumeSurvey& survey = dataset.survey;
  survey.channel_names = {"MRI"};
  survey.labels.classes.resize(labels);
  survey.fingerprint.channels.resize(1);
  for (size_t i = 0; i < sizes.size(); ++i)
    survey.fingerprint.cases.push_back({sizes[i], box_of(sizes[i]), spacings[i]});
  return dataset;
}

/// As nnU-Net's plans have it: in 2-D, without the first axis.
template <class T>
std::vector<T> in_network(const VolumePlans& plans, const std::array<T, 3>& values) {
  return {values.begin() + int{plans.network.is_2d}, values.end()};
}

TEST(VolumePlanner, GivesNnUNetsPlans) {
  int compared = 0;
  for (const Json& set : recorded("plans.json")) {
    const data::VolumeDataset dataset = surveyed(set["sizes"], set["spacings"], set["labels"]);
    for (const char* configuration : {"3d_fullres", "2d"}) {
      SCOPED_TRACE(dump_json(set["sizes"]) + configuration);
      if (!set.contains(configuration)) {
        EXPECT_THAT(message_of<InputError>([&] { data::plan_experiment(dataset); }),
                    HasSubstr("2d"));
        continue;
      }
      const VolumePlans plans = data::plan_experiment(dataset, {configuration});
      const Json& want = set[configuration];
      Json got{{"spacing", want["spacing"]},
               {"patch_size", in_network(plans, plans.patch_size())},
               {"batch_size", plans.batch_size},
               {"batch_dice", plans.batch_dice},
               {"features_per_stage", plans.network.features}};
      for (int64_t stage = 0; stage < plans.network.stages(); ++stage) {
        got["strides"].push_back(in_network(plans, plans.network.strides[stage]));
        got["kernel_sizes"].push_back(in_network(plans, plans.network.kernel_sizes[stage]));
      }
      EXPECT_EQ(got, want);
      EXPECT_EQ(Json(plans.transpose_forward), set["transpose_forward"]);
      EXPECT_THAT(in_network(plans, plans.spacing),
                  testing::Pointwise(testing::DoubleNear(1e-9),
                                     want["spacing"].get<std::vector<double>>()));
      ++compared;
    }
  }
  EXPECT_GT(compared, 60);
}

TEST(VolumePlanner, FitsTheNetworkToAGivenPatch) {
  const data::VolumeDataset dataset = surveyed({{300, 300, 300}}, {{1, 1, 1}});
  const auto plan = [&](const Index3& patch) {
    return data::plan_experiment(dataset, {.patch_size = patch});
  };
  EXPECT_THAT(plan({256, 256, 256}).network.features, ElementsAre(32, 64, 128, 256, 320, 320, 320));
  EXPECT_EQ(plan({256, 256, 256}).batch_size, 2);
  EXPECT_EQ(plan({35, 50, 36}).patch_size(), (Index3{40, 56, 40}));
  EXPECT_THAT(message_of<InputError>([&] { plan({4, 4, 9}); }), HasSubstr("too small"));
  EXPECT_THAT(message_of<InputError>([&] { data::plan_experiment(dataset, {"3d_lowres"}); }),
              HasSubstr("3d_lowres"));
}

TEST(VolumePlanner, NormalisesWithinTheMaskOnlyIfCroppingRemovesAQuarter) {
  data::VolumeDataset dataset = surveyed({{40, 40, 40}}, {{1, 1, 1}});
  dataset.survey.channel_names = {"T1", "CT"};
  dataset.survey.fingerprint.channels = {{}, {.mean = 50, .deviation = 20, .low = -7, .high = 300}};
  dataset.survey.fingerprint.cases[0].crop[0] = {0, 30};
  EXPECT_FALSE(data::plan_experiment(dataset).channels[0].use_mask);
  dataset.survey.fingerprint.cases[0].crop[0] = {1, 30};
  const VolumePlans plans = data::plan_experiment(dataset);
  EXPECT_TRUE(plans.channels[0].use_mask);
  EXPECT_FALSE(plans.channels[1].use_mask);
  const std::vector<data::PlanLine> lines = data::explain_plans(plans);
  EXPECT_THAT(lines[1].text, AllOf(HasSubstr("T1: z-score within"), HasSubstr("-7 to 300")));
  EXPECT_THAT(lines[2].text, AllOf(HasSubstr("32x40x40"), HasSubstr("29x40x40")));
}

TEST(VolumePlanner, RefusesACaseInOtherUnitsByName) {
  const auto dataset = surveyed({3, {99, 99, 99}}, {{1, 1, 1}, {1, 1, 1}, {1e3, 1e3, 1e3}});
  EXPECT_THAT(message_of<InputError>([&] { data::plan_experiment(dataset); }),
              AllOf(HasSubstr("case.nii"), HasSubstr("units")));
}

TEST(VolumeFolds, AreNnUNets) {
  for (const std::vector<int64_t> want : recorded("folds.json"))
    EXPECT_EQ(data::nnunet_folds(std::ssize(want), std::ranges::max(want) + 1), want);
}

TEST(Fingerprint, WeighsCasesAlikeWhateverTheirSize) {
  Volume<float> ramp({100, 100, 10});
  std::iota(ramp.values.begin(), ramp.values.end(), 0.0F);
  const Volume<float> flat({1, 1, 3}, 1e6F);
  LabelVolume one_voxel(flat.size);
  one_voxel.values[1] = 2;
  const std::vector cases{data::foreground_intensities(ramp, LabelVolume(ramp.size, 1), 1000),
                          data::foreground_intensities(flat, LabelVolume(flat.size), 1000),
                          data::foreground_intensities(flat, one_voxel, 1000)};
  EXPECT_EQ(cases[0].samples.size(), 1000U);
  // Half of the weight is uniform from 0 to 99,999, and half at a million.
  const IntensityStats stats = data::pooled_stats(cases);
  EXPECT_NEAR(stats.mean, 524'999.75, 1e-3);
  EXPECT_NEAR(stats.deviation, std::sqrt((1e10 - 1) / 24 + 475'000.25 * 475'000.25), 1e-3);
  EXPECT_NEAR(stats.low, 1000, 100);  // A sample stands for 100 voxels.
  EXPECT_EQ(stats.high, 1e6);
  EXPECT_EQ(stats.min, 0);
}

}  // namespace
}  // namespace unet::test
