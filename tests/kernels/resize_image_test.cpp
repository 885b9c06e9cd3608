#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/image/normalization.h"
#include "core/random.h"
#include "kernels/resize_image.h"
#include "tests/support/array.h"
#include "tests/support/files.h"
#include "tests/support/resize.h"
#include "tests/support/target.h"

namespace unet::test {
namespace {

class ResizeImage : public OnTarget {
 protected:
  /// Each is both the image and, if it has one band, the mask.
  Tensor pack(const std::vector<Array>& images) const {
    std::vector<uint8_t> bytes(images.size() * sizeof(kernels::PackedItem));
    for (size_t i = 0; i < images.size(); ++i) {
      const Extent extent = images[i].shape.extent();
      const kernels::PackedItem item{std::ssize(bytes), std::ssize(bytes),    extent, false,
                                     Rect::all(extent), Rect::all({100, 100})};
      std::memcpy(&bytes[i * sizeof item], &item, sizeof item);
      bytes.insert(bytes.end(), images[i].values.begin(), images[i].values.end());
    }
    Tensor packed = Tensor::empty(context(), Shape::vector(std::ssize(bytes)), DType::kU8);
    packed.write(bytes);
    return packed;
  }
};
UNET_TEST_ON(ResizeImage, all_targets());

TEST_P(ResizeImage, MatchesTheTwoPassFilterOnImagesOfMixedSizes) {
  const Extent size{13, 17};
  for (const int64_t bands : {1, 3, 10}) {
    std::vector<Array> images;
    for (const Extent e : {size, Extent{50, 91}, Extent{5, 7}, Extent{26, 9}, Extent{1, 1}}) {
      images.push_back(Array::of({1, e.h, e.w, bands}, [](auto, int64_t y, int64_t x, int64_t c) {
        return Random(y).fork(x).bits(c) % 256;
      }));
    }
    Normalization normalization;
    for (int band = 0; band < bands; ++band) {
      normalization.mean.push_back(0.4F + 0.01F * static_cast<float>(band));
      normalization.deviation.push_back(0.2F + 0.02F * static_cast<float>(band));
    }
    const Tensor y =
        Tensor::empty(context(), {5, size.h, size.w, bands}, context().activation_dtype());
    kernels::resize_images(stream(), pack(images).view(), normalization.on(context()).view(),
                           y.mutable_view());

    const Array got = download(y);
    for (int64_t n = 0; n < 5; ++n) {
      const Array levels = naive_resize(images[n], size);
      const Array want = Array::of(levels.shape, [&](auto, auto r, auto s, auto c) {
        return (levels.at(0, r, s, c) / 255 - normalization.mean[c]) / normalization.deviation[c];
      });
      const Array one =
          Array::of(want.shape, [&](auto, auto r, auto s, auto c) { return got.at(n, r, s, c); });
      EXPECT_LT(relative_error(one, want), 1e-6 + GetParam().rounding())
          << "image " << n << ", " << bands;
    }
  }
}

TEST_P(ResizeImage, MasksTakeThePixelUnderEachCentre) {
  const Tensor labels = Tensor::empty(context(), {2, 1, 3, 1}, DType::kU8);
  const Tensor packed =
      pack({{{1, 1, 7, 1}, {0, 1, 2, 3, 4, 5, 6}}, {{1, 3, 2, 1}, {0, 0, 8, 255, 0, 0}}});
  kernels::resize_masks(stream(), packed.view(), labels.mutable_view());
  EXPECT_THAT(labels.read<uint8_t>(), ElementsAre(1, 3, 5, 8, 255, 255));
}

}  // namespace

}  // namespace unet::test
