#include <cuda_runtime_api.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "core/error.h"
#include "core/pinned_buffer.h"
#include "tests/sim/machine.h"
#include "tests/sim/planted.h"
#include "tests/support/array.h"
#include "tests/support/files.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

// Each test plants a fault, and shows that the sound form of the same code passes.
class SimCatches : public testing::Test {
 protected:
  void TearDown() override { cudaGetLastError(); }

  Tensor unwritten() const { return Tensor::empty(*gpu, Shape::vector(64), DType::kF32); }
  Tensor ramp(double first = 0) const {
    const auto value = [&](auto, auto, auto, int64_t c) { return first + static_cast<double>(c); };
    return upload(*gpu, Array::of(Shape::vector(64), value), DType::kF32);
  }
  cudaStream_t native() const { return static_cast<cudaStream_t>(stream.native()); }

  std::unique_ptr<Context> gpu = Target{{0}}.open();
  Stream& stream = gpu->stream();
  Tensor x = ramp();
  Tensor y = unwritten();
};

TEST_F(SimCatches, AMissingBarrier) {
  const auto with_seed = [&](uint64_t seed, bool barrier) {
    sim::machine().scheduler.random().seed(seed);
    reverse(stream, x.view(), y.mutable_view(), barrier);
    std::vector<float> result = y.read<float>();
    std::ranges::replace_if(
        result, [](float value) { return std::isnan(value); }, -1);
    return result;
  };
  std::vector<float> want = x.read<float>();
  std::ranges::reverse(want);
  EXPECT_EQ(with_seed(1, true), want);
  EXPECT_EQ(with_seed(2, true), want);
  EXPECT_NE(with_seed(1, false), want);
  EXPECT_NE(with_seed(1, false), with_seed(2, false));
}

TEST_F(SimCatches, AReadOfSharedMemoryThatTheBlockDidNotWrite) {
  stage(stream, x.view(), y.mutable_view(), 2);
  EXPECT_EQ(y.read<float>(), x.read<float>());
  for (int order = 0; order < 8; ++order) {
    stage(stream, x.view(), y.mutable_view(), 1);
    EXPECT_EQ(y.read<float>()[5], 5);
    EXPECT_TRUE(std::isnan(y.read<float>()[37]));
  }
}

TEST_F(SimCatches, AReadPastTheEnd) {
  load_pack(stream, x.view(), 64, y.mutable_view());
  EXPECT_GT(y.read<float>()[0], 1e38);
}

TEST_F(SimCatches, AWritePastTheEnd) {
  const auto write = [&](int64_t count) {
    increment(stream, x.view(), unwritten().mutable_view(), count);
    gpu->device().allocator().verify();
  };
  EXPECT_NO_THROW(write(64));
  EXPECT_THAT(message_of<Error>([&] { write(65); }), HasSubstr("past the end"));
}

TEST_F(SimCatches, AReadOfUnwrittenOrFreedMemory) {
  const auto result_from = [&](ConstView source) {
    increment(stream, source, y.mutable_view(), 64);
    return y.read<float>()[5];
  };
  EXPECT_EQ(result_from(ramp().view()), 6);
  EXPECT_TRUE(std::isnan(result_from(unwritten().view())));  // It lies where that ramp did.
  const ConstView dangling = ramp().view();
  EXPECT_TRUE(std::isnan(result_from(dangling)));
}

TEST_F(SimCatches, AMissingStreamWait) {
  const Tensor z = unwritten();
  stream.synchronize();
  Stream other(gpu->device());
  Event written(gpu->device());
  increment(stream, x.view(), y.mutable_view(), 64);
  stream.record(written);

  const auto consume = [&] { increment(other, y.view(), z.mutable_view(), 64); };
  EXPECT_THAT(message_of<Error>(consume), HasSubstr("missing stream wait"));
  other.wait(written);
  consume();
  other.synchronize();
  EXPECT_EQ(z.read<float>()[5], 7);
}

TEST_F(SimCatches, AHostThatReadsBeforeItHasWaited) {
  const PinnedBuffer result(gpu->device().driver(), 256);
  stream.download(x.view(), result.as<void>());
  EXPECT_TRUE(std::isnan(result.as<float>()[5]));
  stream.synchronize();
  EXPECT_EQ(result.as<float>()[5], 5);
}

