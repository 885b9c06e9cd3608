#include <cuda_runtime_api.h>
#include <gtest/gtest.h>
#include "tests/sim/machine.h"
#include "tests/support/c_model.h"

namespace unet::test {
namespace {

// The simulator refuses work on two streams that no event orders, so a missing wait in either
// direction fails.
TEST(SimEmbedding, DeviceMemoryOnTheCallersStreamNeitherWaitsNorAllocates) {
  setenv("UNET_CHECK_MEMORY", "0", 1);  // It would add waits of its own.
  constexpr Extent kSize{57, 70};
  for (const ModelInfo& info :
       {CModel::three_classes(), CModel::three_classes(ResizeMode::kTile), CModel::enlarger()}) {
    const CModel model(info);
    const auto predictor = model.predictor(1);
    const int32_t format = info.task == TaskKind::kRestore ? UNET_RGB : UNET_GREY;
    const Extent size = kSize * info.scale;
    std::vector<uint8_t> pixels = noise_bytes(kSize.pixels() * 3);
    std::vector<uint8_t> want(size.pixels() * (format == UNET_RGB ? 3 : 1));
    const unet_frame host_in = frame_of(pixels, kSize, UNET_BGR);
    const unet_frame host_out = frame_of(want, size, format);
    ASSERT_EQ(unet_predict_frame(predictor.get(), &host_in, &host_out, nullptr), UNET_OK)
        << unet_last_error();

    cudaSetDevice(1);
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    unet_frame in{nullptr, kSize.h, kSize.w, 0, UNET_BGR, UNET_DEVICE};
    unet_frame out{nullptr, size.h, size.w, 0, format, UNET_DEVICE};
    cudaMalloc(&in.data, pixels.size());
    cudaMalloc(&out.data, want.size());
    cudaMemsetAsync(in.data, 0, pixels.size(), stream);
    ASSERT_EQ(unet_predict_frame(predictor.get(), &in, &out, stream), UNET_OK) << unet_last_error();
    ASSERT_EQ(
        cudaMemcpyAsync(in.data, pixels.data(), pixels.size(), cudaMemcpyHostToDevice, stream),
        cudaSuccess);

    sim::Machine& machine = sim::machine();
    machine.counters = {};
    const int64_t pending = machine.scheduler.pending_tasks();
    ASSERT_EQ(unet_predict_frame(predictor.get(), &in, &out, stream), UNET_OK) << unet_last_error();
    EXPECT_EQ(machine.counters.allocations, 0);
    EXPECT_EQ(machine.counters.drains, 0);
    EXPECT_GE(machine.scheduler.pending_tasks(), pending + machine.counters.launches);

    std::vector<uint8_t> got(want.size());
    ASSERT_EQ(cudaMemcpyAsync(got.data(), out.data, got.size(), cudaMemcpyDeviceToHost, stream),
              cudaSuccess);
    cudaStreamSynchronize(stream);
    EXPECT_EQ(got, want);
    cudaFree(in.data);
    cudaFree(out.data);
    cudaStreamDestroy(stream);
  }
  setenv("UNET_CHECK_MEMORY", "1", 1);
}

TEST(SimEmbedding, PredictorsShareTheWeights) {
  const CModel model;
  const auto used = [] { return sim::machine().memory.used(2); };
  const auto first = model.predictor(2);
  const int64_t with_one = used();
  const auto second = model.predictor(2);
  EXPECT_LT(used() - with_one, with_one - static_cast<int64_t>(file_size(model.path())) / 2);
}

}  // namespace
}  // namespace unet::test
