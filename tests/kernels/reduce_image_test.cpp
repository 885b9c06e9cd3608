#include "kernels/reduce_image.h"
#include "core/random.h"
#include "data/image/reduce.h"
#include "kernels/cpu/gemm.h"
#include "nn/infer/transfer.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

class ReduceImage : public OnTarget {};
UNET_TEST_ON(ReduceImage, fp32_targets());

// tests/data/load/loader_test.cpp holds that reduction to a naive reference.
TEST_P(ReduceImage, GivesAFrameTheLevelsThatItsFileGets) {
  // The host's sums round as the kernel's do only where they are fused multiply-adds.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(NDEBUG)
  const int slack = 1;
#else
  const int slack = kernels::cpu::vector_unit().lanes >= 8 ? 0 : 1;
#endif
  for (uint64_t seed = 0; seed < 36; ++seed) {
    auto between = [random = Random(seed), i = 0](int64_t low, int64_t high) mutable {
      return low + static_cast<int64_t>(random.bits(i++) % (high - low));
    };
    const Framing framing{{between(1, 30), between(1, 30)}, static_cast<ResizeMode>(seed % 3)};
    const Extent extent =
        seed % 4 == 0 ? framing.size * 2 : Extent{between(1, 200), between(60, 200)};
    data::Raster image{{extent, between(1, 7), seed % 2 == 0 ? Sample::kU8 : Sample::kU16}};
    for (size_t i = 0; i < image.pixels.size(); ++i)
      image.pixels[i] = static_cast<std::byte>(Random(seed).fork("levels").bits(i));
    const Rect window = framing.window(extent);
    const data::Raster want =
        data::resample(*data::rows_of(image), window, framing.size, data::Filter::triangle());

    const auto samples = [&](const std::byte* data, Extent size) {
      return Samples::interleaved(data, image.info.sample, {1, size.h, size.w, image.info.bands});
    };
    const Tensor bytes = Tensor::empty(context(), Shape::vector(want.info.bytes()), DType::kU8);
    kernels::reduce_image(stream(),
                          Reachable(context(), samples(image.pixels.data(), extent)).samples,
                          window, samples(bytes.view().data, framing.size));
    const data::Raster got{want.info, bytes.read<std::byte>()};
    data::with_type(image.info.sample, [&]<class T>(T) {
      for (size_t i = 0; i < want.samples<T>().size(); ++i)
        ASSERT_NEAR(got.samples<T>()[i], want.samples<T>()[i], slack) << "seed " << seed;
    });
  }
}

}  // namespace
}  // namespace unet::test
