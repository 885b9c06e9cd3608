#include <iostream>

#include "core/format.h"
#include "tests/card/card.h"
#include "tests/support/c_model.h"
#include "tests/support/process.h"
#include "tests/support/training.h"
#include "tools/shapes.h"

namespace unet::test {
namespace {

constexpr int64_t kGiB = int64_t{1} << 30;

TEST_P(Card, WhatLiesOutsideTheArenaFitsTheRoomThatIsLeftForIt) {
  const TinyRun run(full_size() ? Extent{800, 800} : Extent{32, 32}, 4, [](TrainOptions& options) {
    if (full_size()) options.architecture = "resnet34";
  });
  const auto context = open();
  Device& device = context->device();
  const int64_t before = device.driver().free_bytes();
  const auto trainer = run.start(*context, 4);
  TinyRun::train(*trainer, 4);
  const int64_t outside = before - device.driver().free_bytes() - device.allocator().reserved();
  std::cout << format_bytes(outside) << " outside the arena, besides CUDA's context\n";
  EXPECT_LE(outside, before - arena_budget(Backend::kCuda, 0, before));
}

// Each simulated process has cards of its own, so there this shows only that the test runs.
TEST_P(Card, ARunFitsWhatAnotherProcessHasLeft) {
  const TempFolder folder;
  tools::write_shapes(folder / "data", {.count = 10, .size = {32, 32}});
  const auto context = open();
  if (Device& device = context->device(); full_size())
    device.allocator().reserve(device.driver().free_bytes() - 5 * kGiB);
  const Outcome outcome = run(
      {"unet_train", folder / "data", "--devices", "0", "--pretrained", "none", "--epochs", "1",
       "--steps-per-epoch", full_size() ? "5" : "1", "--batch-size", "8", "--out", folder / "run",
       "--arch", full_size() ? "resnet34" : "tiny", "--size", full_size() ? "800" : "32"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr(full_size() ? "more work" : "plan"));
}

TEST_P(Card, APredictionOnDeviceMemoryIsThatOnTheHosts) {
  const Extent size = full_size() ? Extent{3000, 6000} : Extent{57, 70};
  const CModel model;
  const auto predictor = model.predictor(0);
  std::vector<uint8_t> pixels = noise_bytes(3 * size.pixels());
  std::vector<uint8_t> want(size.pixels());
  unet_frame in = frame_of(pixels, size, UNET_RGB);
  unet_frame out = frame_of(want, size, UNET_GREY);
  ASSERT_EQ(unet_predict_frame(predictor.get(), &in, &out, nullptr), UNET_OK) << unet_last_error();

  const auto context = open();
  const Tensor image = Tensor::empty(*context, Shape::vector(std::ssize(pixels)), DType::kU8);
  const Tensor mask = Tensor::empty(*context, Shape::vector(std::ssize(want)), DType::kU8);
  image.write(pixels);
  in.data = image.mutable_view().data;
  out.data = mask.mutable_view().data;
  in.memory = out.memory = UNET_DEVICE;
  ASSERT_EQ(unet_predict_frame(predictor.get(), &in, &out, context->stream().native()), UNET_OK)
      << unet_last_error();
  EXPECT_TRUE(mask.read<uint8_t>() == want);
  EXPECT_EQ(unet_predictor_synchronize(predictor.get()), UNET_OK);
}

}  // namespace
}  // namespace unet::test