TEST_F(SimCatches, AnotherDevicesPointerOrTheHosts) {
  const auto second = Target{{1}}.open();
  const Tensor foreign = Tensor::zeros(*second, x.shape(), DType::kF32);
  const auto from = [&](ConstView source) {
    return message_of<Error>([&] { increment(stream, source, y.mutable_view(), 64); });
  };
  EXPECT_THAT(from(foreign.view()), HasSubstr("work on GPU 0 uses a pointer of GPU 1"));
  const std::vector<std::byte> host(256);
  EXPECT_THAT(from({host.data(), x.shape(), DType::kF32}), HasSubstr("host pointer"));
  EXPECT_THAT(from({x.view().data, Shape::vector(1 << 30), DType::kF32}),
              HasSubstr("past the end"));
  EXPECT_THAT(from(x.view()), HasSubstr("nothing was thrown"));
}

TEST_F(SimCatches, TheHostReadingDeviceMemory) {
  EXPECT_DEATH(static_cast<void>(*x.view().as<volatile float>() + 1), "");
}

TEST_F(SimCatches, AMisalignedVector) {
  const ConstView shifted(x.view().data + 4, Shape::vector(8), DType::kF32);
  EXPECT_THAT(message_of<Error>([&] { load_pack(stream, shifted, 0, y.mutable_view()); }),
              HasSubstr("misaligned"));
  const auto load_at = [&](int64_t offset) {
    load_pack(stream, x.view(), offset, y.mutable_view());
    return y.read<float>()[0];
  };
  EXPECT_EQ(load_at(8), 8);
  EXPECT_DEATH(load_at(1), "misaligned");
}

TEST_F(SimCatches, ABadLaunchSize) {
  for (const unsigned threads : {0, 129, 1025}) {
    EXPECT_THAT(
        message_of<Error>([&] { increment(stream, x.view(), y.mutable_view(), 64, threads); }),
        HasSubstr("bad launch size"));
  }
}

TEST_F(SimCatches, AShuffleThatSomeLanesMiss) {
  shuffle(stream, y.mutable_view(), 32);
  EXPECT_EQ(y.read<float>()[4], 7);
  EXPECT_EQ(y.read<float>()[30], 30);
  shuffle(stream, y.mutable_view(), 20);
  EXPECT_THAT(message_of<Error>([&] { stream.synchronize(); }), HasSubstr("only 0xfffff reach it"));
}

TEST_F(SimCatches, AThreadThatSetNoDeviceAndTheDefaultStream) {
  cudaStream_t queue = native();
  std::thread([&] {
    EXPECT_EQ(cudaMemsetAsync(y.mutable_view().data, 0, 4, queue), cudaErrorInvalidDevice);
  }).join();
  EXPECT_NE(cudaMemsetAsync(y.mutable_view().data, 0, 4, nullptr), cudaSuccess);
}

TEST_F(SimCatches, CallsThatAreIllegalInACapture) {
  Stream fork(gpu->device());
  Event event(gpu->device());
  const auto capture = [&](const std::function<void()>& body) {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(native(), cudaStreamCaptureModeThreadLocal);
    increment(stream, x.view(), y.mutable_view(), 64);
    message_of<Error>(body);
    const cudaError_t status = cudaStreamEndCapture(native(), &graph);
    cudaGraphDestroy(graph);
    cudaGetLastError();
    return status;
  };
  EXPECT_EQ(capture([] {}), cudaSuccess);
  EXPECT_EQ(capture([&] { stream.synchronize(); }), cudaErrorStreamCaptureInvalidated);
  EXPECT_EQ(capture([&] { gpu->device().allocator().reserve(256); }),
            cudaErrorStreamCaptureInvalidated);
  EXPECT_EQ(capture([&] {
              stream.record(event);
              fork.wait(event);
              fork.zero(y.mutable_view());
            }),
            cudaErrorStreamCaptureUnjoined);
  fork.synchronize();
  EXPECT_TRUE(std::isnan(y.read<float>()[0]));  // What was captured has not run.
}

}  // namespace

}  // namespace unet::test
