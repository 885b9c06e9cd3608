#include "nn/volume/volume_predictor.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/file.h"
#include "nn/weights/nnunet_folder.h"
#include "tests/nn/volume/recorded.h"
#include "tests/support/c_model.h"
#include "tests/support/process.h"
#include "tests/support/ranks.h"

namespace unet::test {
namespace {

std::unique_ptr<VolumePredictor> open(const RecordedCase& recorded, const Target& target,
                                      Predictor::Options options, int devices = 1) {
  const SharedModel model(open_any_model(recorded.results()));
  options.precision = target.precision;
  std::vector<VolumePredictor::Opened> opened(devices);
  for (auto& one : opened) one = {target.device, target.open()};
  return std::make_unique<VolumePredictor>(model, std::move(opened), options);
}

class VolumePredictorOn : public testing::TestWithParam<Target> {};
UNET_TEST_ON(VolumePredictorOn, fp32_targets());

TEST_P(VolumePredictorOn, TheToolWritesNnUNetsMasks) {
  for (const char* name : {"mri", "ct", "sagittal", "slices", "turned"}) {
    const RecordedCase recorded(name);
    const TempFolder out;
    const std::string two = device_list(GetParam(), 2);
    const Outcome outcome = run({"unet_predict", recorded.results(), recorded.folder / "scan",
                                 "--out", out.path(), "--tta", "--precision", "fp32", "--devices",
                                 two.empty() ? GetParam().device.name() : two});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_GE(recorded.agreement(data::read_mask(out / "case.nii.gz")), 0.999) << name;
  }
}

TEST_P(VolumePredictorOn, BatchesAndDevicesChangeNoLabel) {
  const RecordedCase recorded("slices");
  const LabelVolume one = open(recorded, GetParam(), {.batch_size = 3})->predict(recorded.scan());
  EXPECT_EQ(open(recorded, GetParam(), {.batch_size = 3}, 3)->predict(recorded.scan()), one);
  EXPECT_EQ(open(recorded, GetParam(), {.batch_size = 1})->predict(recorded.scan()), one);
}

TEST_P(VolumePredictorOn, TheCInterfaceGivesNnUNetsLabels) {
  const RecordedCase recorded("sagittal");
  const TempFolder folder;
  const std::string file = folder / "model.safetensors";
  unet_model* model = nullptr;
  EXPECT_EQ(unet_model_load(recorded.results().c_str(), &model), UNET_BAD_MODEL);
  EXPECT_THAT(unet_last_error(), HasSubstr("unet_export"));
  ASSERT_EQ(run({"unet_export", recorded.results(), "--model", file}).status, 0);
  ASSERT_EQ(unet_model_load(file.c_str(), &model), UNET_OK) << unet_last_error();
  int32_t label = 0;
  EXPECT_EQ(unet_model_get_label(model, 2, &label), UNET_OK);
  EXPECT_EQ(label, 4);

  unet_options options = UNET_OPTIONS_INIT;
  options.device = GetParam().device.gpu.value_or(UNET_CPU);
  options.precision = UNET_FP32;
  options.flips = 1;
  unet_predictor* made = nullptr;
  ASSERT_EQ(unet_predictor_create(model, &options, &made), UNET_OK) << unet_last_error();
  const CModel::Predictor predictor(made, unet_predictor_free);
  unet_model_free(model);

  const Scan scan = recorded.scan();
  const std::vector<int16_t> voxels(scan.channels[0].values.begin(), scan.channels[0].values.end());
  unet_volume volume{sizeof volume, voxels.data(), UNET_INT16, 1, 14, 15, 6, {}};
  LabelVolume labels(scan.size());
  const auto predict = [&](size_t count, unet_progress progress = nullptr) {
    return unet_predict_volume(made, &volume, labels.values.data(), count, progress, nullptr);
  };
  EXPECT_EQ(predict(voxels.size()), UNET_INVALID_ARGUMENT);
  EXPECT_THAT(unet_last_error(), HasSubstr("spacing"));
  std::ranges::copy(scan.spacing, volume.spacing);
  EXPECT_EQ(predict(voxels.size() - 1), UNET_INVALID_ARGUMENT);
  EXPECT_EQ(predict(voxels.size(), [](void*, int64_t done, int64_t) { return int{done == 2}; }),
            UNET_FAILED);
  ASSERT_EQ(predict(voxels.size()), UNET_OK) << unet_last_error();
  EXPECT_GE(recorded.agreement(labels), 0.999);

  std::vector<uint8_t> pixels(64);
  const unet_frame frame = frame_of(pixels, {8, 8}, UNET_GREY);
  EXPECT_EQ(unet_predict_frame(made, &frame, &frame, nullptr), UNET_INVALID_ARGUMENT);
  EXPECT_EQ(
      unet_predict_volume(CModel().predictor().get(), &volume, pixels.data(), 64, nullptr, nullptr),
      UNET_INVALID_ARGUMENT);
}

class VolumesInHalves : public testing::TestWithParam<Target> {};
UNET_TEST_ON(VolumesInHalves, half_targets());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(VolumesInHalves);

TEST_P(VolumesInHalves, OnlyNearTiesChange) {
  const RecordedCase recorded("slices");
  EXPECT_GE(
      recorded.agreement(open(recorded, GetParam(), {.flips = true})->predict(recorded.scan())),
      0.96);
}

/// The spacing is that of the case `turned`'s network, which has one channel.
Scan waves(const Index3& size) {
  Scan scan{{Volume<float>(size)}};
  for (int i = 0; float& value : scan.channels[0].values) value = std::sin(0.37F * ++i) + 2;
  return scan;
}

TEST(VolumeMemory, ItDoesNotGrowWithTheDepth) {
  const SharedModel model(open_any_model(RecordedCase("turned").results()));
  std::vector<int64_t> peaks;
  for (const int64_t depth : {40, 328}) {
    const auto context = Target{}.open();
    const FoldedNetwork network(*context, model.info());
    VolumePredictor(*context, network.network(), model.info(), {}).predict(waves({depth, 24, 20}));
    peaks.push_back(context->device().allocator().peak());
  }
  // Only the tables grow. The further slices' logits would take 4.4 MB.
  EXPECT_LT(peaks[1] - peaks[0], 16'000);
}

TEST(VolumeMemory, ASlabThatDoesNotFitIsDoneInStripsWithTheSameLabels) {
  const RecordedCase recorded("turned");
  const Scan scan = waves({10, 150, 140});
  int64_t windows = 0;
  const auto count = [&](int64_t /*done*/, int64_t all) { windows = all; };
  const LabelVolume whole = open(recorded, {}, {})->predict(scan, count);
  EXPECT_EQ(windows, 2 * 24 * 27);
  EXPECT_EQ(open(recorded, {}, {.memory_limit = 5 << 20})->predict(scan, count), whole);
  EXPECT_GT(windows, 2 * 24 * 27);
  EXPECT_THAT(
      message_of<DoesNotFit>([&] { open(recorded, {}, {.memory_limit = 200'000})->predict(scan); }),
      HasSubstr("out of memory by"));
}

// nnU-Net's own example is the first.
TEST(WindowGrid, WindowsAreSpreadEvenlyAndTheirWeightsAddUpToOne) {
  const WindowGrid grid({110, 5, 13}, {64, 8, 8});
  EXPECT_THAT(grid.starts,
              ElementsAre(ElementsAre(0, 23, 46), ElementsAre(0), ElementsAre(0, 2, 5)));
  EXPECT_THAT(grid.padding, ElementsAre(0, 1, 0));
  const std::vector<float> weights = grid.weights();
  const auto at = [&](int64_t window, int64_t z) {
    return weights[grid.weights_of({window, 0, 0})[0] + z - grid.starts[0][window]];
  };
  EXPECT_NEAR(at(0, 50) + at(1, 50) + at(2, 50), 1, 1e-6);
  EXPECT_NEAR(at(0, 50) / at(1, 50), std::exp(-(18.0 * 18 - 5 * 5) / 128), 1e-6);
}

}  // namespace
}  // namespace unet::test
